import { exec } from "../../scripts/lib/host/exec.ts";
import { homeAt } from "../../scripts/lib/host/home.ts";
import { githubTracker } from "../../scripts/lib/tracker/github/index.ts";
import { git, scratch, writeFiles } from "../rig/scratch.ts";

const { AFK_LIVE_REPO: repo, AFK_LIVE_TOKEN: token, AFK_LIVE_API: api = "https://api.github.com" } = process.env;

export const isWanted = Boolean(repo && token);

/** GitHub asks for a second between writes, and its lists lag. */
const PAUSE = new URL(api).hostname === "127.0.0.1" ? 0 : 1500;
const TRIES = 120;

/** Repeats a check until it stops throwing. */
export async function eventually(check) {
  for (let left = TRIES; ; left--) {
    try {
      return await check();
    } catch (error) {
      if (left === 0) throw error;
      await Bun.sleep(PAUSE);
    }
  }
}

/** All that one run makes has `id` in its name, and its labels are its own, so no afk on the repo picks it up. */
export async function scratchRepo() {
  const id = `afk-live-${Date.now().toString(36)}`;
  const labels = { ready: `${id}-ready`, review: `${id}-review`, human: `${id}-human` };
  const source = { name: "live", github: repo, api_url: api, token_env: "AFK_LIVE_TOKEN", trusted: [], labels };
  const home = homeAt(scratch());
  const tracker = () => githubTracker(home, source);
  const [remote, about, clone] = [await tracker().remote(), await tracker().about(), scratch()];
  const made = { issues: [], branches: [] };

  async function remoteGit(...args) {
    const { code, stderr } = await exec(["git", ...args], { cwd: clone, env: { ...process.env, ...remote.env } });
    if (code !== 0) throw new Error(stderr);
  }

  /** Goes around the tracker, so that a fault in it cannot hide itself. */
  async function rest(method, path, body, headers = {}) {
    if (method !== "GET") await Bun.sleep(PAUSE);
    const response = await fetch(`${api}/repos/${repo}${path}`, {
      method,
      body: body && JSON.stringify(body),
      headers: { ...headers, authorization: `Bearer ${token}`, "x-github-api-version": "2022-11-28" },
      redirect: "manual",
    });
    return { status: response.status, headers: response.headers, body: await response.json().catch(() => null) };
  }

  await remoteGit("clone", "-q", remote.url, ".");
  return {
    ...{ id, home, source, about, tracker, rest },
    owner: repo.split("/")[0],

    async issue() {
      await Bun.sleep(PAUSE);
      const number = await tracker().createIssue(id, "First", { key: `${id}-${made.issues.length}`, again: false });
      made.issues.push(number);
      return number;
    },

    /** Pushes a new branch: with one commit, or with none if `files` is null. */
    async branch(name, from = about.defaultBranch, files = { [`${id}/${name}`]: name }) {
      const branch = `${id}/${name}`;
      git(clone, "checkout", "-q", "-b", branch, `origin/${from}`);
      if (files) {
        writeFiles(clone, files);
        git(clone, "add", "-A");
        git(clone, "commit", "-qm", name);
      }
      await remoteGit("push", "-q", "origin", branch);
      made.branches.push(branch);
      return branch;
    },

    async pull(head, more = {}) {
      await Bun.sleep(PAUSE);
      return tracker().openPull({ head, base: about.defaultBranch, title: id, body: "", draft: false, ...more });
    },

    /** Deleting the branches closes their pull requests. */
    async cleanUp() {
      for (const number of made.issues) await rest("PATCH", `/issues/${number}`, { state: "closed" });
      if (made.branches.length > 0) await remoteGit("push", "-q", "--delete", "origin", ...made.branches);
    },
  };
}
