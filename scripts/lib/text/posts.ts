/** What afk posts: the pull request, and its comments on issues and pull requests. */
import type { Row } from "../rules/run.ts";
import { numbers } from "../rules/select.ts";
import type { FixCause } from "../rules/settings.ts";
import type { Pull } from "../rules/state.ts";
import { code, fenced, inert, lastLines, oneLine } from "./safe.ts";

const LOG_LINES = 40;
const JOURNAL_ENTRIES = 30;
/** GitHub's limit is 256. */
const TITLE_LENGTH = 200;

/** Text that is not afk's own comes in already redacted. */
export type Wording = { body: string; notes: string[]; gate: string | null };

function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

function folded(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}

function sentence(clause: string | null): string {
  return inert(oneLine(clause ?? "", 2000)).replace(/[.\s]*$/, ".");
}

export function pullTitle(title: string): string {
  return inert(oneLine(title, TITLE_LENGTH)).replaceAll("\\`", "`");
}

function proof({ verified_sha, gate }: Row, command: string | null): string {
  if (!command) return "**Unverified:** this repo has no gate.";
  const whose = gate === "issue" ? "The issue's own gate" : "The gate";
  return `${whose}, ${code(command)}, passed on ${verified_sha}.`;
}

/** `Closes` comes first, so that no cut of a long body can lose it. */
export function pullBody(row: Row, { body, notes, gate }: Wording): string {
  const journal = notes.slice(-JOURNAL_ENTRIES).map((note) => `- ${inert(oneLine(note, 500))}`);
  const parents = numbers(row.stack.map(({ issue }) => issue));
  return paragraphs(
    `Closes #${row.issue}`,
    row.draft_why && `**Draft (${row.draft_why}):** ${sentence(row.reason)} The work may be incomplete.`,
    parents && `Stacked on the work for ${parents}. Merge that first; afk then moves this pull request.`,
    inert(body),
    journal.length > 0 && folded("Decision journal", journal.join("\n")),
    `${proof(row, gate)} Run ${code(row.id)}.`,
  );
}

/** `log` is null on a public repo. */
export type Evidence = { log: string | null; words: string; gate: string | null };

function logTail({ log }: Evidence): string | null {
  return log?.trim() ? folded("The end of the log", fenced(lastLines(log, LOG_LINES))) : null;
}

export function nextSteps({ repo, issue, outcome }: Pick<Row, "repo" | "issue" | "outcome">): string[] {
  const [open, publish, requeue] = ["open", "publish", "requeue"].map((name) => `afk ${name} ${repo} ${issue}`);
  return (outcome === "push_refused" ? [publish] : outcome === "absorbed" ? [requeue] : [open, requeue]) as string[];
}

/** Null for a success: its pull request says it all. */
export function issueComment(row: Row, evidence: Evidence): string | null {
  if (row.outcome === "success") return null;
  const next = nextSteps(row).map(code).join(" or ");
  const run = `Run ${code(row.id)}.`;
  if (row.outcome === "absorbed") {
    const advice = `If you agree, close this issue; if not, ${next}. ${run}`;
    return paragraphs(
      "afk changed nothing, since the agent says that this is already done:",
      inert(row.reason ?? ""),
      advice,
    );
  }
  if (row.outcome === "needs_input") {
    return paragraphs(
      "afk needs something from you:",
      inert(row.reason ?? ""),
      `Once that is settled, add the ready label again. ${run}`,
    );
  }
  return paragraphs(
    `afk could not finish this (${row.outcome}): ${sentence(row.reason)}`,
    logTail(evidence),
    `The work is kept. Next: ${next}. ${run}`,
  );
}

export function fixAnswer(row: Row, evidence: Evidence): string {
  const run = `Run ${code(row.id)}.`;
  if (row.outcome === "absorbed") return paragraphs("afk changed nothing here:", inert(row.reason ?? ""), run);
  if (row.outcome !== "success") {
    const next = "Nothing was pushed. To try again, write a comment that starts with `/afk`.";
    return paragraphs(
      `afk could not update this pull request (${row.outcome}): ${sentence(row.reason)}`,
      logTail(evidence),
      `${next} ${run}`,
    );
  }
  const did =
    row.attempts > 0 ? "afk updated this pull request." : `afk moved this pull request onto ${code(row.base)}.`;
  const doubt = row.draft_why && `**It may be incomplete:** ${sentence(row.reason)}`;
  return paragraphs(did, inert(evidence.words), doubt, `${proof(row, evidence.gate)} ${run}`);
}

export function troubleComment(cause: FixCause, { url, failing }: Pull, fixes: number): string {
  const trouble = {
    ci: `CI is red on ${url}: ${failing.slice(0, 20).map(code).join(", ") || "a check failed"}.`,
    review: `Changes are requested on ${url}.`,
    conflict: `${url} conflicts with its base.`,
  };
  const tried = fixes > 0 ? ` afk has tried ${fixes === 1 ? "one fix" : `${fixes} fixes`}.` : "";
  return `${trouble[cause]}${tried} To have afk work on it, write a comment there that starts with \`/afk\`.`;
}
