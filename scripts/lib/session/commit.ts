/** Turns whatever an agent left into one commit on the run's branch, safe in the mirror. */
import { basename } from "node:path";
import { commitsIn, preserve, reword } from "../git/history.ts";
import { linksChanged, submodulesAt } from "../git/submodules.ts";
import { commitIds, type Status } from "../git/worktree.ts";
import { KINDS } from "../rules/run.ts";
import { closingRefs, disarmed, oneLine } from "../text/safe.ts";
import type { Red } from "./command.ts";
import type { Run } from "./run.ts";

export type Committed = {
  head: string;
  ignored: string[];
  /** The branch differs from where it started, and whether its new commits form a line. */
  worked: boolean;
  linear: boolean;
  /** Files were left uncommitted. */
  rescued: boolean;
  /** How the agent had left its branch, if it had. */
  astray: string | null;
  /** Why this commit must not be published, whatever the gate would say. */
  flaw: Red | null;
};

export async function saveWork(run: Run): Promise<string[]> {
  const known = [run.row.start_sha, run.head];
  return preserve(run.mirror, basename(run.row.worktree), await run.tree.gather(known), known);
}

function inModules(paths: string[]): Red {
  return { reason: "a repository inside this one was changed, and afk pushes only this one", output: paths.join("\n") };
}

/** Work that went on from the branch under another name is taken along. All else is saved and left behind. */
async function returnToBranch(run: Run, { branch }: Status): Promise<string> {
  const { tree, row } = run;
  await saveWork(run);
  if (tree.isRebasing()) {
    // `git am` keeps its state in the same place.
    for (const command of ["rebase", "am"]) await tree.git.attempt([command, "--quit"]);
    await tree.git.run(["checkout", "--quiet", "--force", row.branch, "--"]);
    return "it left a rebase half done";
  }
  const { code } = await tree.git.attempt(["merge-base", "--is-ancestor", `refs/heads/${row.branch}`, "HEAD"]);
  await tree.git.run(["checkout", "--quiet", ...(code === 1 ? ["--force", row.branch, "--"] : ["-B", row.branch])]);
  if (code === 1) await tree.clean();
  return branch ? "it switched to another branch" : "it detached HEAD";
}

async function rescue({ tree, row }: Run): Promise<void> {
  await tree.git.run(["add", "--all"]);
  const stdin = disarmed(`${oneLine(row.title, 72)}\n\nafk committed these files, which were left uncommitted.\n`);
  const message = tree.isMerging() ? ["--no-edit", "--cleanup=strip"] : ["--file=-"];
  await tree.git.run(["commit", "--quiet", "--no-verify", "--allow-empty", ...message], { stdin });
}

/** Links that a clone could not follow: to a commit that only this worktree has, or to no submodule at all. */
async function brokenLinks({ mirror }: Run, head: string, starts: string[]): Promise<string[]> {
  const [links = [], ...others] = await Promise.all(starts.map((start) => linksChanged(mirror.git, start, head)));
  const broken: string[] = [];
  for (const { path, sha } of links) {
    if (!others.every((other) => other.some((link) => link.path === path))) continue;
    const declared = (await submodulesAt(mirror, head)).some((module) => module.path === path);
    if (!declared || !(await mirror.tip(sha))) broken.push(path);
  }
  return broken;
}

/** What the changes hold that a fresh clone could not use. `starts` are the commits that they were made on. */
async function flawOf(run: Run, head: string, starts: string[]): Promise<Red | null> {
  const { mirror } = run;
  const kept = await Promise.all(starts.map((start) => mirror.contains(head, start)));
  const lost = starts.find((_, at) => !kept[at]);
  if (lost) return { reason: "the branch's history was rewritten", output: `The branch must contain commit ${lost}.` };

  const pattern = "^(<{7}|>{7}) |^Subproject commit ";
  const diffs = await Promise.all(
    starts.map((start) => mirror.git.run(["diff-tree", "-r", "-p", "-U0", `-G${pattern}`, start, head])),
  );
  const inAll = (found: RegExp): boolean => diffs.every((diff) => found.test(diff));
  const output = (diffs[0]?.match(/^\+(\+\+|<{7}) .*$/gm) ?? []).slice(0, 60).join("\n");
  if (inAll(/^\+<{7} /m) && inAll(/^\+>{7} /m)) return { reason: "conflict markers were committed", output };
  const broken = inAll(/^\+Subproject commit /m) ? await brokenLinks(run, head, starts) : [];
  return broken.length > 0 ? inModules(broken) : null;
}

/** `starts` are the commits that the branch must contain; its own work is what they lack. */
export async function commitWork(run: Run, starts: string[]): Promise<Committed> {
  const { tree, mirror, row } = run;
  let status = await tree.fullStatus();
  const astray = status.branch !== row.branch || tree.isRebasing() ? await returnToBranch(run, status) : null;
  if (astray) status = await tree.status();
  const { modules, dirty } = status;
  if (dirty || tree.isMerging()) {
    await rescue(run);
    status = await tree.status();
  }

  let { head } = status;
  const result = { ignored: status.ignored, rescued: dirty, astray };
  if (starts.length === 1 && head === starts[0]) return { ...result, head, worked: false, linear: true, flaw: null };
  await tree.exportCommits(commitIds(head), row.start_sha);
  const [commits, flaw, changed] = await Promise.all([
    commitsIn(mirror, { head, known: starts }),
    flawOf(run, head, starts),
    mirror.changedPaths(row.start_sha, head),
  ]);

  const closesOthers = (message: string): boolean => closingRefs(message).some((ref) => ref !== `#${row.issue}`);
  if (commits.some(({ message }) => closesOthers(message))) {
    head = await reword(mirror, commits, (message) => (closesOthers(message) ? disarmed(message) : message));
    await tree.git.run(["reset", "--quiet", "--soft", head]);
  }
  const { claims } = KINDS[row.kind];
  if (claims) await mirror.setRef(`refs/heads/${row.branch}`, head);
  const linear = commits.every(({ parents }) => parents.length === 1);
  // Commits that change nothing are no work on an issue. On a pull request they may be there to run CI again.
  const worked = !claims || modules.length > 0 || changed.length > 0;
  return { ...result, head, worked, linear, flaw: modules.length > 0 ? inModules(modules) : flaw };
}
