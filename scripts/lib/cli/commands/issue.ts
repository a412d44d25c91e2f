import type { Command } from "commander";
import { Failure, UsageError } from "../../rules/errors.ts";
import type { IssueFile } from "../../tracker/builtin/issue-file.ts";
import { issuesOf } from "../../tracker/builtin/issues.ts";
import { bodyOf, columns, openBuiltin, withNotes } from "../builtin.ts";
import { parseNumber, print, printJson } from "../context.ts";

type AddOptions = { title: string; body?: string; bodyFile?: string; label?: string[] };

function asJson({ issue, state, notes }: IssueFile): object {
  const { number, title, body, labels, links, url, problem } = issue;
  const labelled = problem ? [] : labels;
  return { number, title, state, labels: labelled, blocked_by: links, body, comments: notes, path: url, problem };
}

async function add(name: string, options: AddOptions): Promise<void> {
  const { home, repo } = await openBuiltin(name, "issue create");
  if (!/[^\s\p{Cc}]/u.test(options.title)) throw new UsageError("--title is empty");
  const labels = options.label?.flatMap((list) => list.split(",")).map((label) => label.trim()) ?? [repo.labels.ready];
  print(`${await issuesOf(home, repo).add(options.title, await bodyOf(options), labels.filter(Boolean))}`);
}

async function list(name: string, { all = false, json = false }): Promise<void> {
  const { home, repo } = await openBuiltin(name, "issue list");
  const files = issuesOf(home, repo)
    .list(all)
    .filter(({ issue }) => all || issue.open);
  const rows = files.map(({ issue: { number, labels, title, problem }, state }) =>
    problem ? [`#${number}`, "unreadable", "", problem] : [`#${number}`, `${state}`, labels.join(", "), title],
  );
  if (json) printJson(files.map(asJson));
  else print(columns(rows) || `${repo.name} has no open issues. Next: afk issue add ${repo.name} --title "…"`);
}

async function view(name: string, number: number, { json = false }): Promise<void> {
  const { home, repo } = await openBuiltin(name, `issue view ${number}`);
  const file = issuesOf(home, repo).view(number);
  const { title, body, labels, links, url, problem } = file.issue;
  if (problem) throw new Failure(problem);
  const facts = [file.state, ...labels, ...(links ?? []).map((link) => `blocked by #${link}`)].join(", ");
  if (json) printJson(asJson(file));
  else print(withNotes(`#${number} ${title}\n${facts}\n${url}`, body, file.notes));
}

async function close(name: string, number: number, { notPlanned = false }): Promise<void> {
  const { home, repo } = await openBuiltin(name, `issue close ${number}`);
  const issues = issuesOf(home, repo);
  const { open } = issues.view(number).issue;
  await issues.close(number, notPlanned ? "dropped" : "completed");
  print(`${repo.name} #${number} ${open ? "is" : "was already"} closed as ${issues.view(number).state}`);
}

export function register(program: Command): void {
  const issue = program.command("issue").description("file and read issues in the built-in tracker");
  const command = (name: string, description: string): Command =>
    issue.command(name).description(description).argument("<repo>");
  command("add", "file an issue and print its number")
    .requiredOption("--title <text>", "one line")
    .option("--body <text>", "Markdown")
    .option("--body-file <file>", "read the body from a file, or from standard input with -")
    .option("--label <name>", "in place of the ready label; can be repeated", (name, names: string[] = []) => [
      ...names,
      name,
    ])
    .action(add);
  command("list", "list the open issues")
    .option("--all", "closed ones too")
    .option("--json", "print JSON")
    .action(list);
  command("view", "show an issue and its comments")
    .argument("<n>", "its number", parseNumber)
    .option("--json", "print JSON")
    .action(view);
  command("close", "close an issue")
    .argument("<n>", "its number", parseNumber)
    .option("--not-planned", "the work was not done, so its dependants keep waiting")
    .action(close);
}
