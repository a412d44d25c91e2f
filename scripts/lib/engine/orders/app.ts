/** The two runs of `afk app`: the check of the criteria, and the planner. */
import { join } from "node:path";
import { readPart } from "../../host/files.ts";
import { type Build, shareOf } from "../../rules/app.ts";
import type { Criterion } from "../../rules/proposals.ts";
import type { Row } from "../../rules/run.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { criterionLog, runFiles } from "../../session/contract.ts";
import type { Spec } from "../../text/spec.ts";
import { plannerBrief } from "../../text/wave.ts";
import type { Engine } from "../engine.ts";
import type { Ground } from "../footing.ts";
import type { Order } from "../launch.ts";
import { agentless } from "./merge.ts";

const OUTPUT_BYTES = 1024;

export function checkOrder(repo: RepoSettings, ground: Ground, { criteria, wording }: Spec): Order {
  const order = agentless(repo, ground);
  const title = `the spec's criteria at ${ground.tip.slice(0, 7)}`;
  return {
    ...order,
    work: { do: "check", criteria },
    row: { ...order.row, kind: "check", issue: null, title, wording },
  };
}

/** The criteria that this check found unmet, each with the log that shows why. */
export function openIn({ home }: Engine, { criteria }: Spec, check: Row): (Criterion & { log: string })[] {
  return criteria
    .filter(({ id }) => !check.criteria?.some((result) => result.id === id && result.met))
    .map((criterion) => ({ ...criterion, log: join(runFiles(home, check.id).folder, criterionLog(criterion.id)) }));
}

export function plannerOrder(
  repo: RepoSettings,
  ground: Ground,
  build: Build,
  open: ReturnType<typeof openIn>,
  left: string[],
): Order {
  const order = agentless(repo, ground);
  const wave = build.waves.length + 1;
  const shown = open.map((criterion) => ({ ...criterion, output: readPart(criterion.log, OUTPUT_BYTES, "end") ?? "" }));
  return {
    ...order,
    settings: repo,
    work: { do: "plan", open: open.map(({ id }) => id) },
    text: plannerBrief(wave, shown, left),
    maxUsd: shareOf(build, repo.max_usd_per_run),
    row: { ...order.row, kind: "wave", issue: null, title: `the plan for wave ${wave}`, wave, gate: "none" },
  };
}
