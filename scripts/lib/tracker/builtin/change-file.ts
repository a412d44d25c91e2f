import type { PullRequest } from "../../rules/issue.ts";
import { iso } from "../../rules/time.ts";
import { type Note, splitNotes } from "./notes.ts";
import { fieldsOf, textOf, Unreadable } from "./page.ts";
import type { Loaded, Slot } from "./shelf.ts";

/** The built-in tracker's pull request. `head` is the branch's tip when it was last seen. */
export type ChangeRequest = PullRequest & {
  title: string;
  body: string;
  branch: string;
  notes: Note[];
  /** The base's tip when it was opened. */
  from: string | null;
  /** What `afk cr merge` was about to push. If the base holds it, the merge happened, whatever became of the command. */
  merging: string | null;
  /** Closed, with all that follows from that done. */
  settled: boolean;
  /** With its base. Null while unknown. */
  conflicting: boolean | null;
};

/** The branch is in the file's name, so that a search by branch opens no other closed file. */
export function suffixOf(branch: string): string {
  return `-${branch.replace(/[^\w.]+/g, "-").slice(0, 100)}`;
}

/** Throws `Unreadable`. */
export function parseChange({ number, path, archived }: Slot, { page, modified }: Loaded): ChangeRequest {
  const fields = fieldsOf(page);
  function field(key: string, form: RegExp, what: string): string {
    const text = textOf(fields.get(key));
    if (!form.test(text)) throw new Unreadable(path, fields.get(key)?.line ?? 1, `${key} must be ${what}`);
    return text;
  }
  const branch = (key: string): string => field(key, /^[^-\s]\S*$/, "the name of a branch");
  const commit = (key: string): string | null => field(key, /^([\da-f]{40}|[\da-f]{64}|)$/, "a full commit id") || null;

  const mergeCommit = commit("merged");
  const closed = /closed/i.test(field("state", /^(open|closed|)$/i, "open or closed")) || archived;
  const { body, notes } = splitNotes(page);
  return {
    number,
    url: path,
    title: textOf(fields.get("title")) || (/^#+\s*(.*)/.exec(body)?.[1] ?? branch("branch")),
    body,
    notes,
    state: mergeCommit ? "merged" : closed ? "closed" : "open",
    draft: /true|yes/i.test(field("draft", /^(true|yes|false|no|)$/i, "true or false")),
    branch: branch("branch"),
    base: branch("base"),
    head: commit("head") ?? "",
    from: commit("from"),
    merging: commit("merging"),
    mergeCommit,
    createdAt: iso(Date.parse(textOf(fields.get("created"))) || modified),
    settled: archived,
    conflicting: null,
  };
}

/** The issues named as in `Closes #12`, outside quoted code. */
export function closedBy({ body }: ChangeRequest): number[] {
  let fence = "";
  const prose = body.split("\n").filter((line) => {
    const marks = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (marks?.startsWith(fence)) fence = fence ? "" : marks;
    return !fence && !marks;
  });
  const text = prose.join("\n").replace(/`[^`\n]*`/g, "");
  return [...text.matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b/gi)].map(([, n]) => Number(n));
}
