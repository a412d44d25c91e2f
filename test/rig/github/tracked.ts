import { afterEach, setSystemTime } from "bun:test";
import { homeAt } from "../../../scripts/lib/host/home.ts";
import { githubTracker } from "../../../scripts/lib/tracker/github/index.ts";
import { git, scratch } from "../scratch.ts";
import { startGitHub } from "./index.ts";

export const LABELS = { ready: "ready-for-agent", review: "in-review", human: "ready-for-human" };

export const numbers = (items) => items.map(({ number }) => number);

/** What a promise rejects with. One that resolves fails the test. */
export const failureOf = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`expected a failure, got ${Bun.inspect(value)}`)),
    (error) => error,
  );

/** For the tracker's own tests. Returns a function that gives one test its GitHub, repo and home. */
export function trackedRepos() {
  const started = [];
  afterEach(() => {
    setSystemTime();
    for (const github of started.splice(0)) github.stop();
  });
  return (settings = {}) => {
    const github = startGitHub({ checkReplies: true });
    started.push(github);
    process.env.RIG_TOKEN = github.token;
    const repo = github.addRepo("acme/widgets");
    const home = homeAt(scratch());
    const where = { name: "widgets", github: "acme/widgets", git: null, api_url: github.url, token_env: "RIG_TOKEN" };
    const source = { ...where, trusted: [], labels: LABELS, ...settings };
    return {
      github,
      repo,
      home,
      source,
      /** A new tracker each time, as each tick has. */
      tracker: (change = {}) => githubTracker(home, { ...source, ...change }),
      /** The number of counted requests that `work` makes. */
      async cost(work) {
        const before = github.counted.length;
        await work();
        return github.counted.length - before;
      },
      /** A branch with one empty commit, made more quickly than by a clone. */
      branch(name) {
        const sha = git(repo.bare, "commit-tree", "main^{tree}", "-p", "main", "-m", name);
        git(repo.bare, "update-ref", `refs/heads/${name}`, sha);
        return name;
      },
    };
  };
}
