/** What an agent is told. */
import type { Thread, Ticket } from "../rules/issue.ts";
import { numbers } from "../rules/select.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { fenced, lastLines, oneLine } from "./safe.ts";

/** The files that a blocker's pull request changed. */
export type Inherited = { issue: number; title: string; paths: string[] };

export type Requests = { asks: string[]; reviews: string[]; threads: Thread[]; logs: { name: string; tail: string }[] };

const PATHS_SHOWN = 100;
const FAILURE_LINES = 100;

function section(heading: string, ...paragraphs: (string | false)[]): string {
  const body = paragraphs.filter(Boolean);
  return body.length > 0 ? [`## ${heading}`, ...body].join("\n\n") : "";
}

function pathList(paths: string[]): string {
  const more = paths.length > PATHS_SHOWN ? [`and ${paths.length - PATHS_SHOWN} more`] : [];
  return [...paths.slice(0, PATHS_SHOWN), ...more].map((path) => `- ${oneLine(path)}`).join("\n");
}

function rules({ verify_cmd }: RepoSettings, ...levers: string[]): string {
  return section(
    "How this run works",
    verify_cmd
      ? `When you exit, afk runs the gate on your last commit, and only that decides:\n\n${fenced(verify_cmd, "sh")}`
      : "This repo has no gate, so check your work yourself.",
    "Stay on this branch and keep its history. You have no access to the tracker or the remote: afk pushes for you. Use `labctl` instead:",
    [
      ...levers,
      '- `labctl note "…"` records a decision that the diff cannot show: what you assumed or ruled out, and why.',
      '- `labctl blocked "…"` says what is missing, when the task cannot be done without a person. Then stop.',
      "- `labctl issue view [n]` and `labctl issue list` show this issue and its neighbours.",
    ].join("\n"),
    "Without `labctl`, end with the line `AFK: BLOCKED <what is missing>` or `AFK: ALREADY DONE`.",
  );
}

function document(...parts: string[]): string {
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

export function issueBrief(ticket: Ticket, settings: RepoSettings, inherited: Inherited[], continued: boolean): string {
  return document(
    `# Issue #${ticket.issue.number}: ${oneLine(ticket.issue.title, 300)}`,
    ticket.text,
    section(
      "Its spec",
      ticket.parents.length > 0 && `This issue is one part of ${numbers(ticket.parents)}. Do only this part.`,
    ),
    section(
      "What you inherit",
      ...inherited.map(
        ({ issue, title, paths }) =>
          `This branch already holds #${issue} (${oneLine(title)}), which changed:\n\n${pathList(paths)}`,
      ),
    ),
    section(
      "Work so far",
      continued && "An earlier agent was interrupted. Read `git log` for its commits, and go on from there.",
    ),
    rules(
      settings,
      '- `labctl pr create --title "…" --body "…"` words the pull request: what changed, and what a reviewer should look at.',
      '- `labctl issue comment "…"` leaves a comment on the issue.',
      '- `labctl already-done "…"` says where the repo already does all that the issue asks. Then commit nothing.',
    ),
  );
}

function threadText({ path, line, comments }: Thread): string {
  const place = `### ${oneLine(path)}${line ? `:${line}` : ""}`;
  return [place, ...comments.map(({ login, body }) => `${oneLine(login)} wrote:\n\n${body}`)].join("\n\n");
}

/** `original` is the text of the issue as its run was given it. */
export function fixBrief(
  issue: number,
  title: string,
  original: string,
  settings: RepoSettings,
  asked: Requests,
): string {
  return document(
    `# Follow up on the pull request for issue #${issue}: ${oneLine(title, 300)}`,
    "This branch is an open pull request. Deal with what follows, and keep the rest of its work. Your last message is posted there as the answer.",
    section("What was asked", ...asked.asks),
    section("Changes that reviewers requested", ...asked.reviews),
    section("Unresolved review threads", ...asked.threads.map(threadText)),
    section(
      "Checks that failed in CI",
      ...asked.logs.map(({ name, tail }) => `### ${oneLine(name)}\n\n${fenced(tail || "No log could be read.")}`),
    ),
    section("The issue, for background", original),
    rules(settings, '- `labctl already-done "…"` gives your answer when nothing needs to change. Then commit nothing.'),
  );
}

export function briefForAttempt(brief: string, failure: { reason: string; output: string } | null): string {
  if (!failure) return brief;
  const intro = `The work so far is on this branch, but ${oneLine(failure.reason, 500)}. Start with that.`;
  return `${brief}\n${section("What went wrong", intro, fenced(lastLines(failure.output, FAILURE_LINES)))}\n`;
}

export function conflictNote(paths: string[]): string {
  return `A merge is under way. Resolve these files so that both sides' intent survives, then commit:\n${pathList(paths)}`;
}

export function hiddenFilesNote(paths: string[], setUpAgain: boolean): string {
  if (paths.length === 0) return "";
  const how = setUpAgain ? "with only what a fresh setup makes of them" : "without them";
  return `\nafk: git ignores these files, so they are not in the commit and the gate ran ${how}:\n${pathList(paths.slice(0, 20))}\n`;
}
