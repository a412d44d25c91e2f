import type { IssueLines } from "./settings.ts";

/** Times are ISO 8601 in UTC. */

/** `trusted`: has write access, or is in the `trusted` setting. Null when that could not be read. */
export type Actor = { login: string; trusted: boolean | null };

export type Edit = { by: Actor; at: string };

/** A comment by a person. Trackers leave out afk's own, which they know by their marker. */
export type Comment = { id: string; by: Actor; at: string; body: string; edits: Edit[] };

/** An issue or pull request: a number in this repo, or `owner/repo#n` in another. */
export type Ref = number | string;

/** `merged` and `unmerged` are pull requests; `dropped` is closed as not planned or as a duplicate. */
export type RefState = "open" | "completed" | "dropped" | "merged" | "unmerged" | "missing";

export type Issue = {
  number: number;
  title: string;
  body: string;
  url: string;
  open: boolean;
  labels: string[];
  author: Actor;
  /** The latest time that the ready label was added; `id` differs for each time. */
  labelled: (Edit & { id: string }) | null;
  /** Of the body and the title. */
  edits: Edit[];
  comments: Comment[];
  /** The tracker's own dependency links, open or closed. Null when some could not be read. */
  links: Ref[] | null;
  hasSubIssues: boolean;
  /** Why a built-in issue's file cannot be read, naming file and line. It must wait: its other fields are stand-ins. */
  problem?: string;
};

/** An issue as afk reads it: only what the labeller approved and could see. */
export type Ticket = {
  issue: Issue;
  /** Why the text is not approved, as a clause that ends with what to do; null when it is. */
  untrusted: string | null;
  /** The body and the trusted comments as Markdown, without hidden markup. */
  text: string;
  /** The union of `issue.links` and what the approved text declares. */
  blockers: Ref[];
  /** Why the blockers cannot all be known, such as a declared one with no number; null when they can. */
  unreadable: string | null;
  /** Issues that this one names as its parent spec. */
  parents: number[];
  lines: IssueLines;
  /** File paths that the text names. */
  paths: string[];
  /** An unusable or untrusted setting line, no acceptance criteria, an oversized issue. */
  warnings: string[];
};

export type PullRequest = {
  number: number;
  url: string;
  state: "open" | "merged" | "closed";
  draft: boolean;
  /** The head commit. */
  head: string;
  /** The branch that it targets. */
  base: string;
  createdAt: string;
  /** The commit that merging it made; null until then. */
  mergeCommit: string | null;
};

/** `none`: no check has registered. `unknown`: the read failed. */
export type Checks = { state: "green" | "red" | "pending" | "none" | "unknown"; failing: string[] };

export type WatchedPull = PullRequest & {
  /** With its base. Null while unknown. */
  conflicting: boolean | null;
  /** Of `head`. */
  checks: Checks;
  /** Trusted comments (plain, inline or a review's summary) that start with `/afk`, oldest first. */
  asks: { id: string; body: string }[];
  /** Trusted reviewers whose latest opinion is "changes requested". */
  changesRequested: { id: string; body: string }[];
};

/** An unresolved review thread, holding only its trusted comments. */
export type Thread = { path: string; line: number | null; comments: { login: string; body: string }[] };
