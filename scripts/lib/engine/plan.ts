/** What the launch tick would do, and what would follow. It changes nothing. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Mirror, openMirror } from "../git/mirror.ts";
import { admit } from "../rules/admission.ts";
import { renderBranch } from "../rules/branch.ts";
import { effectiveSettings, mayMendBase } from "../rules/effective.ts";
import { UsageError } from "../rules/errors.ts";
import { holdsOn } from "../rules/holds.ts";
import type { Ref } from "../rules/issue.ts";
import { type Choice, UNDECIDED } from "../rules/select.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { asStack, type Footing, stackKey } from "../rules/stacks.ts";
import { claimOn, hasOpenPull, type State } from "../rules/state.ts";
import { formatDuration } from "../rules/time.ts";
import { forecast, overlapWarnings } from "../rules/waves.ts";
import type { Freshness } from "../tracker/tracker.ts";
import { attempt, type Engine } from "./engine.ts";
import { type Ground, readGround, type Start, startOn } from "./footing.ts";
import { sceneOf } from "./scene.ts";
import { branchesOf, choose, isReady, reread, type Survey, survey, ticketsOf, whyUnlisted } from "./survey.ts";

/** One element of `afk plan --json`. docs/commands.md describes each field. */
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
  const bases = new Map<Choice, string>();
  try {
    const keyOf = ({ footing }: Choice): string =>
      footing ? `${footing.landed} ${stackKey(asStack(footing.parents))}` : "";
    for (const alike of Map.groupBy(choices, keyOf).values()) {
      const footing = alike[0]?.footing;
      const start = footing && (await trialStart(mirror, ground, footing));
      for (const choice of start ? alike : []) {
        if (typeof start === "string") Object.assign(choice, { state: "waiting", reason: start, underway: false });
        else bases.set(choice, (start as Start).row.base);
      }
    }
    return bases;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

function entryFor(
  ledger: State,
  repo: RepoSettings,
  seen: Survey,
  ground: Ground | undefined,
  choice: Choice,
): PlanEntry {
  const { ticket, state, reason, after } = choice;
  const claims = ticket.blockers.flatMap((ref) => (typeof ref === "number" && claimOn(ledger, repo.name, ref)) || []);
  const below = [...after, ...(choice.footing?.parents ?? claims.filter(hasOpenPull)).map(({ issue }) => issue)];
  const stack = repo.stack ? [...new Set(below)].sort((a, b) => a - b) : [];
  const top = stack.at(-1);
  const stillOpen = claims.filter(({ issue, pr }) => pr?.landed && seen.states.get(issue) === "open");
  const settings = effectiveSettings(repo, ticket.lines);
  return {
    repo: repo.name,
    issue: ticket.issue.number,
    title: ticket.issue.title,
    state,
    reason,
    blockers: ticket.blockers,
    base:
      state === "skipped" ? null : top ? renderBranch(repo.branch_pattern, top) : (ground?.base ?? repo.base_branch),
    wave: null,
    warnings: [
      ...ticket.warnings,
      ...stillOpen.map(({ issue }) => `its blocker #${issue} is merged but still open; close it`),
    ],
    stack,
    gate: settings.verify_cmd,
    model: settings.model,
    effort: settings.effort,
    attempt_timeout: formatDuration(settings.attempt_timeout),
    budget: formatDuration(settings.budget),
  };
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
    if (!issue) throw new UsageError(`${repo.name} has no issue ${number}. Next: afk plan ${repo.name}`);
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

  const state = engine.ledger.read();
  const wanted = [...choices, ...strangers].filter(({ ticket }) => named?.includes(ticket.issue.number) ?? true);
  return wanted.map((choice) => {
    const entry = { ...entryFor(state, repo, seen, ground, choice), ...forecasts.get(choice.ticket.issue.number) };
    const refusal = entry.state === "ready" && refusalOf(choice);
    return {
      ...entry,
      ...(refusal && { state: "waiting", reason: refusal }),
      base: bases?.get(choice) ?? entry.base,
      warnings: [...entry.warnings, ...(overlaps.get(entry.issue) ?? [])],
    };
  });
}
