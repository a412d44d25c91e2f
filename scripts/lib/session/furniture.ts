/** The ignored files that a worktree had before any agent: the setup's and the seeds. The gate may rely on no others. */
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { readJson, writeJson } from "../host/files.ts";
import { codeOf } from "../rules/errors.ts";
import { setupOf } from "./prepare.ts";
import type { Run } from "./run.ts";

type Furniture = { seeded: string[]; installed: string[]; print: string };

/** Tools write these among the installed packages whenever they run. */
const CACHES = /^(__pycache__|\.cache|\.tmp|\.vite(st|-temp)?)$/;

/** Changes when a file at or below the path is added, written or removed. No symlink is followed. */
function printOf(path: string): bigint {
  if (CACHES.test(basename(path))) return 0n;
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return BigInt(Bun.hash(`${path} ${stats.size} ${stats.mtimeMs}`));
    return readdirSync(path).reduce((print, name) => print ^ printOf(join(path, name)), 0n);
  } catch (error) {
    return BigInt(Bun.hash(`${path} ${codeOf(error)}`));
  }
}

function printOfAll({ row }: Run, paths: string[]): string {
  return paths.reduce((print, path) => print ^ printOf(resolve(row.worktree, path)), 0n).toString(36);
}

/** Called after the first setup, before a gate or an agent adds to its files. */
export async function noteFurniture(run: Run, isNew: boolean): Promise<void> {
  if (existsSync(run.first.furniture)) return;
  const isBare = isNew && !run.settings.seed_from && !setupOf(run);
  const ignored = isBare ? [] : (await run.tree.status()).ignored;
  const seeds = Object.keys(readJson(run.first.seeded) ?? {});
  const { seeded = [], installed = [] } = Object.groupBy(ignored, (path) =>
    seeds.some((seed) => (path.endsWith("/") ? seed.startsWith(path) : seed === path)) ? "seeded" : "installed",
  );
  writeJson(run.first.furniture, { seeded, installed, print: printOfAll(run, installed) } satisfies Furniture);
}

/**
 * Which of the ignored files the gate must do without. Once the setup's own are `altered`, as by a patched or
 * hand-installed package, that is all of them: a setup that finds some in place may skip the rest.
 */
export function unfitForGate(run: Run, ignored: string[]): { paths: string[]; altered: boolean } {
  const noted = readJson<Furniture>(run.first.furniture);
  if (!noted) return { paths: [], altered: false };
  const altered = Boolean(setupOf(run)) && printOfAll(run, noted.installed) !== noted.print;
  const kept = new Set(altered ? noted.seeded : [...noted.seeded, ...noted.installed]);
  return { paths: ignored.filter((path) => !kept.has(path)), altered };
}
