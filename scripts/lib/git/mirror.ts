import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../host/home.ts";
import { withLock } from "../host/lock.ts";
import { Failure, messageOf, Rejected } from "../rules/errors.ts";
import { MINUTE } from "../rules/time.ts";
import { AFK_AUTHOR, type Git, type GitOptions, gitIn } from "./git.ts";

/** How to reach a repo with git. A credential travels in `env` only. */
export type Remote = { url: string; env: Record<string, string> };

export type RemoteHeads = { defaultBranch: string | null; tips: Map<string, string> };

/** A merge commit, or the paths that stood in its way. */
export type Merged = { sha: string; conflicts?: undefined } | { sha?: undefined; conflicts: string[] };

/** The first fetch of a large repo is slow, yet it must end inside a tick's own limit. */
const TRANSFER_TIMEOUT = 8 * MINUTE;

/** Worktrees borrow the mirror's objects, so it never drops one, and packs only when the janitor says so. */
const SETTINGS = ["gc.auto=0", "gc.pruneExpire=never", "maintenance.auto=false"];

/** A server's own trouble is reported like a refusal, but the next try may pass. */
const PASSING =
  /internal server error|timed? ?out|temporar|try again|failed to (lock|update ref|write)|cannot lock|unpacker error|no space/i;

/** Git's own limit on silence frees a tick sooner than ours, and still holds once that tick has been killed. */
function envFor(remote: Remote): Remote["env"] {
  return { GIT_HTTP_LOW_SPEED_LIMIT: "1", GIT_HTTP_LOW_SPEED_TIME: "120", ...remote.env };
}

export type Mirror = ReturnType<typeof openMirror>;

export async function remoteHeads(remote: Remote): Promise<RemoteHeads> {
  const args = ["ls-remote", "--symref", "--", remote.url, "HEAD", "refs/heads/*"];
  const { code, stdout: listing, stderr } = await gitIn("/").attempt(args, { env: envFor(remote) });
  if (code !== 0)
    throw new Failure(`cannot read the remote: ${stderr.trim().slice(-1000)}. Next: try again later, or afk doctor`);
  const tips = [...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)].map(
    ([, sha, name]) => [name, sha] as [string, string],
  );
  return { defaultBranch: listing.match(/^ref: refs\/heads\/(.+)\tHEAD$/m)?.[1] ?? null, tips: new Map(tips) };
}

/**
 * The bare repository that holds a repo's claims and saved work. Git with a credential runs nowhere else.
 * With `scratch`, new objects go to that folder, so that trial merges leave no trace.
 */
