import type { AppEvent } from "./app.ts";
import type { HoldCause } from "./attempt.ts";
import { type EndedRow, type Integration, OUTCOMES, type Parent, type Row } from "./run.ts";
import type { Source } from "./settings.ts";

export type Ci = "green" | "red" | "pending" | "none" | "no_verdict";

/** A pull request as the janitor last saw it. */
export type Sighting = {
  state: "open" | "merged" | "closed";
  draft: boolean;
  head: string;
  base: string;
  /** When `head` was first seen: the start of `ci_timeout`. */
  since: string;
  ci: Ci;
  failing: string[];
  /** A check has registered on this or an earlier head. */
  has_ci: boolean;
  conflicting: boolean;
  /** The ids of `/afk` comments, and of reviews that ask for changes. */
  asks: string[];
  reviews: string[];
  merge_commit: string | null;
  /** Its work has reached the base branch. */
  landed: boolean;
};

export type Pull = Sighting & {
  number: number;
  url: string;
  /** The last head that afk gated and pushed, and the head that this replaced. */
  pushed: string | null;
  replaced: string | null;
  start: string;
  stack: Parent[];
  linear: boolean;
};

export type Claim = {
  issue: number;
  /** The latest `issue` run to have ended. */
  row: EndedRow;
  pr: Pull | null;
  /** Requeued: its branch and worktree are on their way out. */
  releasing: boolean;
  /** Deferrals in a row that spent something. */
  deferrals: number;
  /** Triggers that a fix has acted on, the unasked fixes so far, and whether the last fix left it to a person. */
  acted: string[];
  fixes: number;
  fix_failed: boolean;
  /** What the janitor last told the issue, so that it says each thing once. */
  told: string | null;
};

export type Hold = {
  /** Null for the whole host. */
  repo: string | null;
  cause: HoldCause;
  reason: string;
  until: string;
  /** The run that met it. */
  run?: string;
  /** Of a red base: the hold lifts when the base moves from here. */
  base_sha?: string;
};

/** Something that the tracker must be told. */
export type Update = {
  issue: number;
  label?: "review" | "human" | "ready";
  comments?: string[];
  /** The comments go to this pull request, not to the issue. */
  pr?: number;
  close?: boolean;
};

/** `row` stands for the update that its outcome calls for. `tried`: a comment may have landed. */
export type Owed = { key: string; source: Source; issue: number; tried: boolean } & (
  | { row: EndedRow }
  | { update: Update }
);

/** One line of `state/events.jsonl`, less the `v`, `seq` and `at` that every line gets. */
export type Event =
  | { type: "pause" | "reset"; repo: string }
  | ({ type: "hold" } & Hold)
  | { type: "requeue" | "released"; repo: string; issue: number }
  | { type: "pr"; repo: string; issue: number; pr: number; seen: Sighting }
  | { type: "owe"; repo: string; key: string; update: Update; told?: string | null }
  | { type: "delivering" | "delivered"; key: string }
  | { type: "cost"; run: string; ended_at: string; cost_usd: number; added_usd: number; recounted_usd: number }
  | { type: "batch_end" }
  | { type: "notified"; upto: number }
  | AppEvent;

export type LoggedEvent = Event & { v: 1; seq: number; at: string };

/** What `notify_cmd` is to hear. */
export type Notice = { seq: number; at: string } & (
  | {
      event: "run";
      run: Pick<EndedRow, "id" | "repo" | "issue" | "kind" | "title" | "outcome" | "reason" | "pr_url" | "cost_usd">;
    }
  | { event: "pause"; repo: string; reason: string }
  | { event: "hold"; hold: Hold }
  | { event: "batch"; batch: Batch }
);

/** The runs from one idle moment to the next. `outcomes` counts its `issue` runs. */
export type Batch = {
  first_seq: number;
  started_at: string;
  ended_at: string | null;
  outcomes: Record<string, number>;
  cost_usd: number;
};

export type RepoState = {
  strikes: number;
  /** Why it is paused. */
  paused: string | null;
  claims: Record<number, Claim>;
  /** Issues that a run's issue named as its parent spec. */
  specs: number[];
  /** The `seq` of its latest launch: repos take turns. */
  turn: number;
  integration: { trigger: string; run: string; result: Integration | null } | null;
};

/** All that is derived from the two logs. It holds only what is still in play, so it does not grow with history. */
export type State = {
  seq: number;
  active: Record<string, Row>;
  repos: Record<string, RepoState>;
  /** An expired hold stays until a run gets through: `streak` sets the next backoff. */
  holds: (Hold & { streak: number })[];
  owed: Record<string, Owed>;
  /** Dollars by the minute (since the epoch) in which their runs ended, for a day. */
  spend: [minute: number, usd: number][];
  notices: Notice[];
  batch: Batch | null;
};

export function emptyState(): State {
  return { seq: 0, active: {}, repos: {}, holds: [], owed: {}, spend: [], notices: [], batch: null };
}

export function repoState(state: State, repo: string): RepoState {
  if (!Object.hasOwn(state.repos, repo)) {
    state.repos[repo] = { strikes: 0, paused: null, claims: {}, specs: [], turn: 0, integration: null };
  }
  return state.repos[repo] as RepoState;
}

export function claimsOf(state: State, repo: string): Claim[] {
  return Object.values(repoState(state, repo).claims);
}

export function claimOn(state: State, repo: string, issue: number | null): Claim | undefined {
  return issue === null ? undefined : repoState(state, repo).claims[issue];
}

export function activeIn(state: State, repo: string): Row[] {
  return Object.values(state.active).filter((row) => row.repo === repo);
}

export function activeOn(state: State, repo: string, issue: number): Row | undefined {
  return activeIn(state, repo).find((row) => row.issue === issue);
}

export function isOwed(state: State, repo: string, issue: number): boolean {
  return Object.values(state.owed).some((owed) => owed.source.name === repo && owed.issue === issue);
}

export type OpenClaim = Claim & { pr: Pull };

export function hasOpenPull(claim: Claim): claim is OpenClaim {
  return claim.pr?.state === "open";
}

export function isDeferred(claim: Claim): boolean {
  return !claim.releasing && OUTCOMES[claim.row.outcome].claim === "continued";
}

/** Kept for a person, unless a run is active on it. */
export function isParked(claim: Claim): boolean {
  return !claim.releasing && (claim.pr ? claim.pr.state === "closed" : OUTCOMES[claim.row.outcome].claim === "parked");
}
