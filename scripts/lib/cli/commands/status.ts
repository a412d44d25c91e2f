import type { Command } from "commander";
import { attempt, openEngine } from "../../engine/engine.ts";
import { queuesOf, statusOf } from "../../report/status.ts";
import * as text from "../../report/status-text.ts";
import { screenNow } from "../../report/terminal.ts";
import { exitWhenRead, printJson, write } from "../context.ts";

function show(...parts: string[][]): void {
  const lines = parts.flat();
  if (lines.length > 0) void write(`${lines.join("\n")}\n`);
}

async function status({ json = false }): Promise<void> {
  const engine = await openEngine();
  const [now, screen] = [statusOf(engine), screenNow()];
  // With cron dead, nothing else would spare the next glance a long history.
  await attempt(engine, null, () => engine.ledger.checkpoint());
  // What needs no network is on the screen before the tracker is asked.
  if (!json) {
    const alerts = text.alertLines(screen, now.alerts);
    show(text.tickLines(screen, now), alerts, text.spendLines(screen, now), text.activeLines(screen, now));
  }
  const queues = await queuesOf(engine, engine.config.repos);
  if (json) printJson({ ...now, ...queues });
  else show(text.queueLines(screen, queues), text.claimLines(screen, now), text.idleLines(now, queues));
  // A request that hangs would keep the process alive.
  if (queues.unread.length > 0) await exitWhenRead();
}

export function register(program: Command): void {
  program
    .command("status")
    .description("show what is wrong, what runs, what waits and what is parked")
    .option("--json", "print JSON")
    .action(status);
}
