/** What a page declares about other issues: its blockers and its parents. */

import type { Ref } from "../../rules/issue.ts";
import type { Block } from "./markdown.ts";
import {
  BLOCKED_LINE,
  EXCEPT,
  HINT,
  type Label,
  labelOf,
  labelOfIntroduction,
  MAY_DECLARE,
  NONE,
  type Role,
  roleBetween,
  TICKET,
} from "./phrases.ts";
import { numbered, RUN, refsIn, STARTS_WITH_REF, wordsOf } from "./refs.ts";

/** `unread`: declarations of a blocker that name no issue. `doubted`: named beside words about waiting, in no known phrase. */
export type Relations = Record<Role | "doubted", Ref[]> & { unread: string[] };

/** The issue that the page belongs to. */
export type Self = { number: number; github: string | null };

/** A heading, or a label with nothing after it, and the entries under it so far. */
type Scope = Label & {
  /** The heading's level; null for a label. */
  level: number | null;
  depth: number;
  answered: boolean;
  /** It began with a subheading, so later ones divide it. After entries of its own, a subheading ends it. */
  divided: boolean;
  /** Prose that names no issue. It is an introduction if an answer follows, else an unreadable blocker. */
  prose: string | null;
};

type Reader = { self: Self; found: Relations; scopes: Scope[] };

