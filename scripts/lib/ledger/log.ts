import { appendFileSync, closeSync, fstatSync, fsyncSync, ftruncateSync, mkdirSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { ifPresent } from "../host/files.ts";

/** A place in a log: the bytes and the lines before it. */
export type Position = { offset: number; line: number };

export const START: Position = { offset: 0, line: 0 };

/** No line of afk's comes near this, so a longer one is passed over unread. */
export const LINE_LIMIT = 4 * 1024 * 1024;

const CHUNK = 256 * 1024;
const NEWLINE = 10;

function readAt(fd: number, offset: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, offset));
}

/** Each finished line from `position` on, which moves along. A line past the limit comes as null. */
export function* linesFrom(path: string, position: Position): Generator<string | null> {
  const fd = ifPresent(() => openSync(path, "r"));
  if (fd === null) return;
  try {
    const { size } = fstatSync(fd);
    for (let at = position.offset; at < size; at += CHUNK) {
      const chunk = readAt(fd, at, Math.min(CHUNK, size - at));
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, end + 1)) {
        const { offset } = position;
        const length = at + end - offset;
        position.offset += length + 1;
        position.line++;
        if (length > LINE_LIMIT) yield null;
        else yield offset >= at ? chunk.toString("utf8", offset - at, end) : readAt(fd, offset, length).toString();
      }
    }
  } finally {
    closeSync(fd);
  }
}

/** A digest of the bytes just before `offset`. It changes when a log is cut, replaced or edited in length. */
export function sealAt(path: string, offset: number): string {
  const fd = offset === 0 ? null : ifPresent(() => openSync(path, "r"));
  if (fd === null) return "";
  const length = Math.min(offset, 4096);
  const seal = Bun.hash(readAt(fd, offset - length, length)).toString(36);
  closeSync(fd);
  return seal;
}

/**
 * Deals with what stands after `end`, the last finished line: glued to the next row, a fragment would spoil it and stop
 * `jq`. A whole row that only lacks its newline, as some editors leave it, gets one; anything else moves to
 * `<log>.torn`. Call it under the engine lock. True when there was such a tail.
 */
export function mendTail(path: string, end: number): boolean {
  const fd = ifPresent(() => openSync(path, "r+"));
  if (fd === null) return false;
  try {
    const length = fstatSync(fd).size - end;
    if (length <= 0) return false;
    if (length <= LINE_LIMIT && parseLine(readAt(fd, end, length).toString())) appendFileSync(path, "\n");
    else {
      for (let at = 0; at < length; at += CHUNK) appendFileSync(`${path}.torn`, readAt(fd, end + at, CHUNK));
      appendFileSync(`${path}.torn`, "\n");
      ftruncateSync(fd, end);
    }
    return true;
  } finally {
    closeSync(fd);
  }
}

export function parseLine(text: string): Record<string, unknown> | null {
  try {
    const value = JSON.parse(text.trim());
    return typeof value === "object" ? value : null;
  } catch {
    return null;
  }
}

/** Call it under the engine lock. A full disk takes part of a line, which is taken back. */
export function appendLine(path: string, value: unknown): void {
  mkdirSync(dirname(path), { recursive: true });
  const fd = openSync(path, "a");
  try {
    const { size } = fstatSync(fd);
    try {
      appendFileSync(fd, `${JSON.stringify(value)}\n`);
    } catch (error) {
      ftruncateSync(fd, size);
      throw error;
    }
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}
