/** What `afk run` sits out when nothing can move: a limit that lifts by itself, or an outage. */
import { type Engine, openEngine } from "../engine/engine.ts";
import type { Worked } from "../engine/foreground.ts";
import type { HoldCause } from "../rules/attempt.ts";
import { fixesDue } from "../rules/followup.ts";
import { describeHold, holdsOn } from "../rules/holds.ts";
import { nameOf } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { claimsOf, type Hold, isDeferred, repoState } from "../rules/state.ts";
import { formatDuration, HOUR, MINUTE, SECOND } from "../rules/time.ts";

/** Every other hold waits for a person. */
const LIFTS_WITH_TIME: HoldCause[] = ["usage", "rate", "outage"];
/** Enough for a five-hour usage window, and not for a weekly one. Both count from the last sign of progress. */
const LONGEST_HOLD = 6 * HOUR;
const LONGEST_OUTAGE = HOUR;
const [FIRST_RETRY, LAST_RETRY] = [SECOND, MINUTE];
const POLL = SECOND / 4;

export type Patience = {
  reposOf(engine: Engine): RepoSettings[];
  numbers?: number[];
  signal: AbortSignal;
  say(line: string): void;
};

/** Whether a run would start here but for a pause or a hold. A queue that cannot be read counts. */
export async function hasWorkLeft(engine: Engine, repo: RepoSettings, numbers?: number[]): Promise<boolean> {
  const state = engine.ledger.read();
  const due = [...claimsOf(state, repo.name).filter(isDeferred), ...fixesDue(state, repo).map(({ claim }) => claim)];
  if (due.some(({ issue }) => numbers?.includes(issue) ?? true)) return true;
  const { planOf } = await import("../engine/plan.ts");
  const plan = await planOf({ ...engine, faults: [] }, repo, numbers).catch(() => null);
  return plan?.some(({ wave }) => wave !== null) ?? true;
}

/** Of the holds that alone keep work from starting, the one that frees a repo soonest. */
async function holdToOutwait(engine: Engine, { reposOf, numbers }: Patience): Promise<Hold | undefined> {
  const state = engine.ledger.read();
  const byEnd = (a: Hold, b: Hold): number => Date.parse(a.until) - Date.parse(b.until);
  const found: Hold[] = [];
  for (const repo of reposOf(engine)) {
    const holds = holdsOn(state, Date.now(), repo.name).sort(byEnd);
    const lifts = holds.length > 0 && holds.every(({ cause }) => LIFTS_WITH_TIME.includes(cause));
    if (lifts && !repoState(state, repo.name).paused && (await hasWorkLeft(engine, repo, numbers)))
      found.push(...holds.slice(-1));
  }
  return found.sort(byEnd)[0];
}

/** An outage before anything has run is not waited for: the person is still there to hear of it. */
function outageIn({ ledger }: Engine, { started, ended, faults }: Worked): string | undefined {
  if (started.length + ended.length === 0) return undefined;
  const stuck = started.find(({ id }) => ledger.read().active[id]);
  const down = faults.find(({ repo, message }) => repo === stuck?.repo || message.includes("Next: try again later"));
  return down?.message.replace(/\.? Next: .*/s, "") ?? (stuck && `${nameOf(stuck)} is done, but cannot be wound up`);
}

/** A short hold can lift between the launch that it refused and this look. */
function hasJustLifted({ ledger }: Engine, { refusals }: Worked): boolean {
  const lifted = ledger.read().holds.filter(({ until }) => Date.parse(until) <= Date.now());
  return lifted.some((hold) => refusals.some((refusal) => refusal.startsWith(describeHold(hold))));
}

/** The function that it returns waits, and says whether to try again. */
export function patience(given: Patience): (worked: Worked) => Promise<boolean> {
  let spell = { progress: -1, since: 0, retries: 0, said: "" };

  async function wait(why: string, isOver: () => boolean): Promise<boolean> {
    if (why !== spell.said) given.say(why);
    spell.said = why;
    while (!given.signal.aborted && !isOver()) await Bun.sleep(POLL);
    return !given.signal.aborted;
  }

  return async (worked) => {
    const engine = await openEngine();
    const progress = worked.ended.filter(({ outcome, cost_usd }) => outcome !== "deferred" || cost_usd).length;
    if (progress !== spell.progress) spell = { progress, since: Date.now(), retries: 0, said: "" };

    const hold = await holdToOutwait(engine, given);
    if (hold && Date.parse(hold.until) < spell.since + LONGEST_HOLD) {
      const isSame = ({ cause, until }: Hold): boolean => cause === hold.cause && until === hold.until;
      return wait(`Waiting: ${describeHold(hold)}`, () => !holdsOn(engine.ledger.read(), Date.now()).some(isSame));
    }
    if (hasJustLifted(engine, worked)) return true;
    const outage = outageIn(engine, worked);
    if (!outage || Date.now() > spell.since + LONGEST_OUTAGE) return false;
    const retryAt = Date.now() + Math.min(FIRST_RETRY * 2 ** spell.retries++, LAST_RETRY);
    return wait(`Waiting up to ${formatDuration(LONGEST_OUTAGE)}: ${outage}`, () => Date.now() >= retryAt);
  };
}
