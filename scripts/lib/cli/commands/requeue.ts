import type { Command } from "commander";
import { runToEnd } from "../../engine/follow.ts";
import { publishOrder } from "../../engine/orders/by-hand.ts";
import { requeue } from "../../engine/requeue.ts";
import { idPrefix } from "../../rules/run.ts";
import { repoState } from "../../rules/state.ts";
import { describeRow } from "../../text/notices.ts";
import { openRepo, parseNumber, print, warn } from "../context.ts";

async function requeueIssue(name: string, issue: number): Promise<void> {
  const { engine, repo } = await openRepo(name);
  const before = engine.faults.length;
  await requeue(engine, repo, issue);
  for (const { message } of engine.faults.slice(before)) warn(message);
  const mirror = engine.mirror(repo.name);
  const saved = await mirror.git.run([
    "for-each-ref",
    "--format=  %(refname)",
    `refs/afk/saved/${idPrefix(repo.name, issue)}-*/*`,
  ]);
  print(
    `${repo.name} #${issue} is queued again${saved ? `. Its earlier work is saved in ${mirror.path}:\n${saved}` : ""}`,
  );
  if (repoState(engine.ledger.read(), repo.name).paused) warn(`${repo.name} is paused. Next: afk reset ${repo.name}`);
}

async function publish(name: string, issue: number): Promise<void> {
  const { engine, repo } = await openRepo(name);
  const row = await runToEnd(engine, () => publishOrder(engine, repo, issue));
  print(describeRow(row));
  if (row.outcome !== "success") process.exitCode = 1;
}

export function register(program: Command): void {
  const command = (name: string, description: string): Command =>
    program.command(name).description(description).argument("<repo>").argument("<n>", "a parked issue", parseNumber);
  command("requeue", "save a parked issue's work, and let it run again from the start").action(requeueIssue);
  command("publish", "gate a parked worktree as it is, and open its pull request").action(publish);
}
