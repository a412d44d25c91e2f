import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { AFK_AUTHOR, gitIn } from "../../git/git.ts";
import { type Merged, type Mirror, openMirror, type Remote } from "../../git/mirror.ts";
import type { Home } from "../../host/home.ts";
import { Failure, Refusal } from "../../rules/errors.ts";
import type { Source } from "../../rules/settings.ts";
import type { ChangeRequest } from "./change-file.ts";
import { changesOf } from "./changes.ts";
import { remoteOf, sync } from "./sync.ts";

export type MergeMethod = "merge" | "squash" | "rebase";

/** Each try loses only to another push to the base. */
const TRIES = 5;

/** Replays the branch's commits with no worktree: each is merged into a stand-in for the tip that shares its parent. */
async function rebase({ git, merge, changedPaths }: Mirror, base: string, head: string): Promise<Merged> {
  const own = ["--reverse", "--topo-order", "--no-merges", "--cherry-pick", "--right-only", `${base}...${head}`];
  let tip = base;
  for (const line of (await git.run(["rev-list", "--parents", ...own])).split("\n").filter(Boolean)) {
    const [commit = "", parent = ""] = line.split(" ");
    if (parent === tip) {
      tip = commit;
      continue;
    }
    const standIn = await git.run(["commit-tree", `${tip}^{tree}`, "-p", parent, "-m", "Stand-in"], {
      env: AFK_AUTHOR,
    });
    const picked = await merge(standIn, commit, "Pick");
    if (!picked.sha) return picked;
    if ((await changedPaths(tip, picked.sha)).length === 0) continue;
    const shown = await git.run(["log", "-1", "--no-show-signature", "--format=%an%x00%ae%x00%aI%x00%B", commit]);
    const [GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE, stdin] = shown.split("\0");
    const env = { ...AFK_AUTHOR, GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE };
    tip = await git.run(["commit-tree", `${picked.sha}^{tree}`, "-p", tip], { stdin, env });
  }
  return { sha: tip };
}

async function combine(mirror: Mirror, change: ChangeRequest, base: string, method: MergeMethod): Promise<Merged> {
  const { number, title, branch, head } = change;
  const merged = await mirror.merge(base, head, `Merge change request ${number} from ${branch}\n\n${title}\n`);
  if (!merged.sha || method === "merge") return merged;
  if (method === "squash") {
    const options = { stdin: `${title}\n\nChange request ${number}, from ${branch}.\n`, env: AFK_AUTHOR };
    return { sha: await mirror.git.run(["commit-tree", `${merged.sha}^{tree}`, "-p", base], options) };
  }
  const rebased = await rebase(mirror, base, head);
  // A rebase leaves out merge commits, and with them any change that was made inside one.
  const lost = rebased.sha ? await mirror.changedPaths(merged.sha, rebased.sha) : [];
  return lost.length > 0 ? { conflicts: lost } : rebased;
}

/** The folder on this machine in which the remote has this branch checked out. */
async function checkoutOf({ url }: Remote, branch: string): Promise<string | undefined> {
  const path = url.startsWith("file://") ? fileURLToPath(url) : url;
  if (!path.startsWith("/") || !existsSync(path)) return undefined;
  const worktrees = (await gitIn(path).run(["worktree", "list", "--porcelain", "-z"])).split("\0\0");
  const holder = worktrees.map((entry) => entry.split("\0")).find((all) => all.includes(`branch refs/heads/${branch}`));
  return holder?.[0]?.replace("worktree ", "");
}

/** Moves the remote's branch from `lease` to `sha`. False when it has moved meanwhile. */
async function advance(mirror: Mirror, remote: Remote, branch: string, sha: string, lease: string): Promise<boolean> {
  const checkout = await checkoutOf(remote, branch);
  if (!checkout) return mirror.push(remote, branch, sha, lease);

  // git refuses a push to a branch that is checked out, so do what its owner would: pull.
  const git = gitIn(checkout);
  await git.run([
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    mirror.path,
    sha,
  ]);
  if ((await git.run(["rev-parse", "HEAD"])) !== lease) return false;
  const flags = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
  const { code, stderr } = await git.attempt(["merge", ...flags, sha]);
  if (code === 0) return true;
  const said = stderr.replace(/^(error|fatal): |^(Please|Aborting|hint:).*\n?/gm, "").trim();
  throw new Refusal(
    `${branch} is checked out in ${checkout} and cannot move without loss. ${said}\nNext: commit, stash or move that work, and merge again`,
  );
}

/** Merges a change request into its base on the remote. `already` says that it had been merged before. */
export async function mergeChange(
  home: Home,
  source: Source,
  number: number,
  method: MergeMethod,
): Promise<{ change: ChangeRequest; already: boolean }> {
  const files = changesOf(home, source);
  const [mirror, remote] = [openMirror(home, source.name), remoteOf(source)];
  const name = `${source.name} change request ${number}`;
  for (let tries = 0; tries < TRIES; tries++) {
    const { heads } = await sync(home, source);
    const filed = files.view(number);
    if (filed.state === "merged") return { change: filed, already: true };
    if (filed.state === "closed") throw new Refusal(`${name} is closed. Next: afk cr list ${source.name} --all`);

    const [head, base] = [heads.tips.get(filed.branch), heads.tips.get(filed.base)];
    if (!head || !base) {
      throw new Refusal(
        `${name} needs the branch ${head ? filed.base : filed.branch}, which is gone. Next: edit ${filed.url}`,
      );
    }
    const change = { ...filed, head };
    await mirror.obtain(remote, [head, base]);
    const { sha, conflicts } = await combine(mirror, change, base, method);
    if (conflicts) {
      const next = `afk cr comment ${source.name} ${number} --body "/afk resolve the conflict with ${change.base}"`;
      throw new Refusal(`${name} conflicts with ${change.base} in ${conflicts.join(", ")}. Next: ${next}`);
    }
    await files.set(number, { merging: sha });
    if (!(await advance(mirror, remote, change.base, sha, base))) continue;
    await files.settleMerged({ ...change, mergeCommit: sha }, heads.defaultBranch);
    return { change: files.view(number), already: false };
  }
  throw new Failure(`the base of ${name} kept moving. Next: afk cr merge ${source.name} ${number}`);
}
