/** Reads `docs/spec.md`: numbered criteria in milestones, each with the command that proves it. */
import { UsageError } from "../rules/errors.ts";
import type { Criterion } from "../rules/proposals.ts";
import { legible, oneLine } from "./safe.ts";
import { readLines } from "./ticket/lines.ts";
import { readPage } from "./ticket/markdown.ts";
import { parseBlocks } from "./ticket/parser.ts";

/** `wording` changes with the words and the commands, and not with ticked boxes, emphasis, wrapping or line ends. */
export type Spec = { criteria: Criterion[]; wording: string };

export const SPEC_BYTES = 256 * 1024;
const MAX_CRITERIA = 200;
const PROBLEMS_SHOWN = 20;

/** A line of prose, or a whole code block. `leads`: it is outside any list, or begins an item of an outer one. */
type Line = { at: number; text: string; heading: number; leads: boolean; number: string; isCode: boolean };
type Problem = [line: number, what: string];

const MILESTONE = /^[^a-z]*(?:milestone\b|m\d+\b|(?:acceptance )?criteria\b)/i;
const CHECKBOX = /^\[[ x]?\]\s*/i;
const NUMBER =
  /^(?:criterion )?([a-z]{0,3}-?\d{1,6}(?:\.\d{1,6}){0,3})(?:[.):](?= |$)| [—–-](?= )|(?<=[a-z.]-?\d+)(?= ))/i;
/** A span is matched first, so that a label inside one is not taken. */
const LABEL = /(`+).*?\1|(?:^|(?<=[\s(]))[*_]{0,3}(verify|proof|command)[*_]{0,3} ?:(?:[*_]{1,3}(?=\s|`|$))?/gi;

