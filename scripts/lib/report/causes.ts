/** Why a run that is not green probably went as it did. These are guesses from the row and its log, for a person. */
import type { Row } from "../rules/run.ts";
import { oneLine, plain } from "../text/safe.ts";

/** In the order of the report: what spoils every run comes before what spoils one. */
export const CAUSES = {
  base: "What these started from was red before any agent touched it. Mend that first.",
  environment: "The machine, the setup or a service got in the way. The issue may be fine.",
  gate: "The gate could not judge the work. Check verify_cmd, the issue's Verify: line and CI.",
  "too big": "The agent ran out of time, money or context. Split the issue, or raise the limit.",
  "real failure": "The agent had a fair try, and its work did not pass.",
  "needs you": "Nothing broke. These wait for your answer or your review.",
};

export type Cause = keyof typeof CAUSES;

export type Diagnosis = { cause: Cause; excerpt: string[] };

/** Three quarters of the smallest usual window. */
const CROWDED_CONTEXT = 150_000;
const EXCERPT_LINES = 6;

const OUT_OF_MEANS = /still working after|spent its budget|used all its turns|no money left|interrupted \d+ times/;
const UNFIT_GATE =
  /missing script|script not found|no rule to make target|no tests? (?:files? )?(?:found|ran)|watching for (?:file )?changes/i;
const UNFIT_MACHINE =
  /command not found|\b(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EADDRINUSE|ENOSPC|EROFS|ENOMEM)\b|connection refused|could not resolve host|address already in use|read-only file system|no space left|out of memory|docker daemon|environment variable.{0,60}(?:not set|not found|missing|required)|(?:missing|required) environment variable/i;
const COMPLAINT = /\b(?:error|fail(?:ed|ure)?|panic|assert\w*|expected|received|not ok)\b/i;

function linesWith(lines: string[], pattern: RegExp): string[] {
  return lines.filter((line) => pattern.test(line));
}

function causeOf(row: Row, lines: string[]): Cause {
  const { outcome, phase, draft_why } = row;
  const reason = row.reason ?? "";
  const isRedGate = outcome === "failed" && phase === "gate";
  if (outcome === "stopped" || outcome === "absorbed") return "needs you";
  if (outcome === "death" || outcome === "push_refused") return "environment";
  if (outcome === "timeout") return phase === "setup" ? "environment" : row.attempts > 0 ? "too big" : "gate";
  if (phase === "base" && /\(exit 12[67]\)|still running/.test(reason)) return "gate";
  if (row.held_by === "base" || (phase === "base" && !row.held_by)) return "base";
  if (outcome === "needs_input" || draft_why === "not committed") return "needs you";
  if (outcome === "deferred" || outcome === "launch_failed" || (phase === "setup" && row.attempts === 0))
    return "environment";
  if (isRedGate && (/\(exit 12[67]\)|still running/.test(reason) || linesWith(lines, UNFIT_GATE).length)) return "gate";
  if (linesWith([reason, ...lines], UNFIT_MACHINE).length > 0) return "environment";
  if (OUT_OF_MEANS.test(reason)) return "too big";
  if (draft_why || /printed nothing|killed by/.test(reason)) return "environment";
  return (row.peak_context ?? 0) >= CROWDED_CONTEXT ? "too big" : "real failure";
}

/** `log` is the end of the setup's or the gate's output, or empty. */
export function diagnose(row: Row, log: string): Diagnosis {
  const lines = plain(log)
    .split("\n")
    .map((line) => oneLine(line))
    .filter(Boolean);
  const telling = [UNFIT_GATE, UNFIT_MACHINE, COMPLAINT].map((pattern) => linesWith(lines, pattern));
  const excerpt = telling.find(({ length }) => length > 0) ?? lines;
  return { cause: causeOf(row, lines), excerpt: [...new Set(excerpt)].slice(-EXCERPT_LINES) };
}
