import type { Command } from "commander";
import { agentProblem } from "../../agent/problem.ts";
import { follow, launchByHand } from "../../engine/follow.ts";
import { manualOrder } from "../../engine/orders/by-hand.ts";
import { stop } from "../../engine/stop.ts";
import { interruption } from "../../host/interruption.ts";
import { quoted } from "../../host/shell.ts";
import { Failure } from "../../rules/errors.ts";
import { type Flags, KINDS, nameOf } from "../../rules/run.ts";
import { activeOn } from "../../rules/state.ts";
import { readProgress } from "../../session/contract.ts";
import { describeRow } from "../../text/notices.ts";
import { openRepo, parseNumber, print, withAgentFlags } from "../context.ts";

async function open(name: string, issue: number | undefined, flags: Flags): Promise<void> {
  const { engine, repo } = await openRepo(name);
  const problem = Bun.which("tmux", { PATH: process.env.PATH })
    ? agentProblem({ ...repo, build_cmd: null })
    : "tmux is not on PATH. Next: install it";
  if (problem) throw new Failure(problem);
  const signal = interruption();
  const { row, ended } = await follow(engine, async () => {
    // A person who detached from an issue's agent comes back to it.
    const running = issue && activeOn(engine.ledger.read(), repo.name, issue);
    if (running && KINDS[running.kind].attended) return running;
    return launchByHand(engine, () => manualOrder(engine, repo, issue, flags));
  });
  print(`${nameOf(row)} works in ${row.worktree}`);
  const socket = (): string | undefined => readProgress(engine.home, row.id)?.socket;
  const early =
    (await ended(() => signal.aborted || Boolean(socket()))) ??
    (signal.aborted && ((await stop(engine, row)) ?? (await ended())));
  if (early) throw new Failure(describeRow(early));

  const tmux = ["tmux", "-S", socket() as string];
  // Without `TMUX`, this also works from inside the person's own tmux.
  const env = { ...process.env, TMUX: undefined };
  if (process.stdin.isTTY)
    await Bun.spawn([...tmux, "attach"], { env, signal, stdio: ["inherit", "inherit", "inherit"] }).exited;
  const isOver = process.stdin.isTTY && !Bun.spawnSync([...tmux, "has-session"], { env }).success;
  const last = isOver && (await ended());
  if (!last) print(`It runs until you quit the agent. Next: ${[...tmux, "attach"].map(quoted).join(" ")}`);
  else print(describeRow(last) + (issue ? `. Next: afk publish ${repo.name} ${issue}` : ""));
}

export function register(program: Command): void {
  withAgentFlags(program.command("open"))
    .description("work with the agent by hand, in tmux: in a fresh worktree, or where a parked issue left off")
    .argument("<repo>")
    .argument("[n]", "a parked issue", parseNumber)
    .action(open);
}
