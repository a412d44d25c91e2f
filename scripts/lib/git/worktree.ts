/** Git in a worktree that an agent has touched. Its settings can run any code, so every command is sandboxed. */
import { closeSync, existsSync, mkdirSync, openSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type ExecResult, exec } from "../host/exec.ts";
import type { Sandbox } from "../host/sandbox.ts";
import { Failure } from "../rules/errors.ts";
import { placesOf } from "./checkout.ts";
import { GIT_ENV, type Git, type GitOptions, gitThrough } from "./git.ts";
import type { Mirror } from "./mirror.ts";
import { linksChanged } from "./submodules.ts";

export type Status = {
  head: string;
  /** Null when HEAD is detached. */
  branch: string | null;
  dirty: boolean;
  untracked: string[];
  ignored: string[];
  /** Submodules with changes inside. */
  modules: string[];
};

export type Worktree = ReturnType<typeof openWorktree>;

const OVERRIDES = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.sparseCheckout=false",
  "commit.gpgsign=false",
].flatMap((setting) => ["-c", setting]);

export function commitIds(text: string): string[] {
  return text.match(/^[0-9a-f]{40,64}$/gm) ?? [];
}

function parseStatus(text: string): Status {
  const entries = text.split("\0").filter(Boolean);
  const after = (prefix: string): string[] =>
    entries.filter((entry) => entry.startsWith(prefix)).map((entry) => entry.slice(prefix.length));
  const [branch = null] = after("# branch.head ").filter((name) => name !== "(detached)");
  return {
    head: commitIds(after("# branch.oid ").join("\n"))[0] ?? "",
    branch,
    dirty: entries.some((entry) => !/^[#!]/.test(entry)),
    untracked: after("? "),
    ignored: after("! "),
    modules: after("1 ").flatMap((entry) => /^.. S(?!\.\.\.|C\.\.)(?:\S+ ){6}(.*)$/s.exec(entry)?.[1] ?? []),
  };
}

export function openWorktree(path: string, sandbox: Sandbox, mirror: Mirror) {
  const { repo, gitDir } = placesOf(path);

  function inside(argv: string[], options: GitOptions = {}): Promise<ExecResult> {
    const pinned = { GIT_DIR: gitDir, GIT_WORK_TREE: path, GIT_CONFIG_GLOBAL: "/dev/null", GIT_EDITOR: "true" };
    const command = sandbox.wrap(argv, { env: { ...GIT_ENV, ...pinned, ...(options.env as object) } });
    return exec(command.argv, { ...options, ...command });
  }

  const git: Git = gitThrough(path, async (args, options) => {
    const result = await inside(["git", ...OVERRIDES, ...args], options);
    if (result.code === 0 || !result.stderr.includes(".lock")) return result;
    // Nothing else runs here now, so the lock is a killed git's.
    await inside(["find", repo, "-name", "*.lock", "-delete"]);
    return inside(["git", ...OVERRIDES, ...args], options);
  });

  async function status(): Promise<Status> {
    const shown = ["--branch", "--no-renames", "--ignored=matching", "--untracked-files=normal"];
    return parseStatus(await git.run(["status", "--porcelain=v2", "-z", "--ignore-submodules=none", ...shown]));
  }

  /** Git overlooks changes to files that are flagged as unchanged or skipped, so such flags are taken off. */
  async function fullStatus(): Promise<Status> {
    const [seen, files] = await Promise.all([status(), git.run(["ls-files", "-v", "-z"])]);
    const stdin = [...files.matchAll(/(?:^|\0)[a-zS] ([^\0]+)/g)].map(([, name]) => `${name}\0`).join("");
    if (!stdin) return seen;
    for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) {
      await git.run(["update-index", flag, "-z", "--stdin"], { stdin });
    }
    // A file that a sparse checkout left out was not deleted. This restores the missing ones and overwrites none.
    await git.attempt(["checkout-index", "--quiet", "-z", "--stdin"], { stdin });
    return status();
  }

  /** The commits of every branch and every stash. */
  async function refTips(): Promise<string> {
    const refs = await git.run(["for-each-ref", "--format=%(objectname)%0a%(refname)", "refs/heads", "refs/stash"]);
    if (!/^refs\/stash$/m.test(refs)) return refs;
    return `${refs}\n${await git.run(["log", "--walk-reflogs", "--format=%H", "refs/stash", "--"])}`;
  }

  /** Copies commits to the mirror as a pack, which is data: the mirror checks it and runs nothing of theirs. */
  async function exportCommits(tips: string[], known: string): Promise<void> {
    const pack = join(mirror.path, `incoming-${process.pid}-${tips[0]}`);
    const into = openSync(pack, "w");
    try {
      const stdin = `${[...tips, `^${known}`].join("\n")}\n`;
      await git.run(["pack-objects", "--quiet", "--revs", "--local", "--stdout"], { stdin, into });
      await mirror.git.run(["index-pack", "--strict", "--stdin"], { stdin: Bun.file(pack) });
    } finally {
      closeSync(into);
      rmSync(pack);
    }
  }

  /** A commit of all the files as they are, which leaves the index and the branch alone. */
  async function snapshot({ head }: Status): Promise<string> {
    const env = { GIT_INDEX_FILE: join(gitDir, "snapshot-index") };
    await git.run(["read-tree", head || "--empty"], { env });
    await git.run(["add", "--all"], { env });
    const tree = await git.run(["write-tree"], { env });
    return git.run(["commit-tree", tree, ...(head ? ["-p", head] : []), "-m", "Save uncommitted files"]);
  }

  /** A repository inside this one, of which a saved commit would hold only an id. */
  async function nestedIn(tips: string[], start: string): Promise<string | undefined> {
    for (const tip of tips) {
      for (const { path: name, sha, isNew } of await linksChanged(git, start, tip)) {
        if (existsSync(join(path, name, ".git")) && (isNew || !(await mirror.tip(sha)))) return name;
      }
    }
  }

  async function gatherFrom(known: string[], withFiles: boolean): Promise<string[]> {
    const [now, refs] = await Promise.all([withFiles ? fullStatus() : status(), refTips()]);
    const files = withFiles && now.dirty ? await snapshot(now) : "";
    const tips = [...new Set(commitIds([files, now.head, refs].join("\n")))];
    const fresh = tips.filter((tip) => !known.includes(tip));
    const start = known[0] as string;
    const nested = now.modules[0] ?? (await nestedIn(fresh, start));
    if (nested) throw new Failure(`${join(path, nested)} is a repository of its own, so afk cannot save its files`);
    if (fresh.length > 0) await exportCommits(fresh, start);
    return fresh;
  }

  /** Brings every branch, stash and uncommitted file to the mirror, and returns their commits. */
  function gather(known: string[]): Promise<string[]> {
    return existsSync(path) ? gatherFrom(known, true) : inEmptyFolder(() => gatherFrom(known, false));
  }

  /** Someone may have deleted the files, while the private repository still has commits. */
  function inEmptyFolder<T>(work: () => Promise<T>): Promise<T> {
    mkdirSync(path);
    return work().finally(() => rmdirSync(path));
  }

  return {
    path,
    git,
    status,
    fullStatus,
    exportCommits,
    gather,
    inEmptyFolder,

    isRebasing: (): boolean => ["rebase-merge", "rebase-apply"].some((name) => existsSync(join(gitDir, name))),
    isMerging: (): boolean => existsSync(join(gitDir, "MERGE_HEAD")),

    /** Appends to a file of the private repository, from inside: the path may have become a symlink. */
    async append(name: string, lines: string[]): Promise<void> {
      const stdin = lines.map((line) => `${line}\n`).join("");
      const { code, stderr } = await inside(["sh", "-c", 'cat >> "$0"', join(repo, name)], { stdin });
      if (code !== 0) throw new Failure(`cannot write ${join(repo, name)}: ${stderr.trim()}`);
    },

    /** Drops what a setup or a gate left outside the ignored files. */
    async clean(): Promise<void> {
      await git.run(["reset", "--quiet", "--hard"]);
      await git.run(["clean", "--quiet", "-ffd"]);
    },
  };
}
