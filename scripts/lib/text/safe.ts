/** Keeps text from an issue or an agent as text. Ticks load this, so it uses no parser. */

export { findSecret, isSecret, redact } from "./secrets.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const TERMINAL_ESCAPE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]+/gu;

/** A zero-width space. It splits a construct for a parser and not for a reader, in titles as in Markdown. */
const GAP = "\u200b";

const KEYWORD = "(?<![a-z0-9])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)";
const REF = String.raw`(?:([\w.-]+/[\w.-]+)?#|GH-|https?://[^\s/]+/([\w.-]+/[\w.-]+)/(?:issues|pull)/)(\d+)`;
const CLOSING = new RegExp(String.raw`${KEYWORD}(?![a-z0-9])[\s:]*${REF}`, "gi");
/** Wider than CLOSING: markup between the keyword and the issue is gone by the time GitHub looks. */
const MAY_CLOSE = new RegExp(
  String.raw`${KEYWORD}(?![a-z0-9])(?=[\s:*_~\\<>[\x60]*(?:(?:[a-z0-9][\w.-]{0,99}/[\w.-]{1,100})?\\?#\d|GH-\d|(?:https?://|www\.|github\.com/)\S{1,250}/(?:issues|pull)/\d)|[\s:*_~]*\[[^\]]{0,250}\]\()`,
  "gi",
);

/** A backtick after a backslash or inside a URL opens no span, so those are matched first. */
const SPAN = /\\[\\`]|(?::\/\/|www\.)\S*|(?<!`)(`+)(?!`).{1,2000}?(?<!`)\1(?!`)/gi;
const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
/** GitHub draws these, and so shows less than was typed. */
const DRAWN = /^(?:mermaid|math|geojson|topojson|stl)$/i;

/** Without terminal escapes, control and bidi characters. Newlines and tabs stay. */
export function plain(text: string): string {
  return text
    .replace(/\r\n?|[\u2028\u2029]/g, "\n")
    .replace(TERMINAL_ESCAPE, "")
    .replace(CONTROL, "");
}

/** `plain`, and without characters that take no space, but for a single one that shapes an emoji or joins letters. */
export function legible(text: string): string {
  if (!/[^\t\n -~]/.test(text)) return text;
  return plain(text).replace(INVISIBLE, (run: string, at: number, whole: string) => {
    const [before, after] = [whole.charCodeAt(at - 1), whole.charCodeAt(at + run.length)];
    const joins = /^\ufe0f?[\u200c\u200d]$/.test(run) && before > 0x5ff && after > 0x5ff;
    return joins || (run === "\ufe0f" && (before > 0xa0 || after === 0x20e3)) ? run : "";
  });
}

/** `plain` on one line of at most `max` characters. */
export function oneLine(text: string, max = 200): string {
  const line = plain(text).replace(/\s+/g, " ").trim();
  return line.length <= max ? line : `${line.slice(0, Math.max(max - 1, 0)).replace(/[\ud800-\udbff ]$/u, "")}…`;
}

export function lastLines(text: string, count: number): string {
  return count > 0 ? text.trimEnd().split("\n").slice(-count).join("\n") : "";
}

/** The issues that a commit message would close, as `#12` or `owner/repo#12`. */
export function closingRefs(text: string): string[] {
  const refs = [...text.matchAll(CLOSING)].map(([, repo, urlRepo, n]) => `${repo ?? urlRepo ?? ""}#${Number(n)}`);
  return [...new Set(refs)];
}

/** A code block that the text cannot escape. Put it at the start of a line. */
export function fenced(text: string, language = ""): string {
  const body = disarmed(legible(text)).replace(/\n$/, "");
  const fence = backticksFor(body, 3);
  return `${fence}${language}\n${body}\n${fence}`;
}

/** An inline span that the text cannot escape. */
export function code(text: string): string {
  const body = disarmed(legible(text)).replace(/\n/g, " ") || " ";
  const ticks = backticksFor(body, 1);
  const pad = /^`|`$/.test(body) ? " " : "";
  return `${ticks}${pad}${body}${pad}${ticks}`;
}

/**
 * Markdown that reads the same but does nothing: no mention, closing keyword, hidden text, marker, `/afk` ask, image
 * or open construct. It guesses at no parse: each fence is written anew and each stray backtick escaped, so what is
 * left alone as code is code for GitHub too.
 */
