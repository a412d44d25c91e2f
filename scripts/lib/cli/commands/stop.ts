import type { Command } from "commander";
import type { Engine } from "../../engine/engine.ts";
import { stop, stopDeferred } from "../../engine/stop.ts";
import { Refusal } from "../../rules/errors.ts";
import { nameOf } from "../../rules/run.ts";
import { activeIn, activeOn, claimOn, isDeferred } from "../../rules/state.ts";
import { describeRow } from "../../text/notices.ts";
import { openKnown, parseNumber, print } from "../context.ts";

async function pause(engine: Engine, repo: string): Promise<void> {
  await engine.ledger.write(() => [{ type: "pause", repo }]);
  print(`${repo} is paused. Next: afk reset ${repo}`);
}

async function stopRuns(name: string, issue?: number): Promise<void> {
  const { engine, repo } = await openKnown(name);
  // The pause comes first, or the end of one run would launch the next.
  if (issue === undefined) await pause(engine, repo);
  const claim = claimOn(engine.ledger.read(), repo, issue ?? null);
  if (claim && isDeferred(claim) && (await stopDeferred(engine, claim)))
    return print(`${repo} #${issue} is parked, and will not continue`);

  const state = engine.ledger.read();
  const rows = issue === undefined ? activeIn(state, repo) : [activeOn(state, repo, issue) ?? []].flat();
  if (issue !== undefined && rows.length === 0) throw new Refusal(`${repo} #${issue} is not running. Next: afk status`);
  await Promise.all(
    rows.map(async (row) => {
      const ended = await stop(engine, row);
      print(ended ? describeRow(ended) : `${nameOf(row)} had just ended by itself. Next: afk status`);
    }),
  );
}

async function reset(name: string): Promise<void> {
  const { engine, repo } = await openKnown(name);
  await engine.ledger.write(() => [{ type: "reset", repo }]);
  print(`${repo} has no strikes, and is neither paused nor held`);
}

export function register(program: Command): void {
  program
    .command("stop")
    .description("stop a run and park it; with no number, stop them all and pause the repo")
    .argument("<repo>")
    .argument("[n]", "its issue", parseNumber)
    .action(stopRuns);
  program
    .command("pause")
    .description("start nothing more in a repo; active runs go on")
    .argument("<repo>")
    .action((name: string) => openKnown(name).then(({ engine, repo }) => pause(engine, repo)));
  program.command("reset").description("clear a repo's strikes, pause and holds").argument("<repo>").action(reset);
}
