// A session that stops after the gate, and prints how that went. Argument: AFK_HOME. The brief is a line on standard input.
import { createInterface } from "node:readline";
import { removeWorktree } from "../git/checkout.ts";
import { homeAt } from "../host/home.ts";
import { Failure, messageOf } from "../rules/errors.ts";
import { runCommand } from "../session/command.ts";
import { type Brief, runFiles } from "../session/contract.ts";
import { gateCommit } from "../session/gate.ts";
import { openMeter } from "../session/meter.ts";
import { openWorkplace, requireInstallers, setUp } from "../session/prepare.ts";
import { openRun, type Run } from "../session/run.ts";
import type { RedTrial } from "./trial.ts";

async function trial(run: Run): Promise<RedTrial | null> {
  await openWorkplace(run);
  requireInstallers(run);
  const broken = await setUp(run);
  const red = broken ?? (await gateCommit(run, { head: run.head, ignored: [] }));
  const log = run.meter.progress.fields.log as string;
  // The setup may have made a database for this worktree.
  if (run.settings.teardown_cmd) await runCommand(run, "setup", "teardown.log", run.settings.teardown_cmd);
  return red && { ...red, phase: broken ? "setup" : "gate", log };
}

// No reaper knows of a trial, so it ends itself: on Ctrl-C, and when its starter is gone and the input closes.
const ending = new AbortController();
const end = (): void => ending.abort(new Failure("it was interrupted"));
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, end);
const input = createInterface({ input: process.stdin }).on("close", end);
const brief: Brief = JSON.parse(await new Promise((resolve) => input.once("line", resolve)));
const home = homeAt(process.argv[2] ?? "");

try {
  const run = openRun(home, brief, openMeter(runFiles(home, brief.row.id).progress), ending.signal);
  await Bun.stdout.write(JSON.stringify(await trial(run).finally(() => removeWorktree(brief.row.worktree))));
  process.exit();
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
