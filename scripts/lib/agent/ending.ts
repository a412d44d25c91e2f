import type { AgentEnding, HoldCause } from "../rules/attempt.ts";
import { DAY } from "../rules/time.ts";
import type { Exit } from "./driver.ts";
import { oneLine } from "./events.ts";

/** What a CLI's stream said about its own ending. */
export type Account = {
  /** Whether it got as far as opening a conversation. */
  started: boolean;
  /** Its last word, if it had one and did no work after it. */
  final: AgentEnding | null;
  /** What stood in its way, if it was retrying when the stream ended. */
  stuck: AgentEnding | null;
};

/** No plan's limit lasts longer. A later time is a misreading, and would hold the host for good. */
const LONGEST_LIMIT = 32 * DAY;

export function held(cause: HoldCause, reason: string, until?: number): AgentEnding {
  const time = until && until < Date.now() + LONGEST_LIMIT ? { until } : {};
  return { kind: "held", obstacle: { cause, reason: oneLine(reason), ...time } };
}

export function abnormal(reason: string): AgentEnding {
  return { kind: "abnormal", reason: oneLine(reason) };
}

/** Which HTTP statuses from a model's service are no fault of the issue. */
export function causeOfStatus(status: number | null): HoldCause | null {
  if (status === null) return null;
  if (status === 408 || status >= 500) return "outage";
  const causes: Record<number, HoldCause> = { 401: "login", 402: "credit", 403: "login", 404: "model", 429: "usage" };
  return causes[status] ?? null;
}

/** Weighs a CLI's own account against how its process ended. */
export function judge(name: string, { started, final, stuck }: Account, exit: Exit): AgentEnding {
  // An interrupted CLI calls its own end an error, so afk's limit is the better explanation.
  if (final && final.kind !== "normal" && !(exit.cut && final.kind === "abnormal")) return final;
  if (exit.cut) {
    if (final?.kind === "normal") return final;
    return exit.cut.by !== "aborted" && stuck ? stuck : exit.cut;
  }
  if (exit.signal) return abnormal(`${name} was killed by ${exit.signal}`);
  if (final && exit.code === 0) return final;
  const how = `exited with code ${exit.code}${final ? "" : " and no result"}${exit.complaint && `: ${exit.complaint}`}`;
  // 128 and above is a signal, as the sandbox reports it.
  const refusedToStart = !started && exit.code !== null && exit.code > 0 && exit.code < 128;
  return refusedToStart ? held("launch", `${name} did not start; it ${how}`) : abnormal(`${name} ${how}`);
}
