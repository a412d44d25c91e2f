/** A run's logs, a line at a time, in the order in which its steps ran. */
import { basename, join } from "node:path";
import { renderLine } from "../agent/render.ts";
import { listFolder, readPart } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import { LINE_LIMIT, linesFrom, type Position, START, sealAt } from "../ledger/log.ts";
import type { Row } from "../rules/run.ts";
import { readProgress, runFiles } from "../session/contract.ts";
import { isFreshStart, nextLineStart, runsNewestFirst } from "./history.ts";

export type LogLine = { run: string; log: string; text: string };

/** The steps of an attempt come after those with no number, in this order. */
const STEPS = ["setup", "base", "agent", "gate"];
/** How much of its end is shown again of a log that was cut down while it was being read. */
const RESUME_BYTES = 4096;

function rankOf(name: string): number {
  const [, step = "", attempt = 0] = /^([a-z]+)(?:-(\d+))?/.exec(name) ?? [];
  const place = STEPS.includes(step) ? Number(attempt) * STEPS.length + STEPS.indexOf(step) : 1e6;
  return place + (name.endsWith(".err") ? 0.5 : 0);
}

export function logsOf(home: Home, id: string): string[] {
  const { folder } = runFiles(home, id);
  return listFolder(folder)
    .filter((name) => /\.(log|jsonl|err)$/.test(name))
    .sort((a, b) => rankOf(a) - rankOf(b))
    .map((name) => join(folder, name));
}

/**
 * Of an issue's number: its runs since it was last taken up, oldest first. Of a kind or a run's id: the latest that
 * fits. Of nothing: the repo's latest.
 */
export function findRuns(home: Home, repo: string, which?: number | string): Row[] {
  const runs: Row[] = [];
  for (const row of runsNewestFirst(home)) {
    if (row.repo !== repo || ![undefined, row.issue, row.kind, row.id].includes(which)) continue;
    runs.unshift(row);
    if (typeof which !== "number" || isFreshStart(row)) break;
  }
  return runs;
}

type Cursor = { position: Position; seal: string };

/** `isDone`: its writer has ended, so a line without its line feed counts. */
function* newLines(path: string, cursor: Cursor, isDone: boolean): Generator<string> {
  const sizeNow = (): number => Bun.file(path).size;
  if (cursor.position.offset > sizeNow() || sealAt(path, cursor.position.offset) !== cursor.seal) {
    yield "[this log was cut down for its size; its end follows]";
    cursor.position = nextLineStart(path, Math.max(sizeNow() - RESUME_BYTES, 0));
  }
  const { position } = cursor;
  for (const line of linesFrom(path, position)) yield line ?? "[a line that is too long to show]";
  const rest = isDone ? Math.max(sizeNow() - position.offset, 0) : 0;
  position.offset += rest;
  cursor.seal = sealAt(path, position.offset);
  if (rest > 0) yield readPart(path, Math.min(rest, LINE_LIMIT), "end") ?? "";
}

/** Each call gives what has been written since the one before. `isLast`: there will be no further call. */
export function followLogs(home: Home, run: string): (isLast: boolean) => Generator<LogLine> {
  const cursors = new Map<string, Cursor>();
  return function* (isLast) {
    // A step is recorded before its log exists, so in this order every listed log but the current one is complete.
    const [paths, progress] = [logsOf(home, run), readProgress(home, run)];
    for (const path of paths) {
      const [log, cursor] = [basename(path), cursors.get(path) ?? { position: { ...START }, seal: "" }];
      cursors.set(path, cursor);
      const isDone = isLast || (progress !== null && basename(progress.fields.log ?? "") !== log);
      for (const line of newLines(path, cursor, isDone)) {
        const text = log.endsWith(".jsonl") ? renderLine(line) : line.trimEnd();
        if (text !== null) yield { run, log, text };
      }
    }
  };
}
