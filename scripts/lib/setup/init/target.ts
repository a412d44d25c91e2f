/** What the argument of `afk init` names. */
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { BadValue, path as readPath, type Typed } from "../../config/readers.ts";
import { apiUrl, githubRepo, gitRemote } from "../../config/remotes.ts";
import { type Git, gitIn } from "../../git/git.ts";
import { UsageError } from "../../rules/errors.ts";

/** Settings as they would be typed. A dot in a key is nesting. */
export type Values = Record<string, Typed>;

export type Target = {
  name: string;
  values: Values & { github?: string; git?: string; api_url?: string; seed_from?: string };
};

/** Any other host gets the token only when `--api-url` says so. An ssh alias such as `github.com-work` is github.com. */
const ON_GITHUB =
  /^(?:[a-z+]+:\/\/)?(?:[^@/]+@)?((?:www\.|ssh\.)?github\.com|[\w-]+\.ghe\.com)(?:-[\w-]+)?(?::\d+)?[:/](.+)$/i;
const SLUG = /^\w[\w-]*\/[\w.-]+\/?$/;

function named(place: string, values: Target["values"]): Target {
  const name = basename(place.replace(/\/?\.git\/?$/, "").replace(/^.*:/, ""))
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w.-]+|\.{2,}|\.(?=lock$)/g, "-")
    .slice(0, 64)
    .replace(/^[\W_]+|[.-]+$/g, "");
  return { name: name || "repo", values };
}

/** People know their server by its web address, under which its API is at `/api/v3`. */
function apiAt(address: string): string {
  const api = apiUrl(address, "/");
  return /^https:\/\/(?!api\.)[^/]+$/.test(api) ? (githubRepo(`${api}/owner/repo`, "/").api ?? "") : api;
}

function onGitHub(address: string, api: string | undefined): Target | null {
  const [, host, rest] = ON_GITHUB.exec(address) ?? [];
  if (!host && !api && !SLUG.test(address)) return null;
  const repo = githubRepo(host ? `https://${host}/${rest}` : address.replace(/\/\/[^@/]+@/, "//"), "/");
  const api_url = api ? apiAt(api) : repo.api;
  return named(repo.slug, { github: repo.slug, ...(api_url && { api_url }) });
}

async function answer(git: Git, ...args: string[]): Promise<string> {
  const { code, stdout } = await git.attempt(args);
  return code === 0 ? stdout.replace(/\n$/, "") : "";
}

/** An ordinary clone gives whatever is checked out as its default branch, and that changes from day to day. */
async function mainBranchOf(git: Git): Promise<string> {
  const branches = (await git.run(["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"])).split("\n");
  const upstream = await answer(git, "symbolic-ref", "--short", "refs/remotes/origin/HEAD");
  const current = await answer(git, "symbolic-ref", "--short", "HEAD");
  const choices = [upstream.replace("origin/", ""), "main", "master", "trunk", current];
  return choices.find((name) => name && branches.includes(name)) ?? (branches[0] || current);
}

async function inFolder(folder: string, api: string | undefined): Promise<Target | null> {
  const git = gitIn(folder);
  const { code, stdout, stderr } = await git.attempt(["rev-parse", "--absolute-git-dir"]);
  if (code !== 0 && /not a git repository/.test(stderr)) return null;
  if (code !== 0) throw new UsageError(`git cannot read ${folder}: ${stderr.trim()}`);
  const top = await answer(git, "rev-parse", "--show-toplevel");
  const origin = top && (await answer(git, "remote", "get-url", "origin"));
  const github = origin.includes(":") ? onGitHub(origin, api) : null;
  if (github) return { ...github, values: { ...github.values, seed_from: top } };
  if (api) throw new UsageError(`${folder} has no origin on a server. Next: afk init <owner/repo> --api-url ${api}`);
  const bare = stdout.replace(/\n$/, "");
  return top
    ? named(top, { git: top, base_branch: await mainBranchOf(git), seed_from: top })
    : named(bare, { git: bare });
}

async function find(given: string, api: string | undefined): Promise<Target> {
  const folder = readPath(given, process.cwd());
  const target =
    (existsSync(folder) && (await inFolder(folder, api))) || (!/^[./~]/.test(given) && onGitHub(given, api));
  if (target) return target;
  const git = gitRemote(given, process.cwd());
  if (!git.startsWith("/")) return named(git, { git });
  const what = existsSync(folder) ? "is not a git repository" : "does not exist";
  throw new UsageError(`${folder} ${what}. Next: afk init with owner/repo, a git URL or a checkout`);
}

export function findTarget(given: string, api?: string): Promise<Target> {
  return find(given.trim(), api).catch((error) => {
    // The address is not repeated, since it may hold a credential.
    throw error instanceof BadValue ? new UsageError(`the address ${error.message}`) : error;
  });
}
