/** Hides the ignored files that an agent made or changed from the gate: they are not in the commit, so it must pass without them. */
import { lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { placesOf } from "../git/checkout.ts";
import { isInside, readJson, writeJson } from "../host/files.ts";
import type { Run } from "./run.ts";

function isThere(path: string): boolean {
  return Boolean(lstatSync(path, { throwIfNoEntry: false }));
}

/** A name that is not UTF-8 cannot be found again from its text, so that file stays. */
export function setAside({ row: { worktree } }: Run, ignored: string[]): string[] {
  const paths = ignored
    .map((path) => path.replace(/\/$/, ""))
    .filter((path) => isInside(dirname(join(worktree, path)), worktree) && isThere(join(worktree, path)));
  const { aside } = placesOf(worktree);
  if (paths.length > 0) writeJson(join(aside, "paths.json"), paths);
  for (const [at, path] of paths.entries()) renameSync(join(worktree, path), join(aside, `${at}`));
  return paths;
}

/** Where the gate has made the same file again, the gate's stays. */
export function putBack({ row: { worktree } }: Run): void {
  const { aside } = placesOf(worktree);
  for (const [at, path] of (readJson<string[]>(join(aside, "paths.json")) ?? []).entries()) {
    const [from, to] = [join(aside, `${at}`), join(worktree, path)];
    if (!isThere(from) || !isInside(dirname(to), worktree) || isThere(to)) continue;
    mkdirSync(dirname(to), { recursive: true });
    renameSync(from, to);
  }
  rmSync(aside, { recursive: true, force: true });
}
