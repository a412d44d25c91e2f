/** The checks that concern every repo. */
import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Engine } from "../../engine/engine.ts";
import { freeMegabytes, fullDisk } from "../../host/disk.ts";
import { exec } from "../../host/exec.ts";
import { sandboxProblem } from "../../host/sandbox.ts";
import { messageOf } from "../../rules/errors.ts";
import { bad, type Finding, found, good, type Result } from "./finding.ts";

/** The first with `merge-tree --write-tree`. */
const LEAST_GIT = "2.38";
/** Enough to start a run, but a few installs can fill it. */
const TIGHT_MB = 2048;

function settings({ faults, config, home }: Engine): Result[] {
  if (faults.length > 0)
    return faults.map(({ message }) => bad(message, `correct that in ${dirname(home.configFile)}`));
  if (config.repos.length === 0) return [bad(`${home.configFile} names no repo`, "afk init <owner/repo or path>")];
  return [good(`${home.configFile} is valid`)];
}

function missing(tool: string, use: string, status?: "warn"): Result[] {
  if (Bun.which(tool, { PATH: process.env.PATH })) return [];
  return [
    bad(`${tool} is not on cron's PATH, and ${use}`, "install it, or add its folder to PATH in config/env", status),
  ];
}

async function git(): Promise<Result> {
  const [absent] = missing("git", "nothing works without it");
  if (absent) return absent;
  const { stdout, stderr } = await exec(["git", "--version"]);
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  if (version && Bun.semver.satisfies(version, `>=${LEAST_GIT}`)) return good(`git ${version}`);
  const what = version ? `git ${version} is too old` : `git does not run: ${stderr.trim()}`;
  return bad(what, `install git ${LEAST_GIT} or later, and put its folder first in PATH in config/env`);
}

async function sandbox({ config }: Engine): Promise<Result[]> {
  if (!config.repos.some((repo) => repo.sandbox)) return [];
  const problem = await sandboxProblem();
  return [problem ? bad(problem, "see docs/sandbox.md") : good("the sandbox starts")];
}

function nearestFolder(path: string): string {
  return existsSync(path) ? path : nearestFolder(dirname(path));
}

function disk(path: string): Result {
  try {
    accessSync(`${nearestFolder(path)}/.`, constants.W_OK | constants.X_OK);
  } catch (error) {
    return bad(`${path} cannot be written: ${messageOf(error)}`, "make it a folder of your own, or choose another");
  }
  const [full, free] = [fullDisk(path), freeMegabytes(path)];
  const fix = "free some space, or move it to another disk (AFK_HOME, worktree_dir)";
  if (full) return bad(full.reason, fix);
  const what = `${(free / 1024).toFixed(1)} GB free for ${path}`;
  return free < TIGHT_MB ? bad(`only ${what}`, fix, "warn") : good(what);
}

function logs({ ledger }: Engine): Result[] {
  try {
    const problems = ledger.problems().map((problem) => bad(problem, "mend or delete that line"));
    return problems.length > 0 ? problems : [good("the two logs are whole")];
  } catch (error) {
    return [bad(`the logs cannot be read: ${messageOf(error)}`, "make them plain files of your own")];
  }
}

export async function examineHost(engine: Engine): Promise<Finding[]> {
  const tools = [
    await git(),
    ...missing("bash", "it runs every setup and gate"),
    ...missing("tmux", "afk open needs it", "warn"),
  ];
  return [
    ...found("settings", null, settings(engine)),
    ...found("tools", null, tools),
    ...found("sandbox", null, await sandbox(engine)),
    ...found("disk", null, [engine.home.state, engine.config.host.worktree_dir].map(disk)),
    ...found("logs", null, logs(engine)),
  ];
}
