/** What the launch tick would do, and what would follow. It changes nothing. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Mirror, openMirror } from "../git/mirror.ts";
import { admit } from "../rules/admission.ts";
import { renderBranch } from "../rules/branch.ts";
import { effectiveSettings, mayMendBase } from "../rules/effective.ts";
import { Failure } from "../rules/errors.ts";
import { holdsOn } from "../rules/holds.ts";
import type { Ref } from "../rules/issue.ts";
import { type Choice, UNDECIDED } from "../rules/select.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { type Footing, footingOf, stackOf } from "../rules/stacks.ts";
import { type Claim, claimsOf, hasOpenPull, type RepoState, repoState } from "../rules/state.ts";
import { formatDuration } from "../rules/time.ts";
import { type Forecast, forecast, overlapWarnings, topOf } from "../rules/waves.ts";
import type { Freshness } from "../tracker/tracker.ts";
import { attempt, type Engine } from "./engine.ts";
import { type Ground, oncePerFooting, readGround, type Start, startOn } from "./footing.ts";
import { sceneOf } from "./scene.ts";
import { branchesOf, choose, isReady, reread, type Survey, survey, ticketsOf, whyUnlisted } from "./survey.ts";

/** One element of `afk plan --json`. docs/stacks.md describes each field. */
export type PlanEntry = Pick<Choice, "state" | "reason"> & {
  repo: string;
  issue: number;
  title: string;
  blockers: Ref[];
  base: string | null;
  wave: number | null;
  warnings: string[];
  stack: number[];
  gate: string | null;
  model: string | null;
  effort: string | null;
  attempt_timeout: string;
  budget: string;
};

/** Undefined where the mirror lacks a commit: only a launch fetches. */
async function trialStart(mirror: Mirror, ground: Ground, footing: Footing): Promise<Start | string | undefined> {
  const commits = [...footing.parents.map(({ pr }) => pr.head), ...(footing.landed ? [ground.tip] : [])];
  if (footing.parents.length > 0 && (await Promise.all(commits.map(mirror.tip))).includes(null)) return undefined;
  return startOn(mirror, ground, footing);
}

