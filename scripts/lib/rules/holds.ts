import type { HoldCause, Obstacle } from "./attempt.ts";
import type { Hold, State } from "./state.ts";
import { DAY, HOUR, iso, MINUTE } from "./time.ts";

/** Whom each cause holds, and the first wait when it names no time. */
const CAUSES: Record<HoldCause, { host: boolean; wait: number }> = {
  usage: { host: true, wait: 15 * MINUTE },
  login: { host: true, wait: 10 * MINUTE },
  credit: { host: true, wait: 15 * MINUTE },
  outage: { host: true, wait: 5 * MINUTE },
  disk: { host: true, wait: 5 * MINUTE },
  spend: { host: true, wait: HOUR },
  denied: { host: false, wait: 30 * MINUTE },
  model: { host: false, wait: 15 * MINUTE },
  rate: { host: false, wait: MINUTE },
  base: { host: false, wait: 15 * MINUTE },
  launch: { host: false, wait: MINUTE },
};

const LONGEST_BACKOFF = 2 * HOUR;
/** The longest usage window is a week; a later time is a misreading. */
const LONGEST_HOLD = 8 * DAY;

export function sameHold(a: Pick<Hold, "repo" | "cause">, b: Pick<Hold, "repo" | "cause">): boolean {
  return a.repo === b.repo && a.cause === b.cause;
}

/** Lasts until the time that the obstacle names, or twice as long as the last time that it was met. */
export function holdFor(state: State, repo: string, obstacle: Obstacle, now: number): Hold {
  const { host, wait } = CAUSES[obstacle.cause];
  const hold = { repo: host ? null : repo, cause: obstacle.cause, reason: obstacle.reason };
  const streak = state.holds.find((earlier) => sameHold(earlier, hold))?.streak ?? 0;
  // A named time that has just passed is honoured once; if it keeps coming back, it is wrong.
  const named = obstacle.until !== undefined && (obstacle.until > now || streak === 0) ? obstacle.until : null;
  const until = named ?? now + Math.min(wait * 2 ** streak, LONGEST_BACKOFF);
  return { ...hold, until: iso(Math.min(until, now + LONGEST_HOLD)) };
}

/** The holds in force on this repo, or on any when `repo` is left out. */
export function holdsOn(state: State, now: number, repo?: string): Hold[] {
  return state.holds.filter(
    (hold) => Date.parse(hold.until) > now && (!repo || hold.repo === null || hold.repo === repo),
  );
}

export function describeHold(hold: Hold): string {
  return `${hold.repo ?? "the host"} is held until ${hold.until.slice(0, 16).replace("T", " ")} UTC: ${hold.reason}`;
}
