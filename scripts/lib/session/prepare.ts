import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createWorktree, placesOf } from "../git/checkout.ts";
import { copySeeds } from "../git/seeds.ts";
import { readPart, writeText } from "../host/files.ts";
import { scriptArgv } from "../host/home.ts";
import { execScript } from "../host/shell.ts";
import { Failure } from "../rules/errors.ts";
import { type Install, installsFor } from "../rules/setup.ts";
import { inTurn, type Red, runCommand } from "./command.ts";
import { saveWork } from "./commit.ts";
import type { Run } from "./run.ts";

/** Enough for any file of keys. They are kept as seeded, so that a later edit of the original unguards nothing. */
const SEED_BYTES = 64 * 1024;

/** Keeps files that are not the agent's work out of every commit. */
function exclude(run: Run, paths: string[]): Promise<void> {
  const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`);
  return run.tree.append("info/exclude", patterns);
}

async function seed(run: Run): Promise<void> {
  const { row, settings, first } = run;
  const seeded = settings.seed_from ? await copySeeds(settings.seed_from, settings.seed_globs, row.worktree) : [];
  if (seeded.length === 0) return;
  const texts = seeded.map((name) => [name, readPart(join(row.worktree, name), SEED_BYTES, "start") ?? ""]);
  writeText(first.seeded, JSON.stringify(Object.fromEntries(texts)), 0o600);
  await exclude(run, seeded);
}

/** Where only the worktree's files were deleted, its private repository may be ahead of the mirror. */
async function headToCheckOut(run: Run): Promise<string> {
  const { row, tree } = run;
  const { repo, unfinished } = placesOf(row.worktree);
  if (!existsSync(repo) || existsSync(unfinished)) return run.head;
  await saveWork(run);
  const { stdout } = await tree.inEmptyFolder(() => tree.git.attempt(["rev-parse", `refs/heads/${row.branch}`]));
  return (await run.mirror.tip(stdout.trim())) ?? run.head;
}

/** Makes the worktree, unless this run goes on in an earlier one's. True when it is new. */
export async function openWorkplace(run: Run): Promise<boolean> {
  const { row, files, first } = run;
  const labctl = ["env", `AFK_ISSUES=${files.snapshot}`, `AFK_OUTBOX=${first.outbox}`, ...scriptArgv("labctl.ts")];
  writeText(join(files.tools, "labctl"), execScript(labctl), 0o755);
  mkdirSync(first.agent, { recursive: true });
  if (existsSync(row.worktree)) return false;

  const head = await headToCheckOut(run);
  await createWorktree(run.mirror, { worktree: row.worktree, branch: row.branch, head, branches: run.branches });
  await seed(run);
  return true;
}

function installsOf({ settings, row }: Run): Install[] {
  return settings.setup_cmd === null ? installsFor((file) => existsSync(join(row.worktree, file))) : [];
}

/** The empty string when there is nothing to install. */
export function setupOf(run: Run): string {
  const commands = installsOf(run).map(({ command }) => command);
  return run.settings.setup_cmd ?? commands.join(" && ");
}

/** A package manager that the host lacks would fail every issue in turn. */
export function requireInstallers(run: Run): void {
  const missing = installsOf(run).find(({ tool }) => !Bun.which(tool));
  if (!missing) return;
  const fix = "add its folder to PATH in config/env, or set setup_cmd";
  throw new Failure(`the repo has ${missing.file}, but ${missing.tool} is not on PATH. Next: ${fix}`);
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
