/** Turns whatever an agent left into one commit on the run's branch, safe in the mirror. */
import { basename } from "node:path";
import { commitsIn, preserve, reword } from "../git/history.ts";
import { commitIds, type Status } from "../git/worktree.ts";
import { KINDS } from "../rules/run.ts";
import { closingRefs, disarmed, oneLine } from "../text/safe.ts";
import type { Red } from "./command.ts";
import type { Run } from "./run.ts";

export type Committed = {
  head: string;
  ignored: string[];
  /** The branch has moved from where it started, and whether its new commits form a line. */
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
  const known = [run.head, run.row.start_sha];
  return preserve(run.mirror, basename(run.row.worktree), await run.tree.gather(known), known);
}

/** Work that went on from the branch under another name is taken along. All else is saved and left behind. */
async function returnToBranch(run: Run, { branch }: Status): Promise<string> {
  const { tree, row } = run;
  await saveWork(run);
  if (tree.isRebasing()) {
    await tree.git.run(["rebase", "--abort"]);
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

/** What the changes hold that a fresh clone could not use. `starts` are the commits that they were made on. */
async function flawOf({ mirror }: Run, head: string, starts: string[]): Promise<Red | null> {
  const kept = await Promise.all(starts.map((start) => mirror.contains(head, start)));
  const lost = starts.find((_, at) => !kept[at]);
  if (lost) return { reason: "the branch's history was rewritten", output: `The branch must contain commit ${lost}.` };

  const pattern = "^(<{7}|>{7}) |^Subproject commit ";
  const diffs = await Promise.all(
    starts.map((start) => mirror.git.run(["diff-tree", "-r", "-p", "-U0", `-G${pattern}`, start, head])),
  );
  const inAll = (found: RegExp): boolean => diffs.every((diff) => found.test(diff));
  const output =
    (diffs[0] ?? "")
      .match(/^(\+\+\+ |\+<{7} |\+Subproject ).*$/gm)
      ?.slice(0, 60)
      .join("\n") ?? "";
  if (inAll(/^\+<{7} /m) && inAll(/^\+>{7} /m)) return { reason: "conflict markers were committed", output };
  for (const [, sha] of (diffs[0] ?? "").matchAll(/^\+Subproject commit (\w+)$/gm)) {
    if (!(await mirror.tip(sha as string)) && inAll(new RegExp(String.raw`^\+Subproject commit ${sha}`, "m"))) {
      return { reason: "the commit refers to another repository's commit that afk does not have", output };
    }
  }
  return null;
}

/** `starts` are the commits that the branch must contain; its own work is what they lack. */
export async function commitWork(run: Run, starts: string[]): Promise<Committed> {
  const { tree, mirror, row } = run;
  await tree.unflag();
  let status = await tree.status();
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
  const [commits, flaw] = await Promise.all([commitsIn(mirror, { head, known: starts }), flawOf(run, head, starts)]);

  const closesOthers = (message: string): boolean => closingRefs(message).some((ref) => ref !== `#${row.issue}`);
  if (commits.some(({ message }) => closesOthers(message))) {
    head = await reword(mirror, commits, (message) => (closesOthers(message) ? disarmed(message) : message));
    await tree.git.run(["reset", "--quiet", "--soft", head]);
  }
  if (KINDS[row.kind].claims) await mirror.setRef(`refs/heads/${row.branch}`, head);
  const inModule = { reason: "a submodule was changed, and afk pushes only this repo", output: modules.join("\n") };
  const linear = commits.every(({ parents }) => parents.length === 1);
  return { ...result, head, worked: true, linear, flaw: modules.length > 0 ? inModule : flaw };
}
