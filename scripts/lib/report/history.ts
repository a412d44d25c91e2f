/** Reads the two logs from their ends, so that the recent past costs the same however long the history is. */
import type { Home } from "../host/home.ts";
import { readEvents, readRows } from "../ledger/entries.ts";
import { linesFrom, type Position } from "../ledger/log.ts";
import { KINDS, OUTCOMES, type Row } from "../rules/run.ts";
import { withLateCosts } from "../rules/spend.ts";
import type { LoggedEvent } from "../rules/state.ts";
import { DAY, iso } from "../rules/time.ts";

/** Each run's latest row, by its start, and the events since the first of them. */
export type Span = { rows: Row[]; events: LoggedEvent[] };

const WINDOW = 256 * 1024;

/** The start of the first line after `offset`. */
export function nextLineStart(path: string, offset: number): Position {
  const position = { offset, line: 0 };
  if (offset > 0) linesFrom(path, position).take(1).toArray();
  return position;
}

function* newestFirst<T>(path: string, read: (from: Position) => Iterable<T>): Generator<T> {
  let end = Bun.file(path).size;
  for (let from = end - WINDOW; end > 0; from -= WINDOW) {
    const position = nextLineStart(path, Math.max(from, 0));
    const start = position.offset;
    const entries: T[] = [];
    for (const entry of read(position)) {
      if (position.offset > end) break;
      entries.push(entry);
    }
    yield* entries.reverse();
    end = Math.min(start, end);
  }
}

/** Each run once, as its latest row has it. */
export function* runsNewestFirst(home: Home): Generator<Row> {
  const seen = new Set<string>();
  for (const row of newestFirst(home.runsLog, (from) => readRows(home, from))) {
    if (!seen.has(row.id)) yield row;
    seen.add(row.id);
  }
}

function eventsNewestFirst(home: Home): Generator<LoggedEvent> {
  return newestFirst(home.eventsLog, (from) => readEvents(home, from));
}

function until<T>(entries: Iterable<T>, isPast: (entry: T) => boolean): T[] {
  const taken: T[] = [];
  for (const entry of entries) {
    if (isPast(entry)) break;
    taken.push(entry);
  }
  return taken.reverse();
}

function byStart(rows: Row[]): Row[] {
  return rows.sort((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at));
}

/** A run that took up an issue afresh. Restacks, integrations, continuations and `afk publish` only follow one. */
export function isFreshStart(row: Row): boolean {
  return KINDS[row.kind].claims && !row.continues;
}

/** The last batch that took up an issue, with all that has followed it. */
export function lastBatch(home: Home): Span {
  const anchor = runsNewestFirst(home).find(
    (row) => isFreshStart(row) && (row.outcome === "active" || OUTCOMES[row.outcome].claim !== "released"),
  );
  const isBoundary = ({ type, seq }: LoggedEvent): boolean => type === "batch_end" && seq < (anchor?.seq ?? 0);
  const after = eventsNewestFirst(home).find(isBoundary)?.seq ?? -1;
  return withLateCosts({
    rows: byStart(until(runsNewestFirst(home), ({ seq = 0 }) => seq < after)),
    events: until(eventsNewestFirst(home), isBoundary),
  });
}

/** The runs that ended at or after `time`, and those that are `active`. */
export function since(home: Home, time: number, active: Row[]): Span {
  // A clock that was set back leaves the logs a little out of order.
  const [from, safelyBefore] = [iso(time), iso(time - DAY)];
  const recent = until(runsNewestFirst(home), ({ ended_at }) => (ended_at ?? from) < safelyBefore);
  const ended = recent.filter(({ ended_at }) => ended_at && ended_at >= from);
  const ids = new Set(ended.map(({ id }) => id));
  return withLateCosts({
    rows: byStart([...ended, ...active.filter(({ id }) => !ids.has(id))]),
    events: until(eventsNewestFirst(home), ({ at }) => at < safelyBefore).filter(({ at }) => at >= from),
  });
}
