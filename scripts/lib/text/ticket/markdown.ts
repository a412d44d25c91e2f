/** One body or comment as GitHub shows it: its Markdown without hidden markup, and its blocks of prose. */

import type { Env, Token } from "markdown-it";
import { cellsOf, languageOf, legible } from "../safe.ts";
import { type Reading, shownHtml, shownTag, startReading } from "./html.ts";
import { parseBlocks, parser } from "./parser.ts";

export type Block = {
  kind: "heading" | "paragraph" | "header" | "row" | "rule";
  /** Inline Markdown without hidden markup. */
  text: string;
  /** The same as typed. */
  raw: string;
  /** Of a table's header or row. */
  cells: string[];
  /** Of a heading. */
  level: number;
  /** How many lists it is inside. */
  depth: number;
  /** It is the first block of a list item. */
  item: boolean;
  /** A `callout` is the writer's own words set off in a quote; a `quotation` is someone else's. */
  quote: "callout" | "quotation" | null;
};

/** `unclosed`: a comment or tag was left open and hides the rest. `tangled`: none of it could be read. */
export type Page = { text: string; blocks: Block[]; unclosed: boolean; tangled: boolean };

const FOOTNOTE = /^\[\^[^\]\s]{1,100}\](?=:)/;

/** `room`: characters left for addresses. One definition can be cited any number of times, and each is written out. */
type Source = Reading & { env: Env; footnotes: Set<string>; room: number };

