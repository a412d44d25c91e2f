import type { Command } from "commander";
import { type Engine, openEngine } from "../../engine/engine.ts";
import { runUntilIdle, type Worked } from "../../engine/foreground.ts";
import { launchRuns } from "../../engine/schedule.ts";
import { interruption } from "../../host/interruption.ts";
import { isTerminal } from "../../report/terminal.ts";
import { Failure, Refusal } from "../../rules/errors.ts";
import { holdsOn } from "../../rules/holds.ts";
import { type Flags, nameOf } from "../../rules/run.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { repoState } from "../../rules/state.ts";
import { describeRow } from "../../text/notices.ts";
import { openRepo, parseNumber, parseNumbers, print, reposNamed, warn, warnOf, withAgentFlags } from "../context.ts";
import { hasWorkLeft, patience } from "../patience.ts";

/** Says what kept the queue from being worked through, which alone decides the exit code. */
async function conclude(engine: Engine, worked: Worked, repos: RepoSettings[], named: boolean): Promise<void> {
  const { started, ended, refusals } = worked;
  const state = engine.ledger.read();
  const isIdle = started.length + ended.length === 0;
  const braked = repos.filter(({ name }) => repoState(state, name).paused || holdsOn(state, Date.now(), name).length);
  const isCutShort = async (): Promise<boolean> =>
    (await Promise.all(braked.map((repo) => hasWorkLeft(engine, repo)))).includes(true);
  const left = started.filter(({ id }) => state.active[id]);
  for (const refusal of refusals) warn(refusal);
  if (refusals.length > 0 && (isIdle || named || (await isCutShort()))) process.exitCode = 3;
  for (const row of left)
    warn(`${nameOf(row)} is done, but cannot be wound up while its tracker or remote is down. Next: afk run, later`);
  if (left.length > 0) process.exitCode = 1;
  warnOf(engine, worked.faults);
  if (isIdle && !process.exitCode) print("Nothing is ready to run. Next: afk plan");
}

async function run(
  name: string | undefined,
  numbers: number[],
  { jobs, wait, ...flags }: Flags & { jobs?: number; wait: boolean },
): Promise<void> {
  const engine = await openEngine();
  const repos = reposNamed(engine, name);
  const { max_runs } = engine.config.host;
  if (jobs && jobs > max_runs) warn(`max_runs in config/repos.yaml allows only ${max_runs} runs at once`);
  const signal = interruption();
  // A second Ctrl-C does not wait for a tracker that hangs.
  signal.addEventListener("abort", () => process.once("SIGINT", () => process.exit(1)));
  const view = isTerminal() ? (await import("../../report/live.ts")).openLiveView(engine, repos, numbers) : null;
  const say = view?.print ?? print;
  const reposOf = (now: Engine): RepoSettings[] =>
    reposNamed(now, name).map((repo) => ({ ...repo, jobs: jobs ?? repo.jobs }));
  const wish = { numbers: numbers.length > 0 ? numbers : undefined, flags };
  const worked = await runUntilIdle({
    reposOf,
    wish,
    signal,
    onRow: (row) => say(describeRow(row)),
    outwait: wait ? patience({ reposOf, numbers: wish.numbers, signal, say }) : undefined,
  }).finally(view?.close);
  if (signal.aborted) throw new Failure("interrupted. Next: afk status");
  // A repo whose settings are broken was left out, and is part of the queue unless another was named.
  const unusable = name ? [] : engine.config.problems.filter(({ repo }) => repo);
  await conclude(engine, { ...worked, faults: [...unusable, ...worked.faults] }, repos, numbers.length > 0);
}

async function start(name: string, number: number | undefined, flags: Flags): Promise<void> {
  const { engine, repo } = await openRepo(name);
  const before = engine.faults.length;
  const { rows, refusals } = await launchRuns(engine, [repo], {
    by: "person",
    numbers: number ? [number] : undefined,
    flags,
    limit: 1,
  });
  const faults = engine.faults.slice(before);
  if (rows[0]) print(`${describeRow(rows[0])}\nNext: afk logs -f ${repo.name} ${rows[0].issue}`);
  else if (faults.length > 0) warnOf(engine, faults);
  else
    throw new Refusal(
      refusals.get(repo.name) ?? `${repo.name} has no issue that is ready. Next: afk plan ${repo.name}`,
    );
}

export function register(program: Command): void {
  withAgentFlags(program.command("run"))
    .description("work through the ready issues in the foreground; Ctrl-C stops its runs")
    .argument("[repo]", "default: all")
    .argument("[n...]", "only these issues", parseNumbers)
    .option("-j, --jobs <n>", "runs at once in each repo", parseNumber)
    .option("--no-wait", "do not sit out a usage limit, a rate limit or an outage")
    .action(run);
  withAgentFlags(program.command("start"))
    .description("start one run, detached")
    .argument("<repo>")
    .argument("[n]", "default: the next that is ready", parseNumber)
    .action(start);
}
