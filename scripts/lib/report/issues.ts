/** One issue as the report has it: its runs folded into one result. */
import type { Engine } from "../engine/engine.ts";
import { redactorFor } from "../engine/secrets.ts";
import { readPart } from "../host/files.ts";
import { isUnproven } from "../rules/followup.ts";
import { KINDS, type Outcome, type Row } from "../rules/run.ts";
import { type Claim, isParked, type Sighting } from "../rules/state.ts";
import { nextSteps } from "../text/posts.ts";
import { type Cause, diagnose } from "./causes.ts";
import { isFreshStart } from "./history.ts";
import { type RunReport, usageOf } from "./runs.ts";
import { listed, tokens } from "./words.ts";

export type Result = "green" | "draft" | "unproven" | "unverified" | "ci_red" | "running" | Exclude<Outcome, "success">;

export type IssueReport = Awaited<ReturnType<typeof reportIssue>>;

/** What is known of an issue. `row` is its latest run that claims, and may be older than the report. */
export type Story = { row: Row; rows: Row[]; runs: RunReport[]; claim?: Claim; seen?: Sighting };

type Trouble = { cause: Cause; evidence: string; excerpt: string[]; log: string | null; next: string[] };

const LOG_BYTES = 16 * 1024;

function resultOf({ row, seen }: Story): Result {
  if (row.outcome === "active") return "running";
  if (row.outcome !== "success") return row.outcome;
  if (row.draft_why) return "draft";
  if (seen?.ci === "red") return "ci_red";
  if (isUnproven(row.gate, seen?.ci)) return "unproven";
  return row.verified_sha ? "green" : "unverified";
}

/** The end of the red setup or gate that ended the run. */
async function redLogOf(engine: Engine, row: Row): Promise<string> {
  const isRed = ["failed", "timeout"].includes(row.outcome) || row.phase === "base";
  if (!isRed || !row.log || row.phase === "agent") return "";
  const text = readPart(row.log, LOG_BYTES, "end") ?? "";
  // The first line may have been cut in the middle of a secret.
  return (await redactorFor(engine, row))(Bun.file(row.log).size > LOG_BYTES ? text.replace(/^.*/, "") : text);
}

async function troubleOf(engine: Engine, { row, claim, seen }: Story, result: Result): Promise<Trouble | null> {
  const logs = `afk logs ${row.repo} ${row.issue}`;
  const ofGate = (evidence: string): Trouble => ({ cause: "gate", evidence, excerpt: [], log: null, next: [logs] });
  if (result === "ci_red")
    return ofGate(`the gate passed, but CI is red: ${seen?.failing.join(", ") || "a check failed"}`);
  if (result === "unproven") return ofGate("only the issue's own gate ran, and CI gave no verdict");
  if (["green", "unverified", "running"].includes(result)) return null;

  const { cause, excerpt } = diagnose(row, await redLogOf(engine, row));
  const context = cause === "too big" && row.peak_context && `its context reached ${tokens(row.peak_context)}`;
  // A claim that has since been requeued or closed has no worktree to open.
  const isWaiting = claim?.row.id === row.id && isParked(claim);
  const next = isWaiting ? nextSteps(row) : [result === "deferred" ? "afk status" : logs];
  return { cause, evidence: listed([row.reason ?? result, context], "; "), excerpt, log: row.log ?? null, next };
}

export async function reportIssue(engine: Engine, story: Story) {
  const { row, rows, runs, seen } = story;
  const result = resultOf(story);
  const own = rows.filter(({ kind }) => KINDS[kind].claims);
  // An attempt that a hold interrupted was not judged, so its continuation is the same try.
  const judged = own.filter(({ outcome }) => outcome !== "deferred" && outcome !== "launch_failed");
  const trouble = await troubleOf(engine, story, result);
  const refs = [...(row.blockers ?? []), ...(row.stack ?? []).map(({ issue }) => issue)];
  return {
    repo: row.repo,
    issue: row.issue as number,
    title: row.title ?? "",
    result,
    /** Its own run was before this report, which holds only what followed. */
    earlier: own.length === 0,
    first_attempt: result === "green" && own.some(isFreshStart) && judged.length === 1 && row.attempts === 1,
    pr: row.pr ?? null,
    pr_url: row.pr_url ?? null,
    pr_state: seen?.state ?? null,
    ci: seen?.ci ?? null,
    blockers: [...new Set(refs)],
    ...usageOf(runs),
    ...(trouble ?? { cause: null, evidence: null, excerpt: [], log: null, next: [] }),
    // Runs in one worktree share a journal.
    journal: [...new Set(runs.flatMap(({ journal }) => journal))],
    runs,
  };
}