/** Checkboxes, emoji, alert marks and outline numbers. */
const ORNAMENT = /^(?:\[[ xX]\]|\[!\w+\]|:[a-z_]+:|\d+[.)] |[^\p{L}\p{N}#[("“‹?]){1,20}/u;
const ASIDE = /(?<=#\d{1,9}) ?\((?!and |or |also |plus |must |not? |non|optional|soft|related|nice )[^()]{0,300}\)/gi;
const QUOTED = /(?<!\w)["“][^"“”]{0,200}(?:blocked|depends)[^"“”]{0,200}["”]/gi;

export function readRelations(blocks: Block[], self: Self): Relations {
  const reader: Reader = {
    self,
    found: { blocker: [], parent: [], lifted: [], other: [], doubted: [], unread: [] },
    scopes: [],
  };
  let columns: (Label | null)[] = [];
  for (const block of blocks) {
    if (block.kind === "rule") close(reader, () => true);
    else if (block.kind === "header") columns = readHeader(reader, block);
    else if (block.kind === "row") readRow(reader, block, columns);
    else if (block.kind === "heading" && !isUnderlinedEntry(block)) readHeading(reader, block);
    else {
      // A label covers its own list, or else the one paragraph that follows it.
      close(reader, ({ level, depth, answered, prose }) => {
        const left = block.depth < depth || (block.depth === depth && (block.item || answered || prose !== null));
        return level === null && left;
      });
      for (const [index, line] of linesOf(block).entries()) readLine(reader, line, block, block.item && !index);
    }
  }
  close(reader, () => true);
  return reader.found;
}

/** A rule typed straight under an entry makes a heading of it. */
function isUnderlinedEntry({ text }: Block): boolean {
  return /^(?:#\d|none\b)|\n/i.test(text);
}

/** A line that was only wrapped is joined to the one before. */
function linesOf({ text }: Block): string[] {
  return text
    .replace(/(?<=#\d{1,9})\n(?=#\d{1,9}$)/gm, ", ")
    .replace(/(?<=\b(?:by|on|and|not|longer|after|until|once)|#\d{1,9},)\n *(?=[#a-z])/g, " ")
    .split("\n");
}

function close({ scopes, found }: Reader, isOver: (scope: Scope) => boolean): void {
  for (let scope = scopes.at(-1); scope && isOver(scope); scope = scopes.at(-1)) {
    if (!scope.answered && scope.prose) found.unread.push(scope.prose);
    scopes.pop();
  }
}

function open({ scopes }: Reader, label: Label, level: number | null, depth: number): void {
  const outer = scopes.at(-1);
  if (outer && !outer.answered) outer.answered = outer.divided = true;
  scopes.push({ role: label.role, loose: label.loose, level, depth, answered: false, divided: false, prose: null });
}

function bare(markdown: string): string {
  return wordsOf(markdown).replace(ORNAMENT, "");
}

function readHeading(reader: Reader, block: Block): void {
  close(reader, ({ level }) => level === null || level >= block.level);
  const label = labelOf(bare(block.text).replace(/[^\w)]{1,9}$/, ""));
  const outer = reader.scopes.at(-1);
  if (label) open(reader, label, block.level, 0);
  else if (outer && (outer.divided || !outer.answered)) open(reader, { ...outer, loose: true }, block.level, 0);
  else {
    close(reader, () => true);
    readLine(reader, block.text, block, false);
  }
}

/** The labels of a table's columns. A header such as `| Blocked by | #3 |` is a row like the rest. */
function readHeader(reader: Reader, block: Block): (Label | null)[] {
  if (!/#\d/.test(bare(block.text))) return block.cells.map((cell) => labelOf(bare(cell)));
  readRow(reader, block, []);
  return [];
}

function readRow(reader: Reader, block: Block, columns: (Label | null)[]): void {
  const [first = "", ...rest] = block.cells;
  if (!columns.some((label) => label && label.role !== "other")) {
    readLine(reader, `${first.replace(/:(?=\**$)/, "")}: ${rest.join(" — ")}`, block, true);
    return;
  }
  // In a plan of several issues, a row that starts with another one tells of that one's blockers.
  const subject = columns[0] ? null : STARTS_WITH_REF.exec(bare(first).replace(/^\d+$/, "#$&"))?.[0];
  if (subject && subject !== `#${reader.self.number}`) return;
  for (const [index, label] of columns.entries()) {
    if (label) readEntry(reader, bare(block.cells[index] ?? ""), { ...label, loose: true });
  }
}

function readLine(reader: Reader, markdown: string, block: Block, item: boolean): void {
  if (!reader.scopes.length && !MAY_DECLARE.test(markdown)) return;
  const words = bare(markdown).replace(QUOTED, "‹quote›");
  const [, name = words, value = ""] = /^([^:#]{1,60}?) ?(?::| [—–→-] )(.*)$/.exec(words) ?? [];
  const scope = reader.scopes.at(-1);
  const introduced = scope?.role === "blocker" ? null : labelOfIntroduction(words);
  const label = labelOf(name) ?? introduced;
  if (label && (label === introduced || !value.trim())) {
    if (/~|<(?:del|s)>/.test(markdown)) return;
    close(reader, ({ level, depth }) => level === null && depth >= block.depth);
    open(reader, label, null, block.depth);
  } else if (label?.role === "other") readProse(reader, value.replace(ORNAMENT, ""), markdown.replace(/^\W+/, ""));
  else if (label) {
    if (scope && label.role === scope.role) scope.answered = true;
    readEntry(reader, value.replace(ORNAMENT, ""), label);
  } else if (scope?.answered && !item && /^(?:\*\*[^*#]+\*\*:?|[\w ]{1,30}:)$/.test(markdown.trim())) {
    // A bold line or an unknown label stands for a heading.
    close(reader, () => true);
  } else if (scope && scope.role !== "other")
    readInScope(reader, scope, words, markdown, item && block.depth <= scope.depth + 1);
  else {
    if (scope) scope.answered = true;
    readProse(reader, words, markdown);
  }
}

function readInScope(reader: Reader, scope: Scope, words: string, markdown: string, listed: boolean): void {
  const ticked = /^\[x\]/i.test(markdown);
  if (listed && words.endsWith(":") && !words.includes("#")) open(reader, scope, null, scope.depth + 1);
  else if (
    listed ||
    STARTS_WITH_REF.test(words) ||
    (!scope.answered && (NONE.test(words) || /#\d/.test(numbered(words))))
  ) {
    if (!(ticked || /~~/.test(markdown)) || /#\d/.test(words)) readEntry(reader, words, scope);
    scope.answered ||= words !== "" || listed;
  } else {
    if (isUnread(words, scope)) scope.prose ??= words;
    readProse(reader, words, markdown);
  }
}

function isUnread(words: string, { role, loose }: Label): boolean {
  return role === "blocker" && !NONE.test(words) && (!loose || TICKET.test(words));
}

/** The value of a label, or one entry under it. */
function readEntry(reader: Reader, entry: string, label: Label): void {
  const words = label.loose ? entry : numbered(entry);
  const rest = readRuns(reader, words, label.role);
  const unnamed =
    rest === null ? words : /^(?:,? (?:and|\+|plus) (?=the |an? |[A-Z])|, (?=[A-Z]+-\d))([^.;]*)/.exec(rest)?.[1];
  if (unnamed && isUnread(unnamed, label)) reader.found.unread.push(words);
}

/** A sentence outside any label. With no number it declares a blocker only if it plainly speaks of other work. */
function readProse(reader: Reader, words: string, markdown: string): void {
  const [, subject, phrase = "", object = ""] = BLOCKED_LINE.exec(words) ?? [];
  const sentence = object.split(/\. /, 1)[0] ?? "";
  if (/#\d/.test(sentence) && /^block/i.test(phrase)) readRuns(reader, object, "blocker");
  else readRuns(reader, words, /\(#\d/.test(sentence) ? "blocker" : null);
  if (!object || /(?<![\w-])(?:[\w.-]+\/[\w.-]+)?#\d/.test(sentence.slice(0, 300)) || NONE.test(object)) return;
  const titled = /^(?:\*\*|__)|\bon (?:\*\*|\[|["“])/.test(markdown) || TICKET.test(sentence);
  const blocked =
    !subject && /^block/i.test(phrase) && !/\b(?:CORS|CSP|policy|client|firewall|default)\b/.test(sentence);
  if (titled || blocked) reader.found.unread.push(words);
}

/**
 * Files each run of references under the role that its own words give it, or else the one that it inherits.
 * Returns the words after the last run; null if there is no run.
 */
function readRuns({ self, found }: Reader, line: string, given: Role | null): string | null {
  if (!line.includes("#")) return null;
  const words = line.replace(ASIDE, "");
  const none = given !== null && NONE.test(words);
  let inherited = none ? null : given;
  let previous = "";
  let from = 0;
  for (const { 0: run, index } of words.matchAll(RUN)) {
    const between = words.slice(from, index);
    const lead = between.slice(-80);
    from = index + run.length;
    // A new sentence, or the description of the last reference, may name issues in passing.
    if (previous && /[.!?](?: |$)|^ ?[—–:-] |^,? (?:which|because|since|so|as|but)\b/.test(between)) {
      if (!/(?:[;,]| and) $/.test(lead)) inherited = null;
    }
    // In prose a role carries on only along a list, as in "needs #1 for the schema and #2 for the API".
    if (!given && !/(?:[;,]| and) $|\($/.test(lead)) inherited = null;
    const tail = words.slice(from, from + 80);
    const stated = roleBetween(lead, tail);
    const ofAnother =
      previous &&
      previous !== `#${self.number}` &&
      /^,? (?:which |is |are )*(?:depends?|requires?|needs?|blocked) /.test(between);
    const excepted = none && EXCEPT.test(lead) && !/^ \w/.test(words.slice(from, from + 2));
    const role = ofAnother ? "other" : (stated ?? (excepted ? given : inherited));
    [inherited, previous] = [role, run];
    if (!role && (none || !HINT.test(`${lead.split(". ").at(-1)} ${tail.split(". ", 1)}`))) continue;
    const list = found[role ?? "doubted"];
    const refs = list.length < 10_000 ? refsIn(run, self.github) : [];
    if (refs) list.push(...refs.filter((ref) => given || ref !== self.number));
    else if (role === "blocker") found.unread.push(words);
  }
  return previous ? words.slice(from) : null;
}
