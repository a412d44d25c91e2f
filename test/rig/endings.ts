/** What the tests of a run's endings look at, on top of `world.ts`. */
import { existsSync } from "node:fs";
import { signal } from "../../scripts/lib/host/exec.ts";
import { readText } from "../../scripts/lib/host/files.ts";
import { pidOf } from "../../scripts/lib/host/identity.ts";
import { runFiles } from "../../scripts/lib/session/contract.ts";
import { startModel } from "./model.ts";
import { git } from "./scratch.ts";
import { world } from "./world.ts";

/** An agent that commits one file, leaves another uncommitted, signals `working` and never ends. */
export const BUSY = "echo a > committed; commit; echo b > loose; signal working; exec sleep 600";

/** A world on the loopback GitHub whose issue 1 has this agent. */
export async function withIssue(agent, options = {}) {
  const w = await world({ tracker: "github", ...options });
  await w.addIssue({ agent });
  return w;
}

/** The same with the real Claude Code, or Codex, and a model that follows `script`. */
export async function withModel(script, settings = {}, login = {}) {
  const w = await withIssue("", { settings: { build_cmd: undefined, ...settings } });
  const model = startModel(script);
  w.configure({ vars: settings.agent === "codex" ? model.codexEnv(`${w.userHome}/.codex`) : model.claudeEnv(login) });
  const dispose = w[Symbol.asyncDispose].bind(w);
  return Object.assign(w, { model, [Symbol.asyncDispose]: () => dispose().finally(model.stop) });
}

/** Ends all of a world's processes, none of which gets to see another go. */
export async function cutPower(w) {
  for (const name of ["SIGSTOP", "SIGKILL"]) for (const { pid } of w.processes()) signal(pid, name);
  await w.quiet();
}

/** Launches, and returns the active row once its agent has signalled `working`. */
export async function atWork(w) {
  await w.tick("launch");
  await w.reached("working");
  return w.rows().at(-1);
}

export function sessionPid(w, row) {
  return pidOf(readText(runFiles(w.home, row.id).session));
}

export function outcomes(w) {
  return w.finals().map(({ outcome }) => outcome);
}

/** The columns of the outcome table, for an issue's last run. */
export function aftermath(w, issue = 1) {
  const row = w.finals().findLast((each) => each.issue === issue);
  const { labels, comments } = w.repo.get(issue);
  return {
    outcome: row.outcome,
    strikes: w.state().repos.web.strikes,
    labels,
    comments: comments.map(({ body }) => body),
    claimed: git(w.mirror, "for-each-ref", `refs/heads/${row.branch}`) !== "",
    pushed: w.tip(row.branch) !== "",
    worktree: existsSync(row.worktree),
  };
}

export function filesAt(repo, commit) {
  return git(repo, "ls-tree", "-r", "--name-only", commit).split("\n");
}

/** The names of all the files that the saved refs hold. */
export function savedFiles(w) {
  return [...new Set(w.savedRefs().flatMap((ref) => filesAt(w.mirror, ref)))].sort();
}

/** The lines of a file in `$SHARED`. */
export function sharedLines(w, name) {
  return (readText(`${w.shared}/${name}`) ?? "").split("\n").slice(0, -1);
}
