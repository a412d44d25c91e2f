import { closeSync, fstatSync, ftruncateSync, mkdirSync, openSync, readSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const MIB = 2 ** 20;

/** A log that passes this size is cut down, in place, to its first and last `LOG_KEEP` bytes. */
export const LOG_LIMIT = 32 * MIB;
const LOG_KEEP = 4 * MIB;
/** Several times the longest reply that a model can give. A longer line reaches the log but not `onLine`. */
export const LINE_LIMIT = 2 * MIB;

export type Sink = { write(chunk: Uint8Array): void; close(): void };

/** Appends to a file that always holds the start and the latest end of what was written. */
export function openLog(path: string): Sink {
  mkdirSync(dirname(path), { recursive: true });
  const fd = openSync(path, "a+");
  let size = fstatSync(fd).size;
  let total = size;
  let end: Buffer | undefined;
  return {
    write(chunk) {
      writeFileSync(fd, chunk);
      size += chunk.length;
      total += chunk.length;
      if (size <= LOG_LIMIT) return;
      end ??= Buffer.alloc(LOG_KEEP);
      readSync(fd, end, 0, LOG_KEEP, size - LOG_KEEP);
      ftruncateSync(fd, LOG_KEEP);
      writeFileSync(fd, `\n[afk left out ${total - 2 * LOG_KEEP} bytes here]\n`);
      writeFileSync(fd, end);
      size = fstatSync(fd).size;
    },
    close: () => closeSync(fd),
  };
}

/** Passes on each line without its line feed; on closing, also a last line that has none. */
export function splitLines(onLine: (line: string) => void): Sink {
  const line = Buffer.allocUnsafe(LINE_LIMIT);
  let length = 0;
  const add = (part: Uint8Array): void => {
    if (length + part.length <= LINE_LIMIT) line.set(part, length);
    length += part.length;
  };
  const flush = (): void => {
    const whole = length;
    length = 0;
    if (whole <= LINE_LIMIT) onLine(line.toString("utf8", 0, whole));
  };
  return {
    write(chunk) {
      let start = 0;
      for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
        add(chunk.subarray(start, end));
        flush();
        start = end + 1;
      }
      add(chunk.subarray(start));
    },
    close() {
      if (length > 0) flush();
    },
  };
}