/** Finds each ready issue's base. One whose blockers do not merge waits after all. */
async function tryStarts(
  engine: Engine,
  repo: string,
  ground: Ground,
  choices: Choice[],
): Promise<Map<Choice, string>> {
  const scratch = mkdtempSync(join(tmpdir(), "afk-plan-"));
  const mirror = openMirror(engine.home, repo, scratch);
  const startOf = oncePerFooting((footing) => trialStart(mirror, ground, footing));
  const bases = new Map<Choice, string>();
  try {
    for (const choice of choices) {
      const start = choice.footing && (await startOf(choice.footing));
      if (typeof start === "string") Object.assign(choice, { state: "waiting", reason: start, underway: false });
      else if (start) bases.set(choice, start.row.base);
    }
    return bases;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/** What each issue would be stacked on, and the branch among those that its pull request would target. */
function stacker(own: RepoState, repo: RepoSettings, choices: Choice[], forecasts: Map<number, Forecast>) {
  const byNumber = new Map(choices.map((choice) => [choice.ticket.issue.number, choice]));
  function stackOn({ ticket, after, footing }: Choice): number[] {
    const claimed = ticket.blockers.filter((ref) => typeof ref === "number");
    const parents = (footing ?? footingOf(own, claimed)).parents.map(({ issue }) => issue);
    return repo.stack ? [...new Set([...after, ...parents])].sort((a, b) => a - b) : [];
  }
  function under(issue: number): number[] {
    const [claim, choice] = [own.claims[issue], byNumber.get(issue)];
    return claim ? stackOf(claim).map((parent) => parent.issue) : choice ? stackOn(choice) : [];
  }
  const waveOf = (issue: number): number => forecasts.get(issue)?.wave ?? 0;
  return (choice: Choice): { stack: number[]; target: string | null } => {
    const stack = stackOn(choice);
    const top = waveOf(choice.ticket.issue.number) ? topOf(stack, under, waveOf) : stack.at(-1);
    return { stack, target: top ? renderBranch(repo.branch_pattern, top) : null };
  };
}

/** The janitor closes these, but may not have run since the merge. The built-in tracker closes an issue as it merges. */
async function mergedButOpen(
  engine: Engine,
  repo: RepoSettings,
  seen: Survey,
  freshness: Freshness,
): Promise<Set<Ref>> {
  const open = claimsOf(engine.ledger.read(), repo.name).filter(({ issue }) => seen.states.get(issue) === "open");
  const unmerged = open.filter(hasOpenPull).map(({ pr }) => pr.number);
  const asks = repo.github && freshness === "live" && unmerged.length > 0;
  const pulls = asks
    ? await attempt(engine, repo.name, async () => (await engine.tracker(repo)).watch(unmerged, "live"))
    : [];
  const isMerged = ({ pr, row }: Claim): boolean | undefined =>
    pr?.landed ||
    pulls?.some(({ number, state, base }) => number === pr?.number && state === "merged" && base === row.base_branch);
  return new Set(open.filter(isMerged).map(({ issue }) => issue));
}

/** Why a ready issue would not start even with every slot free: a pause, a hold or the daily cap. */
function refusals(
  engine: Engine,
  repo: RepoSettings,
  ground: Ground | undefined,
  named?: number[],
): (choice: Choice) => string | null {
  const scene = { ...sceneOf(engine, repo), state: { ...engine.ledger.read(), active: {} }, running: [] };
  const moved = holdsOn(scene.state, scene.now, repo.name).some(
    ({ cause, base_sha }) => cause === "base" && base_sha !== ground?.tip,
  );
  return ({ ticket }) => {
    const despite = moved || mayMendBase(named, ticket.lines) ? (["base"] as const) : [];
    const admission = admit(scene, { kind: "issue", by: "cron", maxUsd: repo.max_usd_per_run, despite: [...despite] });
    return admission.refusal;
  };
}

export async function planOf(
  engine: Engine,
  repo: RepoSettings,
  named?: number[],
  freshness: Freshness = "live",
): Promise<PlanEntry[]> {
  const seen = await survey(engine, repo, freshness);
  const listed = new Set(seen.tickets.map(({ issue }) => issue.number));
  const strangers: Choice[] = [];
  for (const number of named?.filter((each) => !listed.has(each)) ?? []) {
    const issue = await reread(engine, repo, seen, number);
    if (!issue) throw new Failure(`${repo.name} has no issue ${number}. Next: afk plan ${repo.name}`);
    const unlisted = await ticketsOf(repo, isReady(repo, issue) ? [] : [issue]);
    strangers.push(
      ...unlisted.map((ticket) => ({ ...UNDECIDED, ticket, state: "skipped" as const, reason: whyUnlisted(repo) })),
    );
  }
  const ground = seen.tickets.length > 0 ? await attempt(engine, repo.name, () => readGround(engine, repo)) : undefined;
  const choices = choose(engine, repo, seen, ground ? await branchesOf(engine, repo, ground) : null);
  const bases = ground && (await tryStarts(engine, repo.name, ground, choices));
  const forecasts = forecast(choices);
  const overlaps = overlapWarnings(choices, forecasts);
  const refusalOf = refusals(engine, repo, ground, named);

  const stackFor = stacker(repoState(engine.ledger.read(), repo.name), repo, choices, forecasts);
  const stillOpen = await mergedButOpen(engine, repo, seen, freshness);

  function entryFor(choice: Choice): PlanEntry {
    const { issue, blockers, lines, warnings } = choice.ticket;
    const { wave = null, reason = choice.reason } = forecasts.get(issue.number) ?? {};
    const { stack, target } = stackFor(choice);
    const refusal = choice.state === "ready" ? refusalOf(choice) : null;
    const settings = effectiveSettings(repo, lines);
    const unclosed = blockers.filter((ref) => stillOpen.has(ref));
    return {
      repo: repo.name,
      issue: issue.number,
      title: issue.title,
      state: refusal ? "waiting" : choice.state,
      reason: refusal ?? reason,
      blockers,
      base: choice.state === "skipped" ? null : (bases?.get(choice) ?? target ?? ground?.base ?? repo.base_branch),
      wave,
      warnings: [
        ...warnings,
        ...unclosed.map((ref) => `its blocker #${ref} is merged but still open; close it`),
        ...(overlaps.get(issue.number) ?? []),
      ],
      stack: choice.state === "skipped" ? [] : stack,
      gate: settings.verify_cmd,
      model: settings.model,
      effort: settings.effort,
      attempt_timeout: formatDuration(settings.attempt_timeout),
      budget: formatDuration(settings.budget),
    };
  }
  return [...choices, ...strangers].filter(({ ticket }) => named?.includes(ticket.issue.number) ?? true).map(entryFor);
}
