import type { Obstacle } from "./attempt.ts";
import type { Effort, IssueLines, Source } from "./settings.ts";

type KindRules = {
  /** It takes its issue's claim and adds or clears strikes, and a pull request from its branch ends it. */
  claims: boolean;
  /** It changes a pull request that is already open, and answers there. */
  follows: boolean;
  /** A person is at the keyboard: no budget applies, no pause or hold stops it, and its worktree is theirs. */
  attended: boolean;
  /** The commit that passes its gate goes onto the base branch, and not into a pull request. */
  lands: boolean;
};

export const KINDS = {
  issue: { claims: true, follows: false, attended: false, lands: false },
  fix: { claims: false, follows: true, attended: false, lands: false },
  integration: { claims: false, follows: false, attended: false, lands: false },
  manual: { claims: false, follows: false, attended: true, lands: false },
  merge: { claims: false, follows: false, attended: false, lands: true },
  wave: { claims: false, follows: false, attended: false, lands: false },
  check: { claims: false, follows: false, attended: false, lands: false },
} satisfies Record<string, KindRules>;

export type Kind = keyof typeof KINDS;

type OutcomeRules = {
  strike: "add" | "clear" | "none";
  /** The label that the issue gets. With none, the tracker is told nothing. */
  label: "review" | "human" | null;
  /** `parked` waits for a person, `continued` for a new row; `released` leaves no trace of this run in the claim. */
  claim: "kept" | "parked" | "continued" | "released";
};

export const OUTCOMES = {
  success: { strike: "clear", label: "review", claim: "kept" },
  failed: { strike: "add", label: "human", claim: "parked" },
  death: { strike: "add", label: "human", claim: "parked" },
  timeout: { strike: "add", label: "human", claim: "parked" },
  push_refused: { strike: "add", label: "human", claim: "parked" },
  needs_input: { strike: "none", label: "human", claim: "parked" },
  absorbed: { strike: "none", label: "review", claim: "parked" },
  stopped: { strike: "none", label: null, claim: "parked" },
  deferred: { strike: "none", label: null, claim: "continued" },
  launch_failed: { strike: "none", label: null, claim: "released" },
} satisfies Record<string, OutcomeRules>;

export type Outcome = keyof typeof OUTCOMES;

export type DraftWhy = "cut" | "abnormal" | "not committed";

export type Phase = "worktree" | "setup" | "base" | "restack" | "agent" | "queue" | "gate";

/** What the command line said for one run. It outranks the issue's lines. */
export type Flags = { model?: string; effort?: Effort };

/** A pull request that a branch is stacked on, at the commit that was taken. */
export type Parent = { issue: number; head: string };

export type Integration = {
  /** The open pull requests that were tried, parents first. */
  tried: (Parent & { pr: number })[];
  /** Issues, in an order in which their pull requests merge. */
  order: number[];
  left_out: { issue: number; why: string }[];
  /** `earlier` is null for a clash with the base branch. */
  clashes: { earlier: number | null; later: number; paths: string[] }[];
  /** What no gate sees, a sentence each. */
  oversights: string[];
  gate: "green" | "red" | "none";
};

/** One line of `state/runs.jsonl`. docs/state.md describes each field. */
export type Row = {
  v: 1;
  /** Orders the lines of the two logs among each other, whatever the clock did. */
  seq?: number;
  id: string;
  repo: string;
  issue: number | null;
  title: string;
  kind: Kind;
  started_by: "cron" | "person";
  branch: string;
  /** The branch that the pull request targets. */
  base: string;
  worktree: string;
  outcome: Outcome | "active";
  reason: string | null;
  started_at: string;
  deadline: string | null;
  ended_at: string | null;
  attempts: number;
  model: string | null;
  effort: Effort | null;
  models: string[];
  subagents: number;
  cost_usd: number | null;
  peak_context: number | null;
  gate: "repo" | "issue" | "none";
  verified_sha: string | null;
  pr: number | null;
  pr_url: string | null;
  draft_why: DraftWhy | null;
  continues: string | null;

  source: Source;
  /** The start guard: the process that is launching this run. */
  launcher: string;
  base_branch: string;
  /** The commit that the run's own work starts from. */
  start_sha: string;
  stack: Parent[];
  /** The run's spend cap: 0 with no agent, null for none. */
  max_usd: number | null;
  /** What it counts against the daily cap: its cost, or its cap when that is unknown. */
  counted_usd?: number;
  blockers?: (number | string)[];
  /** The specs that the issue names as its parent. */
  specs?: number[];
  lines?: IssueLines;
  flags?: Flags;
  /** The label event that approved the issue. */
  label_id?: string;
  /** What a fix or an integration acts on, so that each is acted on once. */
  triggers?: string[];
  /** It went on in the worktree of the run that it continues. */
  resumed?: boolean;
  /** A fix that counts towards `max_fixes`. */
  unasked?: boolean;
  /** The branch's history from `start_sha` is afk's alone, with no merge, so it may be rebased. */
  linear?: boolean;
  /** Written before the push, so that a later reap knows to look before it repeats anything. */
  pushed_sha?: string;
  /** What an earlier run of this claim pushed, which this one may replace. */
  lease?: string;
  /** Of a deferred run: what its continuation gets, and whether this one spent anything. */
  left?: { ms: number; usd: number | null; spent: boolean };
  held_by?: Obstacle["cause"];
  /** Where it ended, the log that shows why, and the milliseconds that each phase took. */
  phase?: Phase;
  log?: string;
  phases?: Partial<Record<Phase, number>>;
  /** What resumes the agent's conversation. */
  resume?: string;
  integration?: Integration;
  /** Of a merge: the head of the pull request. */
  merges?: string;
  /** Of a planner: the number of the wave that it plans. */
  wave?: number;
  /** Of a check: the fingerprint of the spec, and what each criterion's command said at `start_sha`. */
  wording?: string;
  criteria?: { id: string; met: boolean }[];
};

export type EndedRow = Row & { outcome: Outcome; ended_at: string };

export function hasEnded(row: Row): row is EndedRow {
  return row.outcome !== "active";
}

/** `web #48`, `web #48 fix`, `web integration`. */
export function nameOf(row: Pick<Row, "repo" | "issue" | "kind">): string {
  return [row.repo, row.issue && `#${row.issue}`, !KINDS[row.kind].claims && row.kind].filter(Boolean).join(" ");
}

/** A run's id also names its worktree, which Docker and databases take as a name of their own. */
export function idPrefix(repo: string, issue: number | null): string {
  return [repo.toLowerCase().replace(/[^a-z0-9]+/g, "-"), issue].filter(Boolean).join("-");
}
