import type { Command } from "commander";
import { openEngine } from "../../engine/engine.ts";
import { runUntilIdle } from "../../engine/foreground.ts";
import { launchRuns } from "../../engine/schedule.ts";
import { Refusal } from "../../rules/errors.ts";
import type { Flags } from "../../rules/run.ts";
import { openRepo, parseNumber, parseNumbers, print, reposNamed, warn, warnOf, withAgentFlags } from "../context.ts";
import { describeRow, interruption } from "../follow.ts";

async function run(
  name: string | undefined,
  numbers: number[],
  { jobs, ...flags }: Flags & { jobs?: number },
): Promise<void> {
  const engine = await openEngine();
  const { max_runs } = engine.config.host;
  if (jobs && jobs > max_runs) warn(`max_runs in config/repos.yaml allows only ${max_runs} runs at once`);
  const signal = interruption();
  const { started, ended, refusals, faults } = await runUntilIdle({
    reposOf: (now) => reposNamed(now, name).map((repo) => ({ ...repo, jobs: jobs ?? repo.jobs })),
    wish: { numbers: numbers.length > 0 ? numbers : undefined, flags },
    signal,
    onRow: (row) => print(describeRow(row)),
  });
  const isIdle = started.length + ended.length === 0;
  for (const refusal of numbers.length > 0 && !isIdle ? [] : refusals) warn(refusal);
  if (isIdle && refusals.length > 0) process.exitCode = 3;
  warnOf(engine, name ? faults : [...new Set([...engine.config.problems.filter(({ repo }) => repo), ...faults])]);
  if (signal.aborted) process.exitCode = 1;
  if (isIdle && !process.exitCode) print("Nothing is ready to run. Next: afk plan");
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
    .argument("[n...]", "only these issues", parseNumbers, [])
    .option("-j, --jobs <n>", "runs at once in each repo", parseNumber)
    .action(run);
  withAgentFlags(program.command("start"))
    .description("start one run, detached")
    .argument("<repo>")
    .argument("[n]", "default: the next that is ready", parseNumber)
    .action(start);
}
