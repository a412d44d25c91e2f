import type { HoldCause } from "./attempt.ts";
import { describeHold, holdsOn } from "./holds.ts";
import { KINDS, type Kind, nameOf, type Row } from "./run.ts";
import type { HostSettings, RepoSettings } from "./settings.ts";
import { type Hold, repoState, type State } from "./state.ts";
import { DAY, MINUTE } from "./time.ts";

export type Request = {
  kind: Kind;
  by: Row["started_by"];
  branch?: string;
  /** The run's own spend cap: 0 with no agent, null for none. */
  maxUsd: number | null;
  /** Holds that do not apply to this run. */
  despite?: HoldCause[];
};

export type Scene = {
  state: State;
  host: HostSettings;
  repo: RepoSettings;
  /** The active rows that take a slot. */
  running: Row[];
  now: number;
};

/** `hold` is the one that refused. `spentUntil`: only time can make room under the daily cap, and this is when it will. */
export type Admission =
  { refusal: string; hold?: Hold; spentUntil?: number } | { refusal: null; maxUsd: number | null };

/** What is left of the day when less than this remains is not worth starting an agent for. */
const SMALLEST_CAP = 0.01;

/** These holds are about agents, so a run that needs none passes them. */
const AGENT_HOLDS: HoldCause[] = ["usage", "login", "credit", "outage", "denied", "model"];

/** Every launch checks for these itself, and a person who starts a run has usually just mended the cause. */
const CHECKED_AT_LAUNCH: HoldCause[] = ["launch", "disk"];

function spentInLastDay(state: State, now: number): [number, number][] {
  return state.spend.filter(([minute]) => minute * MINUTE + DAY > now);
}

export function spentToday(state: State, now: number): number {
  return spentInLastDay(state, now).reduce((sum, [, usd]) => sum + usd, 0);
}

/** A run with no cap of its own gets what is left of the day, so that the daily cap always binds. */
function underDailyCap({ state, host, now }: Scene, wanted: number | null): Admission {
  const cap = host.max_usd_per_day;
  if (cap === null || wanted === 0) return { refusal: null, maxUsd: wanted };
  const spent = spentToday(state, now);
  const reserved = Object.values(state.active).reduce((sum, row) => sum + (row.max_usd ?? 0), 0);
  const needed = Math.min(wanted ?? SMALLEST_CAP, cap) - 1e-9;
  const left = cap - spent - reserved;
  if (left >= needed) return { refusal: null, maxUsd: Math.min(wanted ?? left, cap) };
  if (cap - spent >= needed) return { refusal: `the active runs may use up max_usd_per_day ($${cap})` };

  let room = cap - spent;
  const frees = spentInLastDay(state, now).find(([, usd]) => {
    room += usd;
    return room >= needed;
  });
  return {
    refusal: `$${spent.toFixed(2)} of max_usd_per_day ($${cap}) is spent, which leaves too little for a run`,
    spentUntil: (frees ? frees[0] * MINUTE : now) + DAY,
  };
}

/** Why no run at all can start in this repo now, or null. */
function whyFull({ host, repo, running }: Scene): string | null {
  if (running.length >= host.max_runs) return `the host is at its cap (max_runs: ${host.max_runs}). Next: afk status`;
  if (running.filter((row) => row.repo === repo.name).length < repo.jobs) return null;
  return `${repo.name} is at its cap (jobs: ${repo.jobs}). Next: afk status`;
}

/** Every check on pause, holds, slots and money. It runs once to select, and again under the engine lock. */
export function admit(scene: Scene, request: Request): Admission {
  const { state, repo, now } = scene;
  const { attended } = KINDS[request.kind];
  const { paused } = repoState(state, repo.name);
  // A pause stops agents. A person may still gate and publish what is there.
  const isFree = attended || (request.by === "person" && request.maxUsd === 0);
  if (paused && !isFree) return { refusal: `${repo.name} is paused: ${paused}. Next: afk reset ${repo.name}` };

  // The spend hold is only for show: the sum below is taken afresh, so a raised cap counts at once.
  const passed = ["spend", ...(request.despite ?? [])];
  if (request.maxUsd === 0) passed.push(...AGENT_HOLDS);
  if (request.by === "person") passed.push(...CHECKED_AT_LAUNCH);
  const hold = holdsOn(state, now, repo.name).find(({ cause }) => !passed.includes(cause));
  if (hold && !attended) return { refusal: `${describeHold(hold)}. Next: wait, or afk reset ${repo.name}`, hold };

  const twin = Object.values(state.active).find((row) => row.repo === repo.name && row.branch === request.branch);
  if (twin) return { refusal: `${nameOf(twin)} is already running. Next: afk status` };
  const full = whyFull(scene);
  if (full) return { refusal: full };
  return attended ? { refusal: null, maxUsd: null } : underDailyCap(scene, request.maxUsd);
}
