import type { Actor, Issue, Ref, Ticket } from "../../rules/issue.ts";
import type { IssueLines } from "../../rules/settings.ts";
import { accessUnknown, outsiderOf, whyUntrusted } from "../../rules/trust.ts";
import { oneLine } from "../safe.ts";
import { type Line, MAY_HOLD_LINE, readLines } from "./lines.ts";
import { type Block, type Page, readPage } from "./markdown.ts";
import { readRelations, type Self } from "./relations.ts";
import { pathsIn, scopeWarnings } from "./scope.ts";

/** Of the body and the trusted comments together. GitHub allows 65,536 in each. */
export const MAX_CHARACTERS = 500_000;
export const MAX_BLOCKERS = 200;
const MAX_LINE_WARNINGS = 20;
const TANGLED = "its lists or quotes are too tangled to read; flatten them, or put that text in a code block";

/** The body or a comment. `outsider` is someone who wrote in it and is not known to be trusted. */
type Writing = { body: string; outsider: Actor | null; heading: string };
type Part = Writing & Page;

/** Reads an issue as its labeller approved it. `github` is this repo's `owner/repo`. */
export function readTicket(issue: Issue, github: string | null): Ticket {
  const untrusted = whyUntrusted(issue);
  const body: Writing = { body: issue.body, outsider: outsiderOf(issue), heading: "" };
  const comments = issue.comments.map((comment) => ({
    body: comment.body,
    outsider: outsiderOf(comment),
    heading: `---\n\nComment by ${oneLine(comment.by.login)}:\n\n`,
  }));
  const isWithheld = untrusted && body.outsider;
  const approved = [...(isWithheld ? [] : [body]), ...comments.filter(({ outsider }) => !outsider)];
  const size = approved.reduce((sum, writing) => sum + writing.body.length, 0);
  if (size > MAX_CHARACTERS) {
    const unreadable = `its text has ${size} characters, over the limit of ${MAX_CHARACTERS}; shorten it`;
    const blockers = issue.links ?? [];
    return { issue, untrusted, text: "", blockers, unreadable, parents: [], lines: {}, paths: [], warnings: [] };
  }

  const parts = approved.map((writing) => ({ ...writing, ...readPage(writing.body, !writing.outsider) }));
  const blocks = parts.flatMap((part) => part.blocks);
  const shown = parts.filter((part) => part.text);
  const text = shown.map((part) => part.heading + part.text).join("\n\n");
  const relations = relationsOf(parts, issue.links, { number: issue.number, github });
  const settings = settingsOf(parts, comments);
  // A comment that may be a maintainer's may hold the brief or a blocker.
  const unknown = comments.find(({ outsider }) => outsider?.trusted === null)?.outsider;
  return {
    issue,
    untrusted: untrusted ?? (settings.unknown ? accessUnknown(settings.unknown) : null),
    text,
    blockers: relations.blockers,
    unreadable: relations.unreadable ?? (unknown ? accessUnknown(unknown) : null),
    parents: relations.parents,
    lines: settings.lines,
    paths: pathsIn(text),
    warnings: [
      ...settings.warnings,
      ...relations.warnings,
      ...(parts.some((part) => part.unclosed)
        ? ["an unclosed HTML comment or tag hides the text after it; close it"]
        : []),
      ...(isWithheld ? [] : scopeWarnings(blocks, text)),
    ],
  };
}

