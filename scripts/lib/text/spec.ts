/** Reads `docs/spec.md`: numbered criteria in milestones, each with the command that proves it. */
import { UsageError } from "../rules/errors.ts";
import type { Criterion } from "../rules/proposals.ts";
import { legible, oneLine } from "./safe.ts";
import { readLines } from "./ticket/lines.ts";
import { readPage } from "./ticket/markdown.ts";
import { parseBlocks } from "./ticket/parser.ts";

/** `wording` changes with the words and the commands, and not with ticked boxes, emphasis, wrapping or line ends. */
export type Spec = { criteria: Criterion[]; wording: string };

const SPEC_BYTES = 256 * 1024;
const LINE_CHARACTERS = 4000;
const MAX_CRITERIA = 200;
const PROBLEMS_SHOWN = 20;
const UNDER = 'under a "Milestone" heading';

/** A line of prose, or a whole code block. `leads`: it is outside any list, or begins an item of an outer one. */
type Line = { at: number; text: string; heading: number; leads: boolean; number: string; isCode: boolean };
type Problem = [line: number, what: string];

const MILESTONE = /^[^a-z]*(?:milestone\b|m\d+\b|(?:acceptance )?criteria\b)/i;
const CHECKBOX = /^\[[ x]?\]\s*/i;
const NUMBER =
  /^(?:criterion )?([a-z]{0,3}-?\d{1,6}(?:\.\d{1,6}){0,3})(?:[.):](?= |$)| [—–-](?= )|(?<=[a-z.]-?\d+)(?= ))/i;
/** A span is matched first, so that a label inside one is not taken. */
const LABEL =
  /(?<!`)(`+)(?!`).*?\1|(?:^|(?<=[\s(]))[*_]{0,3}(verify|proof|command)[*_]{0,3} ?:(?:[*_]{1,3}(?=\s|`|$))?/gi;

