import type { Issue, Ref, RefState } from "../../rules/issue.ts";
import { nearest } from "../../rules/nearest.ts";
import type { Labels } from "../../rules/settings.ts";
import { iso } from "../../rules/time.ts";
import { type Note, splitNotes } from "./notes.ts";
import { type Field, fieldsOf, listOf, textOf, Unreadable } from "./page.ts";
import type { Loaded, Slot } from "./shelf.ts";

/** `stamp` is the time in the file's `labelled` line; `key` is that of the `Once` that made the issue. */
export type IssueFile = { issue: Issue; state: RefState | null; notes: Note[]; stamp: string | null; key: string };

/** Whoever can write the files can do anything that afk can. */
const OWNER = { login: "owner", trusted: true };

const KEYS = ["title", "labels", "state", "status", "blocked_by", "labelled", "key"];

const STATES: [RegExp, RefState][] = [
  [/^(|open|opened|reopened|new|todo)$/i, "open"],
  [/^(closed|completed?|done|resolved|fixed)$/i, "completed"],
  [/^(dropped|not[ _-]planned|won'?t[ _-]?fix|duplicate|cancell?ed)$/i, "dropped"],
];

/** A title may be the text's first heading, in either of Markdown's two forms. */
const HEADING = /^ {0,3}#+[ \t]*(\S.*)\n*|^(\S.*)\n=+[ \t]*(?:\n+|$)/;

function blank({ number, path }: Slot): Issue {
  const empty = { title: "", body: "", labels: [], labelled: null, edits: [], comments: [], links: null };
  return { ...empty, number, url: path, open: true, author: OWNER, hasSubIssues: false };
}

/** Stands in for a file that cannot be read. It may well be ready, so it is shown as such, with the reason it waits. */
export function brokenIssue(slot: Slot, labels: Labels, problem: string): IssueFile {
  const issue = { ...blank(slot), title: slot.path.replace(/.*\//, ""), labels: [labels.ready], problem };
  return { issue, state: null, notes: [], stamp: null, key: "" };
}

/** Throws `Unreadable`. */
export function parseIssue(slot: Slot, { page, modified }: Loaded, own: Labels): IssueFile {
  const fields = fieldsOf(page);
  const refuse = (field: Field | undefined, cause: string): never => {
    throw new Unreadable(slot.path, field?.line ?? 1, cause);
  };
  // Other keys are the person's own, but a misspelt one of these would change what runs.
  for (const field of fields.values()) {
    if (KEYS.includes(field.key)) continue;
    const meant = /^(depends|blocker)/.test(field.key) ? "blocked_by" : nearest(field.key, ["labels", "blocked_by"]);
    if (meant && !fields.has(meant)) refuse(field, `${field.key} is not a field. Did you mean ${meant}?`);
  }

  const stateField = fields.get("state") ?? fields.get("status");
  const word = listOf(stateField).join(", ");
  const written = STATES.find(([words]) => words.test(word))?.[1];
  if (!written) return refuse(stateField, `${stateField?.key} must be open, closed or dropped. Labels go in labels`);
  const state = slot.archived && written === "open" ? "completed" : written;

  const labels = listOf(fields.get("labels")).map((label) => spellLabel(label, own));
  const run = labels.find(
    (label) =>
      label !== own.ready &&
      label
        .toLowerCase()
        .split(/[\s;"'“”[\]]+/)
        .includes(own.ready),
  );
  if (run) refuse(fields.get("labels"), "labels must be plain names with commas between them");

  const links = listOf(fields.get("blocked_by"))
    .flatMap((item) => item.split(/\s+/))
    .map(
      (item): Ref =>
        Number(/^#?(\d{1,9})$/.exec(item)?.[1]) ||
        refuse(fields.get("blocked_by"), "blocked_by takes issue numbers, such as 3, 4"),
    );

  const stampField = fields.get("labelled");
  const stamped = Date.parse(textOf(stampField));
  if (stampField && Number.isNaN(stamped)) refuse(stampField, "labelled is not a time. Remove the line");
  const stamp = stampField ? iso(stamped) : null;
  const at = stamp ?? iso(modified);

  const { body, notes } = splitNotes(page);
  const named = textOf(fields.get("title"));
  const heading = named ? null : HEADING.exec(body);
  const title = named || (heading?.[1] ?? heading?.[2] ?? body.split("\n", 1)[0] ?? "").trim().slice(0, 256);
  if (!title) refuse(undefined, "the issue has neither a title nor a text");

  const issue: Issue = {
    ...blank(slot),
    title,
    body: body.slice(heading?.[0].length),
    open: state === "open",
    labels,
    labelled: labels.includes(own.ready) ? { by: OWNER, at, id: at } : null,
    comments: notes
      .filter(({ kind }) => kind !== "afk")
      .map(({ id, at, body }) => ({ id, at, body, by: OWNER, edits: [] })),
    links,
  };
  return { issue, state, notes, stamp, key: textOf(fields.get("key")) };
}

/** afk's three labels as the settings spell them, in whatever case they were typed. */
export function spellLabel(label: string, own: Labels): string {
  return Object.values(own).find((name) => name.toLowerCase() === label.toLowerCase()) ?? label;
}
