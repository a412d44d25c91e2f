import type { DraftWhy } from "../rules/run.ts";
import { type Attempted, attempt, moneyLeft } from "./agent.ts";
import type { Red } from "./command.ts";
import { type Committed, commitWork } from "./commit.ts";
import type { Verdict } from "./contract.ts";
import { gateCommit, isKnownGreen } from "./gate.ts";
import type { Run } from "./run.ts";

/** Less than this buys no useful attempt. */
const LEAST_USD = 0.01;

const DAY_SPENT: Verdict = { outcome: "deferred", reason: "it spent what was left of max_usd_per_day" };

/** A run with no cap of its own was given the rest of the day's, and running out of that is not the fault. */
function livesOnTheDay({ settings }: Run): boolean {
  return settings.max_usd_per_run === null;
}

export function green({ head, linear }: Pick<Committed, "head" | "linear">): Verdict {
  return { outcome: "green", sha: head, reason: null, fields: { linear } };
}

export async function check(run: Run, committed: Committed): Promise<Red | null> {
  return committed.flaw ?? gateCommit(run, committed);
}

/** The gate says that what exists passes, not that the work is complete. */
function draftOf({ ending }: Attempted, { astray, rescued }: Committed): [DraftWhy, string] | null {
  if (ending.kind === "cut") return ["cut", `the agent was cut off: ${ending.reason}`];
  if (ending.kind === "abnormal") return ["abnormal", `the agent ended abnormally: ${ending.reason}`];
  if (astray) return ["abnormal", `the agent ended abnormally: ${astray}`];
  return rescued ? ["not committed", "the agent left files uncommitted"] : null;
}

/** A verdict, or what the next attempt should be told. */
async function judge(run: Run, result: Attempted, starts: string[]): Promise<Verdict | Red> {
  const { ending, said } = result;
  if (ending.kind === "held") return { outcome: "deferred", reason: ending.obstacle.reason, obstacle: ending.obstacle };
  if (ending.kind === "cut" && ending.by === "money" && livesOnTheDay(run)) return DAY_SPENT;
  const committed = await commitWork(run, starts);
  if (ending.kind === "gave_up") return { outcome: "failed", reason: ending.reason };
  const blocked = said.findLast(({ type }) => type === "blocked");
  if (blocked)
    return { outcome: "needs_input", reason: blocked.text || "the agent is blocked, and did not say by what" };

  if (!committed.worked) {
    const done = said.findLast(({ type }) => type === "already-done");
    if (ending.kind !== "normal") return { outcome: "failed", reason: `the agent committed nothing: ${ending.reason}` };
    if (!done) return { outcome: "failed", reason: "the agent committed nothing, and did not say why" };
    const red = (await isKnownGreen(run, committed.head)) ? null : await gateCommit(run, committed);
    return red ?? { outcome: "absorbed", reason: done.text || "the agent found it already done" };
  }
  const red = await check(run, committed);
  if (red) return red;
  const [draft_why = null, reason = null] = draftOf(result, committed) ?? [];
  return { ...green(committed), reason, fields: { linear: committed.linear, draft_why } };
}

/** Fresh agents in turn, each given the last failure, until the gate is green or the attempts or the money run out. */
export async function workUntilGreen(run: Run, starts: string[], failure: Red | null): Promise<Verdict> {
  for (let red = failure, number = 1; ; number++) {
    const result = await attempt(run, red);
    const judged = await judge(run, result, starts);
    if ("outcome" in judged) return { ...judged, words: result.lastWords };
    red = judged;
    const broke = (moneyLeft(run) ?? Infinity) < LEAST_USD;
    if (broke && livesOnTheDay(run) && number < run.settings.max_attempts) return DAY_SPENT;
    if (broke || number >= run.settings.max_attempts) {
      const after = `after ${number} attempt${number > 1 ? "s" : ""}${broke ? ", with no money left for another" : ""}`;
      return { outcome: "failed", reason: `${red.reason} ${after}`, words: result.lastWords };
    }
  }
}