function linesOf(markdown: string, problems: Problem[]): Line[] {
  const typed = markdown.split("\n");
  const long = typed.findIndex((line) => line.length > LINE_CHARACTERS);
  const tokens = long < 0 && parseBlocks(`${markdown}\n`, typed.length, {});
  if (long >= 0) problems.push([long + 1, `the limit for a line is ${LINE_CHARACTERS} characters. Next: break it up`]);
  else if (!tokens) problems.push([1, "its lists or quotes are too tangled to read. Next: flatten them"]);
  const lines: Line[] = [];
  let [depth, heading, number, opensItem] = [0, 0, "", false];
  for (const { type, tag, info, content, map } of tokens || []) {
    const at = (map?.[0] ?? 0) + 1;
    if (type === "heading_open") heading = Number(tag.slice(1));
    if (type === "list_item_close") depth--;
    if (type === "list_item_open") {
      opensItem ||= depth === 0;
      depth++;
      if (opensItem) number ||= info;
    }
    const isOpen =
      type === "fence"
        ? content.split("\n").length > (map?.[1] ?? 0) - at
        : type === "html_block" && content.lastIndexOf("<!--") > content.lastIndexOf("-->");
    if (isOpen)
      problems.push([at, "this code block or comment is never closed, and hides what follows. Next: close it"]);
    const isCode = type === "fence" || type === "code_block";
    if (!isCode && type !== "inline" && type !== "html_block") continue;
    const shown = content.replace(/(?<!`)(`+)(?!`).*?\1|<!--[\s\S]*?(?:-->|$)/g, (all, span) =>
      span ? all : all.replace(/./g, ""),
    );
    for (const [below, text] of (isCode ? [content] : shown.split("\n")).entries()) {
      const leads = !isCode && (depth === 0 || opensItem);
      lines.push({ at: at + below, text: text.trim(), heading, leads, number, isCode });
      [heading, number, opensItem] = [0, "", false];
    }
  }
  return lines;
}

function unstyled(text: string): string {
  return text
    .replace(CHECKBOX, "")
    .replace(/(?<!`)(`+)(?!`).*?\1|\*+|(?<!\w)_+|_+(?!\w)/g, (found, span) => (span ? found : ""))
    .replace(/\s+/g, " ")
    .trim();
}

/** The words before a `Verify:` label, and what follows it. Its two other names count only before a span or a block. */
function splitAtLabel({ text, isCode }: Line): [words: string, value?: string] {
  for (const { 0: label, 2: name, index } of isCode ? [] : text.matchAll(LABEL)) {
    const [words, value] = [text.slice(0, index), text.slice(index + label.length).trim()];
    const startsClause = /(?:^|[.;(—–-])\s*$/.test(words);
    if (name && (/^verify$/i.test(name) || (startsClause && /^(?:`|$)/.test(value))))
      return [words.replace(/[\s(—–-]+$/, ""), value];
  }
  return [text];
}

/** By the rules of an issue's `Verify:` line. After a bare label, the command is the next line or code block. */
function commandOf(labelled: Line, next: Line | undefined): { command: string } | { why: string } {
  const [, value] = splitAtLabel(labelled);
  if (!value && next?.isCode) {
    const lines = next.text.replace(/\\\n/g, "").split("\n");
    const [command, ...more] = lines
      .map((line) => line.trim().replace(/^\$ +/, ""))
      .filter((line) => /^[^#]/.test(line));
    // In a script only the last line would decide.
    if (more.length > 0) return { why: "its block holds several commands; join them with &&, or put them in a script" };
    return command ? { command } : { why: "its block is empty" };
  }
  const [line] = readLines(readPage(`Verify: ${value || (next?.text.startsWith("`") ? next.text : "")}`, true).blocks);
  return line?.sets?.verify ? { command: line.sets.verify } : { why: line?.note ?? "put the command in backticks" };
}

/** A criterion's own lines, which begin with `prefix`, its number as typed. */
type Item = { id: string; milestone: string; prefix: string; lines: [Line, ...Line[]] };

function isMilestone({ heading, text }: Line): boolean {
  return heading > 0 && MILESTONE.test(unstyled(text));
}

/** Whatever looks meant as a criterion and is not read as one is a problem, or the build would end without it. */
function itemsIn(lines: Line[], problems: Problem[]): Item[] {
  const items: Item[] = [];
  // A spec with no milestones is a single one.
  let milestone = lines.some(isMilestone) ? null : { title: "", heading: 0 };
  let item: Item | null = null;
  for (const [index, line] of lines.entries()) {
    const { at, heading, leads, text } = line;
    const [prefix = "", id = line.number] = (leads && !line.number && NUMBER.exec(unstyled(text))) || [];
    if (heading) item = null;
    if (milestone && heading && heading <= milestone.heading) milestone = null;
    if (isMilestone(line)) {
      milestone ??= { title: "", heading };
      if (!/^\W*(?:acceptance )?criteria\W*$/i.test(unstyled(text))) milestone.title = unstyled(text);
    } else if (milestone && (id || (leads && CHECKBOX.test(text)))) {
      item = { id: id.toUpperCase(), milestone: milestone.title, prefix, lines: [line] };
      items.push(item);
    } else if (item) item.lines.push(line);
    else if (splitAtLabel(line)[1] !== undefined && "command" in commandOf(line, lines[index + 1]))
      problems.push([at, `this command is in no criterion. Next: put it in a numbered item ${UNDER}`]);
  }
  const starts = new Set(items.map(({ lines }) => lines[0].at));
  const landmarks = lines.filter((line) => line.heading || starts.has(line.at));
  for (const [index, line] of landmarks.entries()) {
    if (!isMilestone(line)) continue;
    let next = index + 1;
    while (!starts.has(landmarks[next]?.at ?? 0) && (landmarks[next]?.heading ?? 0) > line.heading) next++;
    if (!starts.has(landmarks[next]?.at ?? 0))
      problems.push([line.at, "this milestone has no criterion. Next: number its items, or remove the heading"]);
  }
  return items;
}

function criterionOf({ id, milestone, prefix, lines }: Item): Criterion | Problem {
  const line = lines[0].at;
  if (!id) return [line, 'this criterion has no number. Next: start it with one, as in "- [ ] 4. …"'];
  const [labelled, again] = lines.filter((each) => splitAtLabel(each)[1] !== undefined);
  if (!labelled) return [line, `criterion ${id} has no command. Next: add a line such as Verify: \`npm test\``];
  if (again) return [again.at, `criterion ${id} has a second command. Next: join them with &&`];
  const end = lines.indexOf(labelled) + 1;
  const found = commandOf(labelled, lines[end]);
  if ("why" in found) return [labelled.at, `the command of criterion ${id} is unusable: ${found.why}`];
  const words = lines.slice(0, end).map((each) => (each.isCode ? "" : unstyled(splitAtLabel(each)[0])));
  return { id, text: oneLine(words.join(" ").slice(prefix.length), 1000), command: found.command, milestone, line };
}

export function refuseLargeSpec(bytes: number, place: string): void {
  if (bytes > SPEC_BYTES)
    throw new UsageError(
      `${place} has ${bytes} bytes, and the limit is ${SPEC_BYTES}. Next: move detail to other pages`,
    );
}

/** Throws a `UsageError` that names each bad line. `place` names the file. */
export function readSpec(source: string, place: string): Spec {
  const problems: Problem[] = [];
  const lines = linesOf(legible(source).replaceAll("\u00a0", " "), problems);
  const criteria: Criterion[] = [];
  const items = itemsIn(lines, problems);
  for (const item of items.slice(0, MAX_CRITERIA)) {
    const found = criterionOf(item);
    const first = item.id && items.find(({ id }) => id === item.id);
    if (Array.isArray(found)) problems.push(found);
    else criteria.push(found);
    if (first && first !== item) {
      const what = `criterion ${item.id} is also on line ${first.lines[0].at}. Next: give each a number of its own`;
      problems.push([item.lines[0].at, what]);
    }
  }
  const surplus = items[MAX_CRITERIA]?.lines[0].at;
  if (surplus) problems.push([surplus, `the limit is ${MAX_CRITERIA} criteria. Next: build the app in parts`]);
  if (items.length + problems.length === 0)
    problems.push([1, `there is no criterion. Next: add numbered items ${UNDER}, each with a Verify: line`]);
  if (problems.length > 0) {
    const shown = problems.sort(([a], [b]) => a - b).slice(0, PROBLEMS_SHOWN);
    throw new UsageError(shown.map(([line, what]) => `${place}:${line}: ${what}`).join("\n"));
  }
  const words = lines.flatMap(({ text, number, isCode }) => [number && `${number}.`, isCode ? text : unstyled(text)]);
  const essence = [words.filter(Boolean).join(" "), criteria.map(({ id, command }) => [id, command])];
  return { criteria, wording: Bun.SHA256.hash(JSON.stringify(essence), "hex") };
}
