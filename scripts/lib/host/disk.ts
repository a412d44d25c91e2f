import { existsSync, rmSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import type { Obstacle } from "../rules/attempt.ts";
import { exec } from "./exec.ts";

/** With less than this, an install or a commit fails for no fault of the issue's. */
const LEAST_FREE_MB = 100;

export function freeMegabytes(path: string): number {
  if (!existsSync(path)) return freeMegabytes(dirname(path));
  const { bavail, bsize } = statfsSync(path);
  return Math.floor((bavail * bsize) / 2 ** 20);
}

export async function removeFolder(path: string): Promise<void> {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // Go and Bazel leave folders that cannot be written.
    await exec(["chmod", "-R", "u+rwX", path]);
    rmSync(path, { recursive: true, force: true });
  }
}

export function fullDisk(...paths: string[]): Obstacle | null {
  const path = paths.find((each) => freeMegabytes(each) < LEAST_FREE_MB);
  return path ? { cause: "disk", reason: `the disk of ${path} has less than ${LEAST_FREE_MB} MB free` } : null;
}
