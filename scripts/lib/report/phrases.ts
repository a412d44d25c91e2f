/** The wording that the Markdown and the HTML report share. All of it is plain text. */
import { nameOf } from "../rules/run.ts";
import { formatDuration, SECOND } from "../rules/time.ts";
import { describeIntegration } from "../text/notices.ts";
import { CAUSES, type Cause } from "./causes.ts";
import type { IssueReport, Result } from "./issues.ts";
import type { RepoReport, Report } from "./report.ts";
import type { RunReport, Usage } from "./runs.ts";
import { CI_WORDS, counted, dollars, listed, localTime } from "./words.ts";

export const NO_RUNS = "No run to report. Next: afk status";

export function resultWords(result: Result): string {
  return result === "ci_red" ? CI_WORDS.red : result.replace("_", " ");
}

/** The repo is named only where there are several. */
export function issueName({ repos }: Report, { repo, issue }: Pick<IssueReport, "repo" | "issue">): string {
  return listed([repos.length > 1 && repo, `#${issue}`], " ");
}

export function heading({ repos }: Report): string {
  const names = repos.length > 3 ? counted(repos.length, "repo") : listed(repos.map(({ repo }) => repo));
  return listed(["afk report", names], ": ");
}

export function spanWords({ from, to }: Report): string {
  if (!from || !to) return "";
  const [start, end] = [localTime(from), localTime(to)];
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const length = formatDuration(Date.parse(to) - Date.parse(from));
  return `${listed([start, end !== start && end.replace(start.slice(0, 11), "")], " to ")} ${zone} (${length})`;
}

/** A `+` says that some run reported no cost. */
export function costWords({ cost_usd, unpriced_runs }: Pick<Usage, "cost_usd" | "unpriced_runs">): string {
  return cost_usd === null ? "" : dollars(cost_usd) + (unpriced_runs > 0 ? "+" : "");
}

/** Longest first, less those that took no time to speak of. */
export function phaseWords({ phases }: Pick<Usage, "phases">): string {
  const long = Object.entries(phases).filter(([, ms]) => ms >= SECOND);
  return listed(long.sort((a, b) => b[1] - a[1]).map(([phase, ms]) => `${phase} ${formatDuration(ms)}`));
}

/** The runs beyond an issue's first, as in `1 continuation, 2 fix runs`. */
export function followUps({ runs, earlier }: IssueReport): string {
  const nounOf = ({ kind, continues }: RunReport): string =>
    kind !== "issue" ? `${kind} run` : continues ? "continuation" : "fresh start";
  const groups = Map.groupBy(runs.slice(earlier ? 0 : 1), nounOf);
  return listed([earlier && "from earlier", ...[...groups].map(([noun, group]) => counted(group.length, noun))]);
}

export function pullWords({ pr_state, ci }: IssueReport): string {
  return listed([pr_state !== "open" && pr_state, ci && (pr_state === "open" || ci !== "pending") && CI_WORDS[ci]]);
}

export function byCause({ issues }: Report): { cause: Cause; advice: string; issues: IssueReport[] }[] {
  return (Object.entries(CAUSES) as [Cause, string][])
    .map(([cause, advice]) => ({ cause, advice, issues: issues.filter((issue) => issue.cause === cause) }))
    .filter((group) => group.issues.length > 0);
}

export function integrationWords({ repo, integration, merge_order }: RepoReport): string[] {
  const again = merge_order.length > 1 ? ` Next: afk integrate ${repo}` : "";
  if (!integration) return again ? [`These have not been tried together.${again}`] : [];
  const { order, tried, gate, current } = integration;
  const verdict = { green: "the gate was green", red: "the gate was red", none: "there is no gate" }[gate];
  return [
    `Integration: ${order.length} of ${tried.length} merged together, and ${verdict}.`,
    ...describeIntegration(integration).slice(1),
    ...(gate === "red" ? [`Next: afk logs ${repo} ${integration.run}`] : []),
    ...(current ? [] : [`The open pull requests have changed since.${again}`]),
  ];
}

export function otherRunWords(run: RunReport): string {
  const figures = listed([formatDuration(run.duration_ms), run.cost_usd && dollars(run.cost_usd)]);
  return listed([`${nameOf(run)} ${run.outcome} (${figures})`, run.reason], ": ");
}

export function holdWords({ at, repo, reason, until }: Report["holds"][number]): string {
  const length = formatDuration(Date.parse(until) - Date.parse(at));
  return `${localTime(at)}: ${repo ?? "the host"} was held for up to ${length}: ${reason}`;
}

/** Only a web address: the built-in tracker's are paths, and a row can have been edited. */
export function linkOf(url: string | null): string | null {
  return url && /^https?:\/\/[^\s<>()"'|\\]+$/.test(url) ? url : null;
}