export function inert(markdown: string): string {
  const lines = disarmed(legible(markdown)).split("\n");
  const parts: string[] = [];
  let from = 0;
  for (let at = 0; at < lines.length && lines.length > 1; at++) {
    const [, indent = "", fence, info = ""] = FENCE.exec(lines[at] ?? "") ?? [];
    if (!fence) continue;
    // Even when empty, so that a fence starts and ends a line wherever the caller puts the text.
    parts.push(inertProse(lines.slice(from, at)));
    const body: string[] = [];
    for (at++; at < lines.length && !closes(lines[at] ?? "", fence); at++) {
      body.push((lines[at] ?? "").replace(/^[ \t]+/, (space) => space.slice(indent.length)));
    }
    parts.push(fenced(body.join("\n"), DRAWN.test(info.trim()) ? "" : languageOf(info)));
    from = at + 1;
  }
  return [...parts, inertProse(lines.slice(from))].join("\n");
}

/** The language that a fence's info string names. GitHub shows none of that string, so the rest is dropped. */
export function languageOf(info: string): string {
  return /^[\w+#.-]{1,20}(?!\S)/.exec(info.trim())?.[0] ?? "";
}

/** The cells of a table row, as typed. */
export function cellsOf(row: string): string[] {
  return row
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/);
}

/** What acts even from inside code: markers are sought in the raw text, and a PR's body can become a commit message. */
export function disarmed(text: string): string {
  return text.replace(MAY_CLOSE, "$& issue").replace(/<(?=!--\s*afk)/gi, `<${GAP}`);
}

function backticksFor(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

function closes(line: string, fence: string): boolean {
  return line.trimStart().startsWith(fence) && /^(?:`+|~+)$/.test(line.trim());
}

function inertProse(lines: string[]): string {
  const paragraphs = lines.join("\n").split(/(?<=\n)(?=[ \t]*\n)/);
  return paragraphs.map((paragraph) => withoutLossyTable(paragraph.split("\n")).map(inertLine).join("\n")).join("");
}

/** A table drops surplus cells and cuts a span at a pipe. One that would do either is left as lines of text. */
function withoutLossyTable(lines: string[]): string[] {
  const isRule = (line: string): boolean => /^[\s>|:-]+$/.test(line) && line.includes("-") && /[|:]/.test(line);
  const rules = lines.filter(isRule);
  const columns = rules.reduce((least, rule) => Math.min(least, rule.match(/-+/g)?.length ?? 0), Infinity);
  const isLossy = (line: string): boolean =>
    cellsOf(line).length > columns || [...line.matchAll(SPAN)].some(([span, ticks]) => ticks && /(?<!\\)\|/.test(span));
  return rules.length && lines.some(isLossy) ? lines.map((line) => (isRule(line) ? GAP + line : line)) : lines;
}

function inertLine(line: string): string {
  let done = "";
  let from = 0;
  for (const { 0: span, 1: ticks, index } of line.matchAll(SPAN)) {
    if (!ticks) continue;
    done += inertWords(line.slice(from, index)) + span;
    from = index + span.length;
  }
  return (done + inertWords(line.slice(from))).replace(/^(\s*)(?=\/afk)/i, `$1${GAP}`);
}

/** Splits, in turn: mentions; tags, entities, images and fences; definitions and links that can hide words; maths. */
function inertWords(words: string): string {
  return words
    .replace(/\\[\\`]|`/g, (found) => (found === "`" ? "\\`" : found))
    .replace(/:\/\/[^\s/]*\/\S*/g, (url) => url.replaceAll("@", "%40"))
    .replace(/(?<![a-z0-9])@(?!\s)/gi, `@${GAP}`)
    .replace(/<(?!\s|https?:\/\/[^\s<>\\]{1,2000}>)|&(?=#?\w+;)|!(?=\[)|~(?=~~)/g, `$&${GAP}`)
    .replace(/\](?=:|\((?![^\s()<>`\\]{1,2000}\)))|\[\s*\](?=\()/g, `$&${GAP}`)
    .replace(/\\(?=[hv]?phantom|(?:text)?color)/g, `$&${GAP}`);
}