function linesOf(markdown: string): Line[] | null {
  const tokens = parseBlocks(markdown, markdown.split("\n").length, {});
  const lines: Line[] = [];
  let [depth, heading, number, opensItem] = [0, 0, "", false];
  for (const { type, tag, info, content, map } of tokens ?? []) {
    const at = (map?.[0] ?? 0) + 1;
    if (type === "heading_open") heading = Number(tag.slice(1));
    if (type === "list_item_close") depth--;
    if (type === "list_item_open") {
      opensItem ||= depth === 0;
      depth++;
      if (opensItem) number ||= info;
    }
    const isCode = type === "fence" || type === "code_block";
    if (!isCode && type !== "inline" && type !== "html_block") continue;
    const shown = content.replace(/(`+).*?\1|<!--[\s\S]*?(?:-->|$)/g, (all, span) =>
      span ? all : all.replace(/./g, ""),
    );
    for (const [below, text] of (isCode ? [content] : shown.split("\n")).entries()) {
      const leads = !isCode && (depth === 0 || opensItem);
      lines.push({ at: at + below, text: text.trim(), heading, leads, number, isCode });
      [heading, number, opensItem] = [0, "", false];
    }
  }
  return tokens && lines;
}

function unstyled(text: string): string {
  return text
    .replace(CHECKBOX, "")
    .replace(/(`+).*?\1|\*+|(?<!\w)_+|_+(?!\w)/g, (found, span) => (span ? found : ""))
    .replace(/\s+/g, " ")
    .trim();
}

/** The words before a `Verify:` label, and what follows it. Its two other names count only before a span or a block. */
function splitAtLabel(text: string): [words: string, value?: string] {
  for (const { 0: label, 2: name, index } of text.matchAll(LABEL)) {
    const [words, value] = [text.slice(0, index), text.slice(index + label.length).trim()];
    const startsClause = /(?:^|[.;(—–-])\s*$/.test(words);
    if (name && (/^verify$/i.test(name) || (startsClause && /^(?:`|$)/.test(value))))
      return [words.replace(/[\s(—–-]+$/, ""), value];
  }
  return [text];
}

/** By the rules of an issue's `Verify:` line. After a bare label, the command is the next line or code block. */
function commandOf(value: string, next: Line | undefined): { command: string } | { why: string } {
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

function readCriteria(lines: Line[], problems: Problem[]): Criterion[] {
  const criteria: (Criterion & { labelled: boolean })[] = [];
  const isMilestone = ({ heading, text }: Line): boolean => heading > 0 && MILESTONE.test(unstyled(text));
  // A spec with no milestones is a single one.
  let milestone = lines.some(isMilestone) ? null : { title: "", heading: 0 };
  let current: (typeof criteria)[number] | null = null;
  for (const [index, line] of lines.entries()) {
    const { at, heading, leads, isCode } = line;
    if (isCode) continue;
    const [typed, value] = splitAtLabel(line.text);
    let words = unstyled(typed);
    if (heading) current = null;
    if (milestone && heading && heading <= milestone.heading) milestone = null;
    if (isMilestone(line)) {
      milestone ??= { title: "", heading };
      if (!/^\W*(?:acceptance )?criteria\W*$/i.test(words)) milestone.title = words;
      continue;
    }
    const [prefix = "", id = line.number] = (leads && !line.number && NUMBER.exec(words)) || [];
    if (milestone && id) {
      words = words.slice(prefix.length).trim();
      current = { id: id.toUpperCase(), text: "", command: "", milestone: milestone.title, line: at, labelled: false };
      criteria.push(current);
    } else if (milestone && leads && CHECKBOX.test(line.text)) {
      problems.push([at, 'this criterion has no number. Next: start it with one, as in "- [ ] 4. …"']);
      current = { id: "", text: "", command: "", milestone: "", line: at, labelled: false };
    }
    if (current && !current.labelled) current.text = `${current.text} ${words}`.trim();
    if (value === undefined) continue;
    const found = commandOf(value, lines[index + 1]);
    if (!current) {
      if ("command" in found)
        problems.push([
          at,
          'this command is in no criterion. Next: put it in a numbered item under a "Milestone" heading',
        ]);
    } else if (current.labelled)
      problems.push([at, `criterion ${current.id} has a second command. Next: join them with &&`]);
    else if ("why" in found) problems.push([at, `the command of criterion ${current.id} is unusable: ${found.why}`]);
    else current.command = found.command;
    if (current) current.labelled = true;
  }
  for (const { id, line, labelled } of criteria) {
    if (!labelled)
      problems.push([line, `criterion ${id} has no command. Next: add a line such as Verify: \`npm test\``]);
  }
  return criteria.map(({ labelled: _, ...criterion }) => ({ ...criterion, text: oneLine(criterion.text, 1000) }));
}

export function refuseLargeSpec(bytes: number, place: string): void {
  if (bytes > SPEC_BYTES)
    throw new UsageError(
      `${place} has ${bytes} bytes, and the limit is ${SPEC_BYTES}. Next: move detail to other pages`,
    );
}

/** Throws a `UsageError` that names each bad line. `place` names the file. */
export function readSpec(source: string, place: string): Spec {
  const lines = linesOf(legible(source).replaceAll("\u00a0", " "));
  if (!lines) throw new UsageError(`${place}: its lists or quotes are too tangled to read. Next: flatten them`);
  const problems: Problem[] = [];
  const criteria = readCriteria(lines, problems);
  const firsts = new Map<string, number>();
  for (const { id, line } of criteria) {
    const first = firsts.get(id);
    if (first) problems.push([line, `criterion ${id} is also on line ${first}. Next: give each a number of its own`]);
    else firsts.set(id, line);
  }
  const surplus = criteria[MAX_CRITERIA];
  if (surplus) problems.push([surplus.line, `the limit is ${MAX_CRITERIA} criteria. Next: build the app in parts`]);
  if (criteria.length + problems.length === 0)
    problems.push([
      1,
      'there is no criterion. Next: add numbered items under a "Milestone" heading, each with a Verify: line',
    ]);
  if (problems.length > 0) {
    const shown = problems.sort(([a], [b]) => a - b).slice(0, PROBLEMS_SHOWN);
    throw new UsageError(shown.map(([line, what]) => `${place}:${line}: ${what}`).join("\n"));
  }
  const words = lines.flatMap(({ text, number, isCode }) => [number && `${number}.`, isCode ? text : unstyled(text)]);
  const essence = [words.filter(Boolean).join(" "), criteria.map(({ id, command }) => [id, command])];
  return { criteria, wording: Bun.SHA256.hash(JSON.stringify(essence), "hex") };
}
