import type { Command } from "commander";
import { openMirror } from "../../git/mirror.ts";
import type { Home } from "../../host/home.ts";
import { Failure, messageOf, Refusal, UsageError } from "../../rules/errors.ts";
import type { Source } from "../../rules/settings.ts";
import { type ChangeRequest, closedBy } from "../../tracker/builtin/change-file.ts";
import { changesOf } from "../../tracker/builtin/changes.ts";
import { mergeChange } from "../../tracker/builtin/merge.ts";
import { refreshed } from "../../tracker/builtin/pulls.ts";
import { remoteOf, sync } from "../../tracker/builtin/sync.ts";
import { bodyOf, columns, openBuiltin, withNotes } from "../builtin.ts";
import { parseNumber, print, printJson, warn } from "../context.ts";

type CommentOptions = { body?: string; bodyFile?: string; requestChanges?: boolean };

function asJson(change: ChangeRequest): object {
  const { number, title, state, draft, conflicting, branch, base, head, body } = change;
  const { createdAt: created_at, mergeCommit: merge_commit, notes: comments, url: path } = change;
  const facts = { number, title, state, draft, conflicting, branch, base, head, created_at, merge_commit };
  return { ...facts, closes: closedBy(change), body, comments, path };
}

function asRow({ number, state, draft, conflicting, branch, base, title }: ChangeRequest): string[] {
  const marks = state === "open" ? [draft ? "draft" : state, ...(conflicting ? ["conflicting"] : [])] : [state];
  return [`${number}`, marks.join(", "), `${branch} -> ${base}`, title];
}

/** Where the remote gives no answer, the files still say how things last stood. */
async function latest(home: Home, repo: Source, filed: ChangeRequest[]): Promise<ChangeRequest[]> {
  const fresh = await refreshed(home, repo, filed).catch((error) => {
    warn(`${repo.name} is shown as it was last seen: ${messageOf(error)}`);
    return [];
  });
  const byNumber = new Map(fresh.map((change) => [change.number, change]));
  return filed.map((change) => byNumber.get(change.number) ?? change);
}

async function list(name: string, number: number | undefined, { all = false, json = false }): Promise<void> {
  const { home, repo } = await openBuiltin(name, "pr list");
  const files = changesOf(home, repo);
  const filed = number
    ? { changes: [files.view(number)], problems: [] }
    : files.list(({ archived }) => all || !archived);
  for (const problem of filed.problems) warn(problem);
  const changes = (await latest(home, repo, filed.changes)).filter(({ state }) => number || all || state === "open");
  const [first] = changes;
  if (json) printJson(changes.map(asJson));
  else if (number && first) print(withNotes(`${columns([asRow(first)])}\n${first.url}`, first.body, first.notes));
  else print(columns(changes.map(asRow)) || `${repo.name} has no open change requests`);
}

async function diff(name: string, number: number, { json = false }): Promise<void> {
  const { home, repo } = await openBuiltin(name, `pr diff ${number}`);
  const { heads } = await sync(home, repo);
  const { state, base, from, head } = changesOf(home, repo).view(number);
  // Once merged, the base holds the head, and the difference would be empty.
  const start = (state === "open" ? heads.tips.get(base) : from) ?? from;
  if (!start || !head) throw new Failure(`the commits of ${repo.name} change request ${number} are no longer known`);
  const mirror = openMirror(home, repo.name);
  await mirror.obtain(remoteOf(repo), [start, head]);
  const patch = await mirror.git.run(["diff", "--no-color", "--no-ext-diff", "--no-textconv", `${start}...${head}`]);
  if (json) printJson({ number, base, head, diff: `${patch}\n` });
  else print(patch);
}

async function merge(name: string, number: number, { squash = false, rebase = false }): Promise<void> {
  const { home, repo } = await openBuiltin(name, `pr merge ${number}`);
  if (squash && rebase) throw new UsageError("give --squash or --rebase, not both");
  const { change, already } = await mergeChange(home, repo, number, squash ? "squash" : rebase ? "rebase" : "merge");
  const how = `${already ? "was already" : "is"} merged into ${change.base} as ${change.mergeCommit?.slice(0, 12)}`;
  print(`${repo.name} change request ${number} ${how}`);
}

async function close(name: string, number: number): Promise<void> {
  const { home, repo } = await openBuiltin(name, `pr close ${number}`);
  const files = changesOf(home, repo);
  const [change] = (await latest(home, repo, [files.view(number)])) as [ChangeRequest];
  if (change.state === "merged") throw new Refusal(`${repo.name} change request ${number} is already merged`);
  await files.archive(change);
  print(`${repo.name} change request ${number} is closed. ${change.branch} is left as it is`);
}

async function comment(name: string, number: number, options: CommentOptions): Promise<void> {
  const { home, repo } = await openBuiltin(name, `pr comment ${number}`);
  const body = await bodyOf(options);
  if (!body.trim()) throw new UsageError("the comment is empty. Give --body or --body-file");
  const files = changesOf(home, repo);
  await files.comment(number, options.requestChanges ? "review" : "comment", body);
  const { state } = files.view(number);
  if (state !== "open") warn(`${repo.name} change request ${number} is ${state}, so no run will act on the comment`);
}

export function register(program: Command): void {
  const cr = program.command("cr").description("review and merge change requests in the built-in tracker");
  const command = (name: string, description: string, number = "<n>"): Command =>
    cr.command(name).description(description).argument("<repo>").argument(number, "its number", parseNumber);
  command("list", "list the open change requests, or show one with its comments", "[n]")
    .option("--all", "merged and closed ones too")
    .option("--json", "print JSON")
    .action(list);
  command("diff", "show what a change request changes").option("--json", "print JSON").action(diff);
  command("merge", "merge a change request into its base, with a merge commit")
    .option("--squash", "as one commit")
    .option("--rebase", "as its own commits, on top of the base")
    .action(merge);
  command("close", "close a change request without merging it").action(close);
  command("comment", "comment on a change request; one that starts with /afk starts a fix run")
    .option("--body <text>", "Markdown")
    .option("--body-file <file>", "read the text from a file, or from standard input with -")
    .option("--request-changes", "as a review that asks for changes")
    .action(comment);
}
