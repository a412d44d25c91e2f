/** What the engine and a session say to each other, all of it through files in the run's folder. */
import { basename, join } from "node:path";
import { readJson, readPart } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import type { SandboxSpec } from "../host/sandbox.ts";
import type { Obstacle } from "../rules/attempt.ts";
import type { Criterion, Proposal } from "../rules/proposals.ts";
import type { Integration, Outcome, Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";

/** Takes a branch that started at `from` to the row's `start_sha`. `rebase`: its history is afk's to rewrite. */
export type Move = { from: string; rebase: boolean };

export type Work =
  | { do: "build"; gateBase: boolean }
  | { do: "regate" }
  | { do: "fix"; move: Move | null; agent: "always" | "if needed" | "never" }
  | { do: "integrate"; pulls: (Integration["tried"][number] & { start: string; parents: number[] })[] }
  | { do: "attend"; resume: string | null }
  | { do: "merge" }
  | { do: "plan"; open: string[] }
  | { do: "check"; criteria: Criterion[] };

export type Brief = {
  row: Row;
  /** With the lines and the command line applied. */
  settings: RepoSettings;
  work: Work;
  /** The commit to check out, and the remote's branches that the worktree knows as `origin/…`. */
  head: string;
  branches: Record<string, string>;
  /** What the agent is told, as Markdown. */
  text: string;
  sandbox: Omit<SandboxSpec, "env">;
};

/** The issues that `labctl` shows, the run's own first. */
export type Snapshot = { number: number; title: string; text: string }[];

/** Rewritten every few seconds, so it is also the session's sign of life. */
export type Progress = {
  beat: number;
  fields: Pick<Row, "attempts" | "models" | "subagents" | "cost_usd" | "peak_context"> &
    Pick<Row, "phase" | "log" | "phases" | "resume">;
  /** An agent has been at work, and some of what that cost is not known. */
  spent: boolean;
  unpriced: boolean;
  /** Of a manual run: its tmux server. */
  socket?: string;
};

export type Verdict = {
  reason: string | null;
  fields?: Pick<Partial<Row>, "draft_why" | "linear" | "integration" | "criteria">;
  /** The issues that a planner asks for. */
  proposals?: Proposal[];
  /** The end of the agent's last message. */
  words?: string;
  /** A person left work in the worktree. */
  keep?: boolean;
} & ({ outcome: "green"; sha: string } | { outcome: Outcome; obstacle?: Obstacle });

/** Beside the snapshot, in a planner's run only: the criteria that it may propose issues for. */
export const OPEN_CRITERIA = "criteria.json";

export function criterionLog(id: string): string {
  return `criterion-${id}.log`;
}

export type RunFiles = ReturnType<typeof runFiles>;

export function runFiles(home: Home, id: string) {
  const folder = join(home.runs, id);
  return {
    folder,
    brief: join(folder, "brief.json"),
    progress: join(folder, "progress.json"),
    verdict: join(folder, "verdict.json"),
    parent: join(folder, "parent"),
    log: join(folder, "session.log"),
    /** The sandbox may read this folder. */
    tools: join(folder, "tools"),
    snapshot: join(folder, "tools/issues.json"),
    /** The text of each file that was copied from `seed_from`, by name. */
    seeded: join(folder, "seeded.json"),
    /** The ignored files that were there before any agent. */
    furniture: join(folder, "ignored.json"),
    agent: join(folder, "agent"),
    outbox: join(folder, "agent/outbox.jsonl"),
    session: join(home.sessions, id),
  };
}

/** The files of the run that made this row's worktree. Later runs in it share its agent folder and outbox. */
export function firstRunFiles(home: Home, row: Pick<Row, "worktree">): RunFiles {
  return runFiles(home, basename(row.worktree));
}

export function readBrief(home: Home, id: string): Brief | null {
  return readJson<Brief>(runFiles(home, id).brief);
}

export function readProgress(home: Home, id: string): Progress | null {
  return readJson<Progress>(runFiles(home, id).progress);
}

export function readVerdict(home: Home, id: string): Verdict | null {
  return readJson<Verdict>(runFiles(home, id).verdict);
}

/** How many messages of each type count. Of a longer list the last ones do. */
export const OUTBOX_COUNTS = { comment: 10, pr: 10, blocked: 20, "already-done": 20, note: 500, proposal: 100 };
export const OUTBOX_BYTES = 2 ** 20;
export const MESSAGE_CHARACTERS = 30_000;

/** `line` is its place in the outbox, which never changes. */
export type Message = { type: keyof typeof OUTBOX_COUNTS; title: string; text: string; line: number };

function messageOn(source: string, line: number): Message[] {
  try {
    const { type, title = "", text } = JSON.parse(source);
    const fits = (value: unknown): boolean => typeof value === "string" && value.length <= MESSAGE_CHARACTERS;
    return fits(type) && Object.hasOwn(OUTBOX_COUNTS, type) && fits(title) && fits(text)
      ? [{ type, title, text, line }]
      : [];
  } catch {
    return [];
  }
}

/** The agent can write anything there, so whatever is not a message within the limits is passed over. */
export function readOutbox(path: string): Message[] {
  const lines = (readPart(path, OUTBOX_BYTES, "start") ?? "").split("\n");
  const messages = lines.flatMap((source, line) => (source.startsWith("{") ? messageOn(source, line) : []));
  return [...Map.groupBy(messages, ({ type }) => type)]
    .flatMap(([type, list]) => list.slice(-OUTBOX_COUNTS[type]))
    .sort((a, b) => a.line - b.line);
}
