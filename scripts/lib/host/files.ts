import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../rules/errors.ts";

/** Null only when the path does not exist: any other failure is unknown, and throws. */
export function ifPresent<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw error;
  }
}

export function readText(path: string): string | null {
  return ifPresent(() => new TextDecoder().decode(readFileSync(path)));
}

export function listFolder(path: string): string[] {
  return ifPresent(() => readdirSync(path)) ?? [];
}

/** For files that afk wrote itself. One that a power cut left empty counts as missing. */
export function readJson<T>(path: string): T | null {
  const text = readText(path);
  try {
    return text === null ? null : (JSON.parse(text) as T);
  } catch {
    return null;
  }
}

/** Writes by rename, so that a reader sees all of it or none. */
export function writeText(path: string, text: string, mode = 0o644): void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, text, { mode });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export function writeJson(path: string, value: unknown): void {
  writeText(path, JSON.stringify(value));
}

/** For `state/cache/`, which changes nothing but speed: a full disk, or its deletion just now, is no fault. */
export function writeCache(path: string, text: string, mode?: number): void {
  try {
    writeText(path, text, mode);
  } catch {}
}

/**
 * At most `bytes` from the start or the end of a plain file. Safe on a path that an agent controls: a symlink, a pipe
 * or a device reads as missing.
 */
export function readPart(path: string, bytes: number, from: "start" | "end"): string | null {
  let fd: number;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch {
    return null;
  }
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) return null;
    const buffer = Buffer.alloc(Math.min(bytes, stats.size));
    const read = readSync(fd, buffer, 0, buffer.length, from === "end" ? stats.size - buffer.length : 0);
    return buffer.toString("utf8", 0, read);
  } finally {
    closeSync(fd);
  }
}

/** Whether a folder lies within `root`, or would once it is made, with every symlink followed. */
export function isInside(folder: string, root: string): boolean {
  const real = ifPresent(() => realpathSync(folder));
  if (real !== null) return `${real}/`.startsWith(`${realpathSync(root)}/`);
  return !lstatSync(folder, { throwIfNoEntry: false }) && isInside(dirname(folder), root);
}
