import type { Remote } from "../git/mirror.ts";
import type { Home } from "../host/home.ts";
import type { Issue, PullRequest, Ref, RefState, Thread, WatchedPull } from "../rules/issue.ts";
import type { Source } from "../rules/settings.ts";

export type { Remote };

/**
 * How a list may be answered. `live` asks now, in the fewest requests, and stores nothing. `polled` first asks, at no
 * cost to the rate limit, whether anything changed. A number accepts a stored answer up to that many milliseconds old.
 */
export type Freshness = "live" | "polled" | number;

/** A write that must happen once. `key` goes into a hidden marker; `again` says that an earlier try may have landed. */
export type Once = { key: string; again: boolean };

export type NewPull = { head: string; base: string; title: string; body: string; draft: boolean };

/**
 * Issues and pull requests, on GitHub or in Markdown files. A method answers in full or throws: `Rejected` for a
 * definite no, `RateLimited` while it must not ask, anything else when the result is unknown.
 */
export type Tracker = {
  remote(): Promise<Remote>;
  /** `defaultBranch` is null where only git knows it. */
  about(): Promise<{ defaultBranch: string | null; public: boolean }>;
  /** The secrets that this tracker holds, to be kept out of all that is posted or pushed. */
  secrets(): Promise<string[]>;

  /** Open issues with the ready label. The list may lag, so it only nominates. */
  readyIssues(freshness: Freshness): Promise<Issue[]>;
  /** Read now, by number. Null when there is no such issue. */
  issue(number: number): Promise<Issue | null>;
  /** A ref that cannot be read is left out. */
  states(refs: Ref[], freshness: Freshness): Promise<Map<Ref, RefState>>;
  /** Leaves the issue with this one of the three labels, creating it when missing. Other labels stay. */
  setLabel(issue: number, label: "review" | "human" | "ready"): Promise<void>;
  comment(issue: number, body: string, once: Once): Promise<void>;
  closeIssue(issue: number): Promise<void>;
  /** Files an issue with the ready label. */
  createIssue(title: string, body: string, once: Once): Promise<number>;

  /** Pull requests in any state from this repo's own branch, never a fork's; newest first. */
  pullsFrom(branch: string): Promise<PullRequest[]>;
  /** The numbers of the open pull requests that target this branch, whoever opened them. */
  pullsInto(branch: string): Promise<number[]>;
  /** Returns the open one if there already is one, and a ready one where the repo allows no drafts. */
  openPull(pull: NewPull): Promise<PullRequest>;
  /** One batch. A pull request that cannot be read is left out. */
  watch(numbers: number[], freshness: Freshness): Promise<WatchedPull[]>;
  retarget(pull: number, base: string): Promise<void>;
  commentOnPull(pull: number, body: string, once: Once): Promise<void>;
  threads(pull: number): Promise<Thread[]>;
  /** The end of each failing check's log at this commit, as far as it can be had. */
  failingLogs(sha: string): Promise<{ name: string; tail: string }[]>;
};

/** Loads only the tracker in use: an idle tick should not pay for octokit. */
export async function openTracker(home: Home, source: Source): Promise<Tracker> {
  return source.github
    ? (await import("./github/index.ts")).githubTracker(home, source)
    : (await import("./builtin/index.ts")).builtinTracker(home, source);
}
