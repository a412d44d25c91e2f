/** The report as Markdown that also reads well as it is, in a terminal. */
import { formatDuration } from "../rules/time.ts";
import { code, oneLine } from "../text/safe.ts";
import type { IssueReport, Result } from "./issues.ts";
import * as say from "./phrases.ts";
import type { RepoReport, Report } from "./report.ts";
import { CI_WORDS, counted, listed, tokens } from "./words.ts";

const TITLE_LENGTH = 50;

/** Text that no Markdown reader takes for markup. */
function literal(text: string, max = 600): string {
  return oneLine(text, max).replace(/[\\`*[\]<|~]|&(?=#?\w+;)|(?<![a-z0-9])_|_(?![a-z0-9])/gi, "\\$&");
}

function pullLink({ pr, pr_url }: Pick<IssueReport, "pr" | "pr_url">): string {
  const url = say.linkOf(pr_url);
  return url ? `[PR ${pr}](${url})` : `PR ${pr}`;
}

/** Padded, and without the columns that are empty throughout. */
function table<T>(items: T[], cells: Record<string, (item: T) => string>): string {
  const columns = Object.entries(cells)
    .map(([name, cell]) => ({ name, texts: items.map(cell) }))
    .filter(({ texts }) => texts.some(Boolean))
    .map(({ name, texts }) => {
      const width = texts.reduce((most, text) => Math.max(most, Bun.stringWidth(text)), name.length);
      return [name, "-".repeat(width), ...texts].map((text) => text + " ".repeat(width - Bun.stringWidth(text)));
    });
  return (columns[0] ?? []).map((_, at) => `| ${columns.map((column) => column[at]).join(" | ")} |`).join("\n");
}

function summary(report: Report): string {
  const { issues, results, first_attempt, runs, unpriced_runs } = report.totals;
  const counts = (Object.entries(results) as [Result, number][]).map(([result, count]) => {
    const first = result === "green" && ` (${first_attempt} on the first attempt)`;
    return count && `${count} ${say.resultWords(result)}${first || ""}`;
  });
  const unpriced = unpriced_runs && `${counted(unpriced_runs, "run")} of unknown cost`;
  const phases = say.phaseWords(report.totals);
  return listed(
    [
      `- **${listed([counted(issues, "issue"), listed(counts)], ": ")}**`,
      `- ${listed([say.spanWords(report), counted(runs, "run"), say.costWords(report.totals), unpriced])}`,
      phases && `- Time by phase: ${phases}`,
    ],
    "\n",
  );
}

function issueTable(report: Report): string {
  return table(report.issues, {
    Issue: (issue) => `${say.issueName(report, issue)} ${literal(issue.title, TITLE_LENGTH)}`,
    Result: ({ result }) => say.resultWords(result),
    PR: ({ pr }) => `${pr ?? ""}`,
    CI: say.pullWords,
    Attempts: (issue) => listed([`${issue.attempts}`, say.followUps(issue)], "; "),
    Models: ({ models }) => literal(listed(models)),
    Context: ({ peak_context }) => (peak_context ? tokens(peak_context) : ""),
    Cost: say.costWords,
    Time: (issue) => listed([formatDuration(issue.duration_ms), say.phaseWords(issue)], ": "),
  });
}

function trouble(report: Report, issue: IssueReport): string {
  const name = `${say.issueName(report, issue)} ${literal(issue.title, 100)}`;
  return [
    `- ${name} (${say.resultWords(issue.result)}): ${literal(issue.evidence ?? "")}`,
    ...issue.excerpt.map((line) => `  - ${code(line)}`),
    `  - Next: ${issue.next.map(code).join(", or ")}`,
  ].join("\n");
}

function bullets(lines: string[]): string {
  return lines.map((line) => `- ${literal(line)}`).join("\n");
}

function titled(heading: string, ...parts: string[]): string[] {
  return parts.some(Boolean) ? [`## ${heading}`, ...parts] : [];
}

function merging(report: Report, repo: RepoReport): string[] {
  const steps = repo.merge_order.map((pull, at) => {
    const facts = listed([pullLink(pull), pull.draft && "draft", CI_WORDS[pull.ci]]);
    return `${at + 1}. #${pull.issue} ${literal(pull.title, 100)} (${facts})`;
  });
  const heading = listed(["Merge order", report.repos.length > 1 && repo.repo], ": ");
  return titled(heading, steps.join("\n"), bullets(say.integrationWords(repo)));
}

export function asMarkdown(report: Report): string {
  const causes = say.byCause(report).flatMap(({ cause, advice, issues }) => {
    return [`### ${cause}`, advice, issues.map((issue) => trouble(report, issue)).join("\n")];
  });
  const parts = [
    `# ${say.heading(report)}`,
    report.from ? summary(report) : say.NO_RUNS,
    ...titled("Wrong now", bullets(report.alerts.map(({ message }) => message))),
    ...titled("Issues", issueTable(report)),
    ...titled("Not green, by likely cause", ...causes),
    ...report.repos.flatMap((repo) => merging(report, repo)),
    ...titled("Holds", bullets(report.holds.map(say.holdWords))),
    ...titled("Other runs", bullets(report.other_runs.map(say.otherRunWords))),
  ];
  return listed(parts, "\n\n");
}
