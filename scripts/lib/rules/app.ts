/** Where the build of an app stands, as the two logs tell it, and when its loop must stop. */
import { Failure } from "./errors.ts";
import type { Proposal } from "./proposals.ts";
import { type EndedRow, OUTCOMES } from "./run.ts";

export const SPEC_PATH = "docs/spec.md";

/** Of the whole build, however often the loop was started. */
export type Limits = { waves: number; usd: number | null };

/** Each reason to stop, with the command's exit code. */
export const STOPS = { done: 0, stalled: 1, spec: 1, blocked: 1, waves: 3, spend: 3, paused: 3, held: 3 };

/** `reason` ends with the next command. */
export type Stop = { cause: keyof typeof STOPS; reason: string };

/** Ends the loop from wherever it is. */
export class Stopped extends Failure {
  constructor(readonly stop: Stop) {
    super(stop.reason);
  }
}

export type AppEvent = { repo: string } & (
  | { type: "app_start"; wording: string; sha: string }
  | { type: "app_limits"; limits: Limits }
  | { type: "wave_plan"; run: string; issues: Proposal[] }
  | { type: "wave_issue"; key: string; issue: number }
  | ({ type: "app_stop" } & Stop)
);

export type Wave = {
  planner: EndedRow;
  /** Blockers first. Null until the engine has judged the proposals. */
  issues: Proposal[] | null;
  /** The issue that each key became. */
  filed: Map<string, number>;
};

/** One build: all that happened in a repo since a person last accepted its spec. */
export type Build = {
  wording: string;
  sha: string;
  limits: Limits;
  waves: Wave[];
  /** Every criterion that has passed at some time, so that one which breaks and is mended is not news. */
  everMet: Set<string>;
  /** Waves since the last news. */
  barren: number;
  usd: number;
};

export const DEFAULT_WAVES = 10;
const BARREN_WAVES = 2;
/** Less than this starts no agent. */
const LEAST_USD = 0.01;

function addRow(build: Build, row: EndedRow): void {
  build.usd += row.counted_usd ?? row.cost_usd ?? 0;
  // A planner that was stopped, held or asked for a person has not had its turn.
  if (row.wave && OUTCOMES[row.outcome].strike !== "none") {
    build.waves.push({ planner: row, issues: null, filed: new Map() });
    build.barren++;
  }
  for (const { id, met } of row.wording === build.wording ? (row.criteria ?? []) : []) {
    if (met && !build.everMet.has(id)) build.barren = 0;
    if (met) build.everMet.add(id);
  }
}

/** `history` holds one repo's final rows and app events, oldest first. Null before the first start. */
export function buildOf(history: (EndedRow | AppEvent)[]): Build | null {
  let build = null as Build | null;
  for (const entry of history) {
    const wave = build?.waves.at(-1);
    if ("outcome" in entry) build && addRow(build, entry);
    else if (entry.type === "app_start") {
      const limits: Limits = build?.limits ?? { waves: DEFAULT_WAVES, usd: null };
      build = { wording: entry.wording, sha: entry.sha, limits, waves: [], everMet: new Set(), barren: 0, usd: 0 };
    } else if (build && entry.type === "app_limits") build.limits = entry.limits;
    // A person who starts the loop again after a stall asks for another try.
    else if (build && entry.type === "app_stop" && entry.cause === "stalled") build.barren = 0;
    else if (wave && entry.type === "wave_plan") wave.issues = entry.issues;
    else if (wave && entry.type === "wave_issue") wave.filed.set(entry.key, entry.issue);
  }
  return build;
}

/** The cap for each of `slots` new runs: null for none, 0 when there is no money for them. */
export function shareOf({ limits, usd }: Build, perRun: number | null, reserved = 0, slots = 1): number | null {
  if (limits.usd === null) return perRun;
  const left = limits.usd - usd - reserved;
  return left < LEAST_USD ? 0 : Math.min(perRun ?? Infinity, left / slots);
}

export function stopForMoney(build: Build, repo: string): Stop | null {
  if (shareOf(build, null) !== 0) return null;
  const spent = `$${build.usd.toFixed(2)} is spent, and the cap is $${build.limits.usd}`;
  return { cause: "spend", reason: `${spent}. Next: afk app ${repo} --max-usd ${Math.ceil(build.usd * 2)}` };
}

export function stopForSpec({ sha }: Build, repo: string, tip: string): Stop {
  const diff = `git diff ${sha.slice(0, 12)} ${tip.slice(0, 12)} -- ${SPEC_PATH}`;
  const next = `read ${diff}, then revert it or run afk app ${repo} --accept-spec`;
  return { cause: "spec", reason: `the wording of ${SPEC_PATH} has changed. Next: ${next}` };
}

/** Asked after each check, before another wave is paid for. */
export function stopBetweenWaves(build: Build, repo: string, base: string, open: string[]): Stop | null {
  if (open.length === 0) return { cause: "done", reason: `every criterion is met. Next: review ${base}, and merge it` };
  const still = `still open: ${open.join(", ")}`;
  if (build.barren >= BARREN_WAVES)
    return {
      cause: "stalled",
      reason: `two waves brought nothing new (${still}). Next: afk report, then afk app ${repo}`,
    };
  if (build.waves.length < build.limits.waves) return null;
  const next = `afk app ${repo} --max-waves ${build.waves.length + DEFAULT_WAVES}`;
  return { cause: "waves", reason: `the wave limit of ${build.limits.waves} is reached (${still}). Next: ${next}` };
}
