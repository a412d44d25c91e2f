import { mkdirSync, rmdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, Failure } from "../rules/errors.ts";
import { formatDuration, MINUTE } from "../rules/time.ts";
import { listFolder } from "./files.ts";
import type { Home } from "./home.ts";
import { isAlive, pidOf, self } from "./identity.ts";

export type Release = () => void;

/** Never take a lock over by age: a suspended holder would lose it, and on waking delete its successor's. */
const NEVER_STALE = 2 ** 31 - 1;
/** Longer than any tick may run, so that only a stuck holder is reported. */
const LOCK_WAIT = 11 * MINUTE;

/** What a contender sees when another one changes the lock folder under it. */
const RACES = ["ENOENT", "ENOTEMPTY", "EEXIST", "ELOCKED", "EINVAL"];

function unlessRaced(step: () => void): boolean {
  try {
    step();
    return true;
  } catch (error) {
    if (RACES.includes(codeOf(error) ?? "")) return false;
    throw error;
  }
}

let library: typeof import("proper-lockfile") | undefined;

/**
 * proper-lockfile is loaded with stand-ins for two of its packages. signal-exit would kill the process on a signal that
 * a `process.once` handler has taken, and a dead holder's lock needs no cleaning up. graceful-fs adds nothing to these
 * four calls, and loading it would be a third of an idle tick.
 */
function loadLibrary(): typeof import("proper-lockfile") {
  const standIns = { "signal-exit": () => {}, "graceful-fs": { mkdirSync, rmdirSync, statSync, utimesSync } };
  const paths = [require.resolve("proper-lockfile")];
  const files = Object.entries(standIns).map(([name, exports]) => {
    const file = require.resolve(name, { paths });
    require.cache[file] = { exports } as NodeJS.Module;
    return file;
  });
  const loaded = require("proper-lockfile");
  for (const file of files) delete require.cache[file];
  return loaded;
}

function folderOf(home: Home, name: string): string {
  return join(home.locks, `${name}.lock`);
}

export function holderOf(home: Home, name: string): string | undefined {
  return listFolder(folderOf(home, name)).find(isAlive);
}

/** Removes what a dead holder left. False while a live process holds it. */
function clear(folder: string): boolean {
  const names = listFolder(folder);
  if (names.some(isAlive)) return false;
  for (const dead of names) rmSync(join(folder, dead), { force: true });
  unlessRaced(() => rmdirSync(folder));
  return true;
}

/** A lock on one issue may never be asked for again, so its next taker cannot be relied on to clear it. */
export function clearDeadLocks(home: Home): void {
  for (const name of listFolder(home.locks)) if (name.endsWith(".lock")) clear(join(home.locks, name));
}

/**
 * Takes the lock, or returns null while a live process holds it. proper-lockfile alone is no mutex after a crash, so
 * the holder signs the lock's folder with its identity: `rmdir` fails on a signed folder, and a second listing shows
 * whether two contenders signed the same one.
 */
export async function tryLock(home: Home, name: string): Promise<Release | null> {
  library ??= loadLibrary();
  const { lockSync } = library;
  const folder = folderOf(home, name);
  const signature = join(folder, self());
  mkdirSync(home.locks, { recursive: true });
  while (clear(folder)) {
    let unlock: Release | undefined;
    const release = (): void => {
      // Called again, it would remove the signature of the next taker in this process.
      if (!unlock) return;
      rmSync(signature, { force: true });
      unlessRaced(unlock);
      unlock = undefined;
    };
    const signed = unlessRaced(() => {
      unlock = lockSync(folder, { lockfilePath: folder, realpath: false, stale: NEVER_STALE, onCompromised() {} });
      writeFileSync(signature, "");
    });
    if (signed && listFolder(folder).length === 1) return release;
    release();
    await Bun.sleep(1 + Math.random() * 4);
  }
  return null;
}

export type Waiting = { timeout?: number; signal?: AbortSignal };

export async function withLock<T>(
  home: Home,
  name: string,
  work: () => T | Promise<T>,
  waiting: Waiting = {},
): Promise<T> {
  const { timeout = LOCK_WAIT, signal } = waiting;
  const started = performance.now();
  for (;;) {
    const release = await tryLock(home, name);
    if (release) {
      try {
        return await work();
      } finally {
        release();
      }
    }
    signal?.throwIfAborted();
    const waited = performance.now() - started;
    if (waited > timeout) {
      const pid = pidOf(holderOf(home, name) ?? "");
      throw new Failure(
        `process ${pid} has held ${folderOf(home, name)} for ${formatDuration(waited)}. Next: kill ${pid}`,
      );
    }
    await Bun.sleep(Math.min(2 + waited / 20, 250));
  }
}