function relationsOf(
  parts: Part[],
  links: Ref[] | null,
  self: Self,
): Pick<Ticket, "blockers" | "unreadable" | "parents" | "warnings"> {
  const [declared, quoted, doubted] = [new Set<Ref>(), new Set<Ref>(), new Set<Ref>()];
  const parents = new Set<number>();
  let unread: string | undefined;
  for (const { blocks, heading } of parts) {
    // In a comment even a bold quote is likely to be a reply.
    const isOwn = ({ quote }: Block): boolean => !quote || (quote === "callout" && !heading);
    const quotes = blocks.filter((block) => !isOwn(block));
    const own = readRelations(blocks.filter(isOwn), self);
    for (const ref of own.lifted) declared.delete(ref);
    for (const ref of own.blocker) declared.add(ref);
    for (const ref of own.parent) if (typeof ref === "number" && ref !== self.number) parents.add(ref);
    for (const ref of own.doubted) doubted.add(ref);
    for (const ref of readRelations(quotes, self).blocker) quoted.add(ref);
    unread ??= own.unread[0];
  }
  // GitHub's names ignore case.
  const blockers = [
    ...new Map([...(links ?? []), ...declared].map((ref) => [String(ref).toLowerCase(), ref])).values(),
  ];
  const known = new Set([...blockers, ...parents]);
  const warn = (refs: Set<Ref>, word: (list: string) => string): string[] => {
    const names = [...refs.difference(known)].map((ref) => (typeof ref === "number" ? `#${ref}` : ref));
    return names.length ? [word(oneLine(names.join(", "), 80))] : [];
  };
  return {
    blockers: blockers.slice(0, MAX_BLOCKERS),
    unreadable: parts.some((part) => part.tangled) ? TANGLED : whyUnreadable(links, unread, blockers.length),
    parents: [...parents],
    warnings: [
      ...warn(quoted, (list) => `a blocker in a quote is ignored (${list}); unquote it if it holds`),
      ...warn(doubted, (list) => `it does not wait for ${list}; if it should, write "Blocked by ${list}"`),
    ],
  };
}

function whyUnreadable(links: Ref[] | null, unread: string | undefined, count: number): string | null {
  if (unread) return `the blocker "${oneLine(unread, 80)}" cannot be read as an issue; write it as #n, or remove it`;
  if (count > MAX_BLOCKERS) return `it names over ${MAX_BLOCKERS} blockers; name fewer`;
  return links ? null : "its dependency links could not all be read; check that the token can read the linked repos";
}

/** `unknown`: the writer of a setting line whose access could not be read. */
function settingsOf(
  parts: Part[],
  comments: Writing[],
): { lines: IssueLines; warnings: string[]; unknown: Actor | null } {
  const lines: IssueLines = {};
  const warnings = new Set<string>();
  let unknown: Actor | null = null;
  // A stranger's words stay out of the warning too.
  const ignore = ({ name }: Line, { login }: Actor): void => {
    warnings.add(
      `a ${name}: line is ignored, since ${oneLine(login)} is not trusted; repeat it in a comment of your own`,
    );
  };
  for (const { blocks, outsider } of parts) {
    const earlier = new Map<string, string>();
    for (const line of readLines(blocks)) {
      const typed = `"${oneLine(line.typed, 80)}"`;
      if (outsider?.trusted === null) unknown = outsider;
      if (outsider) ignore(line, outsider);
      else if (!line.sets) warnings.add(`${typed} is ignored: ${line.note}`);
      else {
        const replaced = earlier.get(line.name) ?? typed;
        if (replaced !== typed) warnings.add(`${replaced} is ignored: ${typed} comes later`);
        if (line.note) warnings.add(`${typed} ${line.note}`);
        earlier.set(line.name, typed);
        Object.assign(lines, line.sets);
      }
    }
  }
  // Anyone can post comments, so only so much of theirs is parsed.
  let allowance = MAX_CHARACTERS;
  for (const { body, outsider } of comments) {
    if (!outsider || body.length > allowance || !MAY_HOLD_LINE.test(body)) continue;
    allowance -= body.length;
    for (const line of readLines(readPage(body, false).blocks)) ignore(line, outsider);
  }
  const more = warnings.size - MAX_LINE_WARNINGS;
  const listed = [...warnings].slice(0, MAX_LINE_WARNINGS);
  return { lines, warnings: more > 0 ? [...listed, `${more} more warnings about setting lines`] : listed, unknown };
}