export function openMirror(home: Home, name: string, scratch?: string) {
  const path = home.mirror(name);
  const git: Git = gitIn(
    path,
    scratch ? { GIT_OBJECT_DIRECTORY: scratch, GIT_ALTERNATE_OBJECT_DIRECTORIES: join(path, "objects") } : {},
  );

  async function create(): Promise<void> {
    const draft = `${path}.new`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    await gitIn(draft).run(["init", "--quiet", "--bare", "--template="]);
    for (const setting of SETTINGS) await gitIn(draft).run(["config", ...setting.split("=")]);
    renameSync(draft, path);
  }

  /** Runs a command that changes refs. Under the mirror's lock, a `*.lock` file can only be a killed git's. */
  function change(args: string[], options?: GitOptions): Promise<string> {
    return withLock(home, `mirror.${name}`, async () => {
      if (!existsSync(path)) await create();
      return git.run(args, options).catch((error) => {
        if (!messageOf(error).includes(".lock")) throw error;
        for (const stale of new Bun.Glob("{*,refs/**/*}.lock").scanSync(path)) rmSync(join(path, stale));
        return git.run(args, options);
      });
    });
  }

  /** The commit that a ref or an id names, or null when the mirror has none. */
  async function tip(revision: string): Promise<string | null> {
    if (!existsSync(path)) return null;
    const { code, stdout, stderr } = await git.attempt([
      "rev-parse",
      "--quiet",
      "--verify",
      "--end-of-options",
      `${revision}^{commit}`,
    ]);
    if (code > 1) throw new Failure(`cannot read the mirror ${path}: ${stderr.trim()}`);
    return code === 0 ? stdout.trim() : null;
  }

  /** Brings the remote's branches to `refs/remotes/<as>/`, and its tags to `refs/remotes/<as>-tags/`. */
  async function fetch(remote: Remote, as = "origin"): Promise<void> {
    const specs = [`+refs/heads/*:refs/remotes/${as}/*`, `+refs/tags/*:refs/remotes/${as}-tags/*`];
    const flags = ["--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
    await change(["fetch", ...flags, "--", remote.url, ...specs], { env: envFor(remote), timeout: TRANSFER_TIMEOUT });
  }

  async function contains(descendant: string, ancestor: string): Promise<boolean> {
    const { code, stderr } = await git.attempt(["merge-base", "--is-ancestor", ancestor, descendant]);
    if (code > 1) throw new Failure(`cannot compare ${ancestor} with ${descendant} in ${path}: ${stderr.trim()}`);
    return code === 0;
  }

  /** Merges two commits with no worktree, so none of the repo's code runs. */
  async function merge(ours: string, theirs: string, message: string): Promise<Merged> {
    const { code, stdout, stderr } = await git.attempt([
      "merge-tree",
      "--write-tree",
      "--name-only",
      "--no-messages",
      "-z",
      ours,
      theirs,
    ]);
    const [tree, ...conflicts] = stdout.split("\0").filter(Boolean);
    if (code > 1 || !tree) throw new Failure(`cannot merge in ${path} (git 2.38 or later is needed): ${stderr.trim()}`);
    if (code === 1) return { conflicts };
    return { sha: await git.run(["commit-tree", tree, "-p", ours, "-p", theirs], { stdin: message, env: AFK_AUTHOR }) };
  }

  return {
    path,
    git,
    change,
    tip,
    fetch,
    contains,
    merge,

    /** Fetches only when one of these commits is missing. */
    async obtain(remote: Remote, commits: string[]): Promise<void> {
      if ((await Promise.all(commits.map(tip))).includes(null)) await fetch(remote);
    },

    async branches(): Promise<string[]> {
      if (!existsSync(path)) return [];
      return (await git.run(["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"])).split("\n").filter(Boolean);
    },

    /** Null deletes the ref. */
    async setRef(ref: string, sha: string | null): Promise<void> {
      await change(sha ? ["update-ref", ref, sha] : ["update-ref", "-d", ref]);
    },

    /** The commits among these that no other contains, in the order given. */
    async independent(commits: string[]): Promise<string[]> {
      if (commits.length < 2) return commits;
      const kept = await git.run(["merge-base", "--independent", ...commits]);
      return [...new Set(commits)].filter((sha) => kept.includes(sha));
    },

    /** The paths that differ between two commits; `filter` is git's `--diff-filter`. */
    async changedPaths(from: string, to: string, filter = "ACDMT"): Promise<string[]> {
      const names = await git.run(["diff-tree", "-r", "--name-only", "-z", `--diff-filter=${filter}`, from, to]);
      return names.split("\0").filter(Boolean);
    },

    /**
     * Moves the remote's branch to `sha` (null deletes it), but only from `lease` (null: it must not exist). False when
     * the branch is somewhere else. Throws `Rejected` on a definite no.
     */
    async push(remote: Remote, branch: string, sha: string | null, lease: string | null): Promise<boolean> {
      const ref = `refs/heads/${branch}`;
      const flags = [
        "--porcelain",
        "--no-follow-tags",
        "--recurse-submodules=no",
        `--force-with-lease=${ref}:${lease ?? ""}`,
      ];
      const { code, stdout, stderr } = await git.attempt(["push", ...flags, "--", remote.url, `${sha ?? ""}:${ref}`], {
        env: envFor(remote),
        timeout: TRANSFER_TIMEOUT,
      });
      if (code === 0) return true;
      const refusal = stdout.match(/^!\t.*\t(.*)$/m)?.[1];
      if (refusal?.includes("stale info")) return false;
      const said = `${refusal ?? ""}\n${stderr.replace(/^(error: failed to push|hint:).*$/gm, "")}`
        .trim()
        .slice(0, 1000);
      const definite = refusal?.includes("rejected")
        ? !PASSING.test(said)
        : /Permission to .* denied|access to repository not granted/.test(said);
      throw new (definite ? Rejected : Failure)(`the push of ${branch} to ${remote.url} failed: ${said}`);
    },
  };
}
