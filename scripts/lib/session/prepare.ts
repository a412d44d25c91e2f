import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createWorktree } from "../git/checkout.ts";
import { copySeeds } from "../git/seeds.ts";
import { writeJson, writeText } from "../host/files.ts";
import { scriptArgv } from "../host/home.ts";
import { execScript } from "../host/shell.ts";
import { setupFor } from "../rules/setup.ts";
import { inTurn, type Red, runCommand } from "./command.ts";
import type { Run } from "./run.ts";

/** Keeps files that are not the agent's work out of every commit. */
function exclude(run: Run, paths: string[]): Promise<void> {
  const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`);
  return run.tree.append("info/exclude", patterns);
}

/** Makes the worktree, unless this run goes on in an earlier one's. True when it is new. */
export async function openWorkplace(run: Run): Promise<boolean> {
  const { row, settings, files, first, head } = run;
  const labctl = ["env", `AFK_ISSUES=${files.snapshot}`, `AFK_OUTBOX=${first.outbox}`, ...scriptArgv("labctl.ts")];
  writeText(join(files.tools, "labctl"), execScript(labctl), 0o755);
  mkdirSync(first.agent, { recursive: true });
  if (existsSync(row.worktree)) return false;

  await createWorktree(run.mirror, { worktree: row.worktree, branch: row.branch, head, branches: run.branches });
  const seeded = settings.seed_from ? await copySeeds(settings.seed_from, settings.seed_globs, row.worktree) : [];
  if (seeded.length > 0) {
    writeJson(first.seeded, seeded);
    await exclude(run, seeded);
  }
  return true;
}

export function setupOf({ settings, row }: Run): string {
  return settings.setup_cmd ?? setupFor((file) => existsSync(join(row.worktree, file)));
}

/** Runs the setup on a clean tree, and leaves it clean. */
export async function setUp(run: Run): Promise<Red | null> {
  const command = setupOf(run);
  if (!command) return null;
  const red = await inTurn(run, () => runCommand(run, "setup", "setup.log", command));
  const { dirty, untracked } = await run.tree.status();
  if (untracked.length > 0) await exclude(run, untracked);
  if (dirty) await run.tree.clean();
  return red;
}
