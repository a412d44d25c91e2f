import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isInside } from "../host/files.ts";
import { Failure } from "../rules/errors.ts";
import { gitIn } from "./git.ts";

/** Git says where a checkout's ignored files are, so `**` need not walk through `node_modules`. */
async function seedsIn(folder: string, patterns: string[]): Promise<string[]> {
  const listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  const { code, stdout } = await gitIn(folder).attempt(listing);
  return patterns.flatMap((pattern) => {
    const glob = new Bun.Glob(pattern);
    return code === 0 && pattern.startsWith("**")
      ? stdout.split("\0").filter((path) => glob.match(path))
      : [...glob.scanSync({ cwd: folder, dot: true, followSymlinks: true })];
  });
}

/** Copies the files that a worktree lacks, never over one of its own or through its symlinks. Returns their names. */
export async function copySeeds(from: string, patterns: string[], worktree: string): Promise<string[]> {
  if (!existsSync(from)) throw new Failure(`seed_from ${from} does not exist. Next: correct it in config/repos.yaml`);
  return [...new Set(await seedsIn(from, patterns))].filter((name) => {
    const [source, target] = [join(from, name), join(worktree, name)];
    if (!statSync(source, { throwIfNoEntry: false })?.isFile() || !isInside(dirname(target), worktree)) return false;
    if (lstatSync(target, { throwIfNoEntry: false })) return false;
    mkdirSync(dirname(target), { recursive: true });
    copyFileSync(source, target, constants.COPYFILE_EXCL);
    return true;
  });
}
