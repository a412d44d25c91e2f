import { describeHold } from "../rules/holds.ts";
import { type EndedRow, hasEnded, type Integration, KINDS, nameOf, OUTCOMES, type Row } from "../rules/run.ts";
import { numbers } from "../rules/select.ts";
import type { Notice } from "../rules/state.ts";
import { nextSteps } from "./posts.ts";
import { oneLine } from "./safe.ts";

type Unnumbered<T> = T extends unknown ? Omit<T, "seq"> : never;

/** `web #48 success: <url>`, `web #48 failed: <reason>`. */
export function describeEnding(
  run: Pick<EndedRow, "repo" | "issue" | "kind" | "outcome" | "reason" | "pr_url">,
): string {
  const details = [run.pr_url, run.reason && oneLine(run.reason, 500)].filter(Boolean).join(", ");
  return `${nameOf(run)} ${run.outcome}${details ? `: ${details}` : ""}`;
}

/** One line for a terminal, as a run starts or ends. */
export function describeRow(row: Row): string {
  if (!hasEnded(row)) return `${nameOf(row)} started: ${oneLine(row.title)}`;
  const { claim, label } = OUTCOMES[row.outcome];
  const log = row.log && label === "human" ? ` (log: ${row.log})` : "";
  const next = KINDS[row.kind].claims && claim === "parked" ? `. Next: ${nextSteps(row).join(", or ")}` : "";
  return describeEnding(row) + log + next;
}

/** One line for a phone. */
export function describeNotice(notice: Unnumbered<Notice>): string {
  switch (notice.event) {
    case "run":
      return describeEnding(notice.run);
    case "pause":
      return `${notice.repo} is paused: ${notice.reason}. Next: afk reset ${notice.repo}`;
    case "hold":
      return oneLine(describeHold(notice.hold), 500);
    case "batch": {
      const { outcomes, cost_usd } = notice.batch;
      const counts = Object.entries(outcomes).map(([outcome, count]) => `${count} ${outcome}`);
      return `afk is idle again: ${[...counts, ...(cost_usd ? [`$${cost_usd.toFixed(2)}`] : [])].join(", ") || "no issue ended"}. Next: afk report`;
    }
  }
}

/** A sentence for each finding. */
export function describeIntegration({ order, left_out, clashes, oversights }: Integration): string[] {
  return [
    `Merge order: ${numbers(order) || "none"}.`,
    ...left_out.map(({ issue, why }) => `#${issue} is left out: ${why}.`),
    ...clashes.map(
      ({ earlier, later, paths }) =>
        `#${later} clashes with ${earlier ? `#${earlier}` : "the base branch"} in ${paths.join(", ")}.`,
    ),
    ...oversights,
  ].map((line) => oneLine(line, 2000));
}
