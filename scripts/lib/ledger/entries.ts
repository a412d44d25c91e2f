import type { Home } from "../host/home.ts";
import { KINDS, OUTCOMES, type Row } from "../rules/run.ts";
import type { Event, LoggedEvent } from "../rules/state.ts";
import { linesFrom, type Position, parseLine, START } from "./log.ts";

type Fields = Record<string, unknown>;

/** The type that each named field must have. */
type Shape = Record<string, "string" | "number" | "object">;

const ROW: Shape = { id: "string", repo: "string", kind: "string", outcome: "string", started_at: "string" };
const LIVE_ROW: Shape = { source: "object", branch: "string", worktree: "string", launcher: "string", stack: "object" };

const EVENTS: Record<Event["type"], Shape> = {
  pause: { repo: "string" },
  reset: { repo: "string" },
  hold: { cause: "string", reason: "string", until: "string" },
  requeue: { repo: "string", issue: "number" },
  released: { repo: "string", issue: "number" },
  pr: { repo: "string", issue: "number", seen: "object" },
  owe: { repo: "string", key: "string", update: "object" },
  delivering: { key: "string" },
  delivered: { key: "string" },
  cost: { run: "string", ended_at: "string", cost_usd: "number", added_usd: "number", recounted_usd: "number" },
  batch_end: {},
  notified: { upto: "number" },
  app_start: { repo: "string", wording: "string", sha: "string" },
  app_limits: { repo: "string", limits: "object" },
  wave_plan: { repo: "string", run: "string", issues: "object" },
  wave_issue: { repo: "string", key: "string", issue: "number" },
  app_stop: { repo: "string", cause: "string", reason: "string" },
};

function fits(value: Fields, shape: Shape): boolean {
  for (const key in shape) if (typeof value[key] !== shape[key] || value[key] === null) return false;
  return true;
}

/** One that is not a modest whole number would wreck the order of every later line. */
function hasUsableSeq({ seq = 0 }: Fields): boolean {
  return Number.isInteger(seq) && Math.abs(seq as number) < 2 ** 48;
}

/** These become keys of the state, where `__proto__` and its like would reach into every object. */
function hasPlainKeys({ id, key, issue, repo }: Fields): boolean {
  const isInherited = (name: unknown): boolean => typeof name === "string" && name in Object.prototype;
  return repo !== "__proto__" && ![id, key].some(isInherited) && typeof (issue ?? 0) === "number";
}

function isRow(value: Fields): boolean {
  if (!fits(value, ROW) || !Object.hasOwn(KINDS, value.kind as string)) return false;
  if ((value.outcome === "active" || value.source !== undefined) && !fits(value, LIVE_ROW)) return false;
  return (
    value.outcome === "active" ||
    (Object.hasOwn(OUTCOMES, value.outcome as string) && typeof value.ended_at === "string")
  );
}

function isEvent(value: Fields): boolean {
  const shape = Object.hasOwn(EVENTS, value.type as string) && EVENTS[value.type as Event["type"]];
  return shape && fits(value, { seq: "number", at: "string", ...shape });
}

function* entriesOf<T>(
  path: string,
  from: Position,
  accepts: (value: Fields) => boolean,
  report: (problem: string) => void,
): Generator<T> {
  for (const text of linesFrom(path, from)) {
    const value = text === null ? null : parseLine(text);
    if (value?.v === 1 && hasUsableSeq(value) && hasPlainKeys(value) && accepts(value)) yield value as T;
    else if (text?.trim() !== "")
      report(`${path}:${from.line} is torn or is not afk's, and is passed over. Next: delete that line`);
  }
}

/** Every usable line of `runs.jsonl`, active ones too, oldest first. */
export function readRows(
  home: Home,
  from: Position = { ...START },
  report: (problem: string) => void = () => {},
): Generator<Row> {
  return entriesOf<Row>(home.runsLog, from, isRow, report);
}

export function readEvents(
  home: Home,
  from: Position = { ...START },
  report: (problem: string) => void = () => {},
): Generator<LoggedEvent> {
  return entriesOf<LoggedEvent>(home.eventsLog, from, isEvent, report);
}

/** Each call gives the rows that were written since the last one, or since this function was called. */
export function followRows(home: Home): () => Row[] {
  const position = { offset: Bun.file(home.runsLog).size, line: 0 };
  return () => [...readRows(home, position)];
}
