import type { Command } from "commander";
import { forEach, openEngine } from "../../engine/engine.ts";
import { type PlanEntry, planOf } from "../../engine/plan.ts";
import { numbers } from "../../rules/select.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { oneLine } from "../../text/safe.ts";
import { parseNumbers, print, printJson, reposNamed, warnOf } from "../context.ts";

function describeEntry(entry: PlanEntry): string[] {
  const { issue, title, wave, base, stack, gate, model, effort, attempt_timeout, budget, reason, warnings } = entry;
  const agent = [
    model && `model ${model}`,
    effort && `effort ${effort}`,
    `${attempt_timeout} an attempt`,
    `${budget} in all`,
  ];
  const facts = [
    `base ${base}${stack.length > 0 ? ` (stacked on ${numbers(stack)})` : ""}`,
    `gate ${oneLine(gate ?? "none", 80)}`,
    ...agent,
  ];
  const details = [
    reason,
    wave && facts.filter(Boolean).join(", "),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
  return [`  #${issue} ${oneLine(title, 100)}`, ...details.filter(Boolean).map((line) => `      ${line}`)];
}

function describePlan(repo: RepoSettings, entries: PlanEntry[]): string {
  if (entries.length === 0) return `${repo.name}: no open issue has the label ${repo.labels.ready}`;
  const rank = ({ wave, state }: PlanEntry): number => wave ?? (state === "waiting" ? 1e9 : 2e9);
  const groups = Map.groupBy(
    entries.toSorted((a, b) => rank(a) - rank(b)),
    ({ wave, state }) => (wave ? `wave ${wave}` : state),
  );
  const pace = `${repo.jobs} at a time${repo.auto ? "" : ", and only when you start them (auto: false)"}`;
  return [
    `${repo.name}: ${pace}`,
    ...[...groups].flatMap(([heading, group]) => [heading, ...group.flatMap(describeEntry)]),
  ].join("\n");
}

async function plan(name: string | undefined, named: number[], { json = false }): Promise<void> {
  const engine = await openEngine({ store: false });
  const repos = reposNamed(engine, name);
  const plans = new Map<RepoSettings, PlanEntry[]>();
  const planOne = async (repo: RepoSettings): Promise<unknown> =>
    plans.set(repo, await planOf(engine, repo, named.length > 0 ? named : undefined));
  if (name) await planOne(repos[0] as RepoSettings);
  else await forEach(engine, repos, (repo) => repo.name, planOne);
  const planned = repos.filter((repo) => plans.has(repo));
  if (json) printJson(planned.flatMap((repo) => plans.get(repo)));
  else if (planned.length > 0) print(planned.map((repo) => describePlan(repo, plans.get(repo) ?? [])).join("\n\n"));
  warnOf(
    engine,
    engine.faults.filter(({ repo }) => !name || repo === null || repo === repos[0]?.name),
  );
}

export function register(program: Command): void {
  program
    .command("plan")
    .description("show what would run, in what order and on what base, and what waits; changes nothing")
    .argument("[repo]", "default: all")
    .argument("[n...]", "only these issues", parseNumbers)
    .option("--json", "print JSON")
    .action(plan);
}
