// The agent's command. It reads a snapshot and appends to an outbox, so it needs neither token nor network.
// It runs inside the sandbox, where afk's packages are hidden, so it imports none.
import { appendFileSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { readJson } from "./lib/host/files.ts";
import { Failure, messageOf, UsageError } from "./lib/rules/errors.ts";
import { flawOf } from "./lib/rules/proposals.ts";
import {
  MESSAGE_CHARACTERS,
  type Message,
  OPEN_CRITERIA,
  OUTBOX_BYTES,
  OUTBOX_COUNTS,
  readOutbox,
  type Snapshot,
} from "./lib/session/contract.ts";

const USAGE = `labctl issue view [n]                 this issue, or another that the list shows
labctl issue list                     the issues that were known when this run began
labctl issue comment <text>           posted on this issue when the run ends
labctl issue propose --key K --title T --body B [--criteria 1,2] [--after K1,K2]
                                      a planner's: an issue for the next wave
labctl pr create --title T --body B   the pull request that opens once the gate is green
labctl blocked <what is missing>      hand the issue to a person
labctl already-done [where]           nothing needs to change
labctl note <decision and why>        add to the decision journal

Text can also be given with --body, or with --body-file (- is standard input). view and list take --json.`;

const OPTIONS = {
  title: { type: "string", short: "t" },
  body: { type: "string", short: "b" },
  "body-file": { type: "string", short: "F" },
  key: { type: "string" },
  criteria: { type: "string", multiple: true },
  after: { type: "string", multiple: true },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

const { AFK_ISSUES = "", AFK_OUTBOX = "" } = process.env;

function post(type: Message["type"], text: string, title = ""): string {
  if (!text && !title && type !== "already-done") throw new UsageError("the text is missing");
  if (Math.max(text.length, title.length) > MESSAGE_CHARACTERS)
    throw new Failure(`the limit is ${MESSAGE_CHARACTERS} characters`);
  const line = `${JSON.stringify({ type, title, text })}\n`;
  if (Bun.file(AFK_OUTBOX).size + Buffer.byteLength(line) > OUTBOX_BYTES) throw new Failure("the outbox is full");
  const posted = readOutbox(AFK_OUTBOX).filter((message) => message.type === type);
  if (type === "comment" && posted.length >= OUTBOX_COUNTS[type])
    throw new Failure(`the limit is ${posted.length} comments`);
  appendFileSync(AFK_OUTBOX, line);
  return "Recorded. afk acts on it when this run ends.";
}

type Proposed = { key?: string; title?: string; criteria?: string[]; after?: string[] };

function propose({ key = "", title = "", criteria = [], after = [] }: Proposed, body: string): string {
  const open = readJson<string[]>(join(dirname(AFK_ISSUES), OPEN_CRITERIA));
  if (!open) throw new UsageError("only a planner proposes issues. Next: labctl issue comment");
  const words = (lists: string[]): string[] => lists.join().match(/[^\s,]+/g) ?? [];
  const proposal = { key, title, body, criteria: words(criteria).map((id) => id.toUpperCase()), after: words(after) };
  const flaw = flawOf(proposal, open);
  if (flaw) throw new UsageError(flaw);
  return post("proposal", JSON.stringify(proposal));
}

function answer(): string {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (values.help || positionals.length === 0) return USAGE;
  if (!AFK_OUTBOX) throw new UsageError("it works only inside a run. For your own use there is afk issue");
  const command = positionals.splice(0, ["issue", "pr"].includes(positionals[0] ?? "") ? 2 : 1).join(" ");
  const file = values["body-file"];
  const text = (file ? readFileSync(file === "-" ? 0 : file, "utf8") : (values.body ?? positionals.join(" "))).trim();
  const issues = (): Snapshot => readJson<Snapshot>(AFK_ISSUES) ?? [];
  switch (command) {
    case "issue view": {
      const issue = issues().find(({ number }) => !text || `${number}` === text.replace("#", ""));
      if (!issue) throw new Failure(`this run was not given issue ${text}. Next: labctl issue list`);
      return values.json ? JSON.stringify(issue) : `#${issue.number} ${issue.title}\n\n${issue.text}`;
    }
    case "issue list": {
      const list = issues().map(({ number, title }) => ({ number, title }));
      return values.json ? JSON.stringify(list) : list.map(({ number, title }) => `#${number} ${title}`).join("\n");
    }
    case "issue comment":
      return post("comment", text);
    case "issue propose":
      return propose(values, text);
    case "pr create":
      return post("pr", text, values.title);
    case "blocked":
    case "already-done":
    case "note":
      return post(command, text);
    default:
      throw new UsageError(`there is no command "${command}"\n\n${USAGE}`);
  }
}

try {
  console.log(answer());
} catch (error) {
  console.error(`labctl: ${messageOf(error)}`);
  process.exitCode = error instanceof Failure ? error.exitCode : 2;
}