export function readPage(markdown: string, trusted: boolean): Page {
  const typed = markdown.replace(/^\ufeff|\0/g, "").replace(/\r\n?/g, "\n");
  const lines = typed.split("\n");
  const footnotes = new Set(typed.match(/\[\^[^\]\s]{1,100}\](?!:)/g));
  const source: Source = { ...startReading(typed, trusted), env: {}, footnotes, room: 4 * typed.length };
  const tokens = parseBlocks(typed, lines.length, source.env);
  if (!tokens) return { text: "", blocks: [], unclosed: false, tangled: true };
  // A line that no block accounts for, such as a link definition, is kept only if it is bare structure.
  const out: (string | null)[] = lines.map((line) => (/[^\s>|:=*+_-]/.test(line) ? null : line));
  const blocks: Block[] = [];
  let [depth, quotes, columns, item, footnote] = [0, 0, 0, false, ""];
  let quote: Block["quote"] = null;

  const add = (kind: Block["kind"], text: string, raw: string, level = 0, cells: string[] = []): void => {
    if (quotes) quote ??= isCallout(text, blocks.at(-1)) ? "callout" : "quotation";
    if (text || kind === "rule") blocks.push({ kind, text, raw, cells, level, depth, item, quote });
    item = false;
  };

  for (const [index, token] of tokens.entries()) {
    const { type, content } = token;
    if (type.endsWith("list_open") || type.endsWith("list_close")) depth += token.nesting;
    else if (type === "list_item_open") item = true;
    else if (token.tag === "blockquote") {
      quotes += token.nesting;
      if (!quotes) quote = null;
    }
    if (!token.map) continue;
    const [start, end] = token.map;
    const first = lines[start] ?? "";
    const opener = tokens[index - 1];

    if (type === "hr") add("rule", "", "");
    else if (type === "fence" || (type === "code_block" && !footnote)) {
      if (!source.hiding) for (let at = start; at < end; at++) out[at] = shownCode(token, lines[at] ?? "", at - start);
    } else if (type === "tr_open") {
      const cells = rowAt(tokens, index).map((cell) => shownInline(cell, source));
      const header = opener?.type === "thead_open";
      if (header) columns = cells.length;
      const whole = cellsOf(first).length <= columns && cells.join() === rowAt(tokens, index).join();
      out[start] = whole ? first : `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
      add(header ? "header" : "row", cells.join(" | "), first, 0, cells);
    } else if (type === "inline" || type === "html_block" || type === "code_block") {
      // What this parser takes for indented code is, after a footnote, more of that footnote.
      if (type !== "code_block") footnote = FOOTNOTE.exec(content.slice(content.lastIndexOf("\n[^") + 1))?.[0] ?? "";
      else if (!footnotes.has(footnote)) continue;
      const raw = content.trim();
      const text =
        type === "html_block"
          ? legible(shownHtml(raw, source).replace(/&#\w+;/g, shownEntity)).trim()
          : shownInline(raw, source);
      if (text === raw) for (let at = start; at < end; at++) out[at] = lines[at] ?? "";
      else if (text) out[start] = inPlaceOf(raw, text, first);
      const level = opener?.type === "heading_open" ? Number(opener.tag.slice(1)) : 0;
      add(level ? "heading" : "paragraph", text, raw, level);
    }
  }
  const text = legible(out.filter((line) => line !== null).join("\n"));
  return { text: text.replace(/^\n+/, "").trimEnd(), blocks, unclosed: source.hiding !== null, tangled: false };
}

function isCallout(text: string, previous: Block | undefined): boolean {
  const introduced =
    previous?.kind === "paragraph" && /(?:wrote|said|says|writes|from .*):$/i.test(previous.text.slice(-80));
  return !introduced && /^(?:\[!\w+\]|\*\*|__|\p{Extended_Pictographic})/u.test(text);
}

/** A line of a code block. GitHub shows neither a fence's info string nor the comments of a diagram. */
function shownCode({ type, markup, info }: Token, line: string, offset: number): string | null {
  if (type === "fence" && !offset) return line.slice(0, line.indexOf(markup) + markup.length) + languageOf(info);
  return languageOf(info) === "mermaid" && /^[\s>]*%%/.test(line) ? null : line;
}

/** The cells of the row that opens at `index`, without those past the header's count, which GitHub drops. */
function rowAt(tokens: Token[], index: number): string[] {
  const cells: string[] = [];
  for (let at = index + 2; tokens[at]?.type === "inline"; at += 3) cells.push(tokens[at]?.content ?? "");
  return cells;
}

/** `text` behind the list and quote marks that stood before `raw` on its first line. */
function inPlaceOf(raw: string, text: string, line: string): string {
  const marks = line.slice(0, Math.max(line.lastIndexOf(raw.split("\n", 1)[0] ?? ""), 0));
  return marks + text.replaceAll("\n", `\n${marks.slice(0, 80).replace(/[^>\t]/g, " ")}`);
}

function shownInline(raw: string, source: Source): string {
  const mayHide = source.hiding || /<|\]\(|&#|\[\^|phantom/.test(raw) || (source.env.references && raw.includes("["));
  if (!mayHide) return legible(raw);
  const tokens: Token[] = [];
  const notes = raw.split(/\n(?=[ \t]*\[\^[^\]\s]{1,100}\]:)/);
  const cited = notes.filter((note) => {
    const label = FOOTNOTE.exec(note.trimStart())?.[0];
    return !label || source.footnotes.has(label);
  });
  const inherited = source.hiding;
  parser.inline.parse(cited.join("\n"), parser, source.env, tokens);
  const text = writeInline(tokens, source);
  // The end of a paragraph closes what was opened in it and is closed nowhere else.
  const opened = source.hiding !== inherited && source.hiding?.name;
  if (opened && opened !== "template" && !source.closed.has(opened)) source.hiding = null;
  return legible(text).trim();
}

/** Inline tokens as Markdown again, less comments, attributes, alt text, titles and links with nothing to click. */
function writeInline(tokens: Token[], source: Source): string {
  const parts: string[] = [];
  let link = { at: 0, address: "", bare: false };
  for (const token of tokens) {
    const { type, content, markup } = token;
    if (type === "html_inline") parts.push(shownTag(content, source));
    else if (type === "link_open")
      link = { at: parts.length, address: addressOf(token, source), bare: markup === "autolink" };
    else if (type === "link_close") {
      const label = parts.splice(link.at).join("");
      if (legible(label).trim()) parts.push(link.bare ? `<${label}>` : `[${label}](${link.address})`);
    } else if (source.hiding) continue;
    else if (type === "image") parts.push(`![](${addressOf(token, source)})`);
    else if (type === "code_inline") parts.push(markup + (/^`|`$/.test(content) ? ` ${content} ` : content) + markup);
    else if (type === "text_special") parts.push(legible(content) ? markup : "");
    else if (type === "text") parts.push(content);
    else parts.push("\n");
  }
  return parts.join("").replace(/\$[^$]+\$/g, (maths) => maths.replace(/\\[hv]?phantom[^$]*/, ""));
}

function shownEntity(entity: string): string {
  return legible(parser.utils.unescapeAll(entity)) ? entity : "";
}

/** An address with spaces is a sentence that nobody sees. */
function addressOf(token: Token, source: Source): string {
  const address = String(token.attrGet("href") ?? token.attrGet("src") ?? "");
  source.room -= address.length;
  return source.room < 0 || /\s/.test(address) ? "" : address;
}
