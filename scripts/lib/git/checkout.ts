/** Makes and removes a run's worktree. Nothing here runs git where an agent has been. */
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { removeFolder } from "../host/disk.ts";
import { MINUTE } from "../rules/time.ts";
import { AFK_AUTHOR, gitIn } from "./git.ts";
import type { Mirror } from "./mirror.ts";
import { submodulesAt } from "./submodules.ts";

export type Checkout = { worktree: string; branch: string; head: string; branches: Record<string, string> };

/** A large repo takes minutes to check out, and the run's budget still bounds it. */
const CHECKOUT_TIMEOUT = 30 * MINUTE;

/** The host's LFS filter would commit a pointer, and leave the file's content where no push or saving takes it along. */
const NO_LFS = '[filter "lfs"]\nclean =\nsmudge =\nprocess =\nrequired = false';

/** What stands beside a worktree. While `unfinished` exists it is being made or removed, and holds no work. */
export function placesOf(worktree: string) {
  const repo = `${worktree}.git`;
  return { repo, gitDir: join(repo, "worktrees/run"), aside: `${worktree}.aside`, unfinished: `${worktree}.tmp` };
}

function writeFiles(root: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), `${text}\n`);
  }
}

/** Written by hand, since `git init`, `git config` and `git worktree add` would take a dozen processes. */
function writeRepo(path: string, mirror: Mirror, head: string, config: string, files = {}): void {
  const format = head.length > 40 ? "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256" : "";
  mkdirSync(join(path, "refs"), { recursive: true });
  writeFiles(path, {
    HEAD: head,
    config: `[core]\n${format}\n[gc]\nauto = 0\n[maintenance]\nauto = false\n[commit]\ngpgsign = false\n${NO_LFS}\n${config}`,
    "objects/info/alternates": join(mirror.path, "objects"),
    ...files,
  });
}

/** The user's filters, such as LFS, would run outside the sandbox on the repo's say. */
async function populate(gitDir: string, folder: string): Promise<void> {
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  await gitIn(folder).run(["-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD"], {
    env,
    timeout: CHECKOUT_TIMEOUT,
  });
}

async function addSubmodules(mirror: Mirror, head: string, gitDir: string, folder: string): Promise<void> {
  if (!existsSync(join(folder, ".gitmodules"))) return;
  for (const { path, sha } of await submodulesAt(mirror, head)) {
    if (!(await mirror.tip(sha))) continue;
    const [repo, tree] = [join(gitDir, "modules", encodeURIComponent(path)), join(folder, path)];
    writeRepo(repo, mirror, sha, "");
    writeFiles(tree, { ".git": `gitdir: ${relative(tree, repo)}` });
    await populate(repo, tree);
    await addSubmodules(mirror, sha, repo, tree);
  }
}

/** The home folder is hidden from the agent, so its commits get the user's name from here. */
async function identityConfig(mirror: Mirror): Promise<string> {
  const { stdout } = await mirror.git.attempt(["config", "--get-regexp", String.raw`^user\.(name|email)$`]);
  const own = [...stdout.matchAll(/^user\.(\w+) (.+)$/gm)].map(([, key, value]) => `${key} = ${JSON.stringify(value)}`);
  return ["[user]", `name = ${AFK_AUTHOR.GIT_AUTHOR_NAME}`, `email = ${AFK_AUTHOR.GIT_AUTHOR_EMAIL}`, ...own].join(
    "\n",
  );
}

export async function createWorktree(mirror: Mirror, { worktree, branch, head, branches }: Checkout): Promise<void> {
  const { repo, gitDir, unfinished } = placesOf(worktree);
  await removeWorktree(worktree);
  mkdirSync(unfinished, { recursive: true });
  const [identity, tags] = await Promise.all([
    identityConfig(mirror),
    mirror.git.run(["for-each-ref", "--format=%(objectname) refs/tags/%(refname:strip=3)", "refs/remotes/origin-tags"]),
  ]);
  const remotes = Object.entries(branches).map(([name, sha]) => `${sha} refs/remotes/origin/${name}`);
  writeRepo(repo, mirror, head, `[core]\nbare = true\n[submodule]\nactive = .\n${identity}`, {
    "packed-refs": [`${head} refs/heads/${branch}`, ...remotes, tags].filter(Boolean).join("\n"),
    "info/exclude": "",
  });
  writeFiles(gitDir, { HEAD: `ref: refs/heads/${branch}`, commondir: "../..", gitdir: join(worktree, ".git") });
  writeFiles(unfinished, { ".git": `gitdir: ${gitDir}` });
  await populate(gitDir, unfinished);
  await addSubmodules(mirror, head, gitDir, unfinished);
  renameSync(unfinished, worktree);
}

/** Whatever it holds is lost: save it first. */
export async function removeWorktree(worktree: string): Promise<void> {
  const { repo, aside, unfinished } = placesOf(worktree);
  if (existsSync(worktree)) renameSync(worktree, unfinished);
  for (const path of [repo, aside, unfinished]) await removeFolder(path);
}
