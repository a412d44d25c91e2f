import { Failure } from "../../rules/errors.ts";

/**
 * A Markdown file with front matter, kept as lines so that a rewrite changes only those that it means to. The front
 * matter is read line by line and not as YAML, which would reject `title: Fix: x` and cut `title: Undo #12` short.
 */
export type Page = {
  path: string;
  /** What precedes the front matter's fields: a byte-order mark, empty lines and the opening dashes. */
  opening: string[];
  front: string[];
  closing: string;
  rest: string[];
  newline: string;
};

/** `from` and `to` index `front`; `parts` is the text after the colon, then each line that continues it. */
export type Field = { key: string; from: number; to: number; line: number; parts: string[] };

/** A file that a person has to mend. */
export class Unreadable extends Failure {
  constructor(path: string, line: number, cause: string) {
    super(`${path}:${line}: ${cause}`);
  }
}

const KEY = /^\s*([\w][\w -]*?)\s*:(.*)$/s;

export function linesOf(text: string): string[] {
  return text.split(/\r\n?|\n/);
}

export function emptyPage(path: string, rest: string[] = [], newline = "\n"): Page {
  return { path, opening: ["---"], front: [], closing: "---", rest, newline };
}

export function parsePage(path: string, text: string): Page {
  const lines = linesOf(text);
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const open = lines.findIndex((line) => line.trim());
  if (open < 0) throw new Unreadable(path, 1, "the file is empty");
  if (!/^-{3,}$/.test(lines[open]?.trim() ?? "")) {
    const stray = lines.slice(0, 12).findIndex((line) => /^\W{0,4}labels?\W{0,2}:/i.test(line));
    if (stray >= 0)
      throw new Unreadable(path, stray + 1, "labels belongs between two --- lines at the top of the file");
    return emptyPage(path, lines.with(0, (lines[0] as string).replace(/^\uFEFF/, "")), newline);
  }
  const close = lines.findIndex((line, at) => at > open && /^(-{3,}|\.{3})$/.test(line.trim()));
  if (close < 0) throw new Unreadable(path, open + 1, "the front matter is never closed. End it with a --- line");
  const [opening, front, rest] = [lines.slice(0, open + 1), lines.slice(open + 1, close), lines.slice(close + 1)];
  return { path, opening, front, closing: lines[close] as string, rest, newline };
}

export function renderPage({ opening, front, closing, rest, newline }: Page): string {
  return [...opening, ...front, closing, ...rest].join(newline);
}

/** By key in lower case, with `_` for spaces and dashes. */
export function fieldsOf({ path, opening, front }: Page): Map<string, Field> {
  const fields = new Map<string, Field>();
  let field: Field | undefined;
  let depth = 0;
  for (const [at, text] of front.entries()) {
    if (/^\s*(#|$)/.test(text)) continue;
    const line = opening.length + at + 1;
    const indent = text.search(/\S/);
    const [, name, value = ""] = KEY.exec(text) ?? [];
    // A key that is indented by accident is still a key, unless the field above was left open for it.
    const isNested = indent > depth && (!name || /^([>|][+-]?)?$|^["']/.test(field?.parts[0] ?? ""));
    if (field && (isNested || /^\s*[-\]]/.test(text))) {
      field.parts.push(text.trim());
      field.to = at + 1;
      continue;
    }
    if (!name)
      throw new Unreadable(path, line, "the front matter takes only `name: value` lines, up to its closing ---");
    const key = name.toLowerCase().replace(/[ -]/g, "_");
    if (fields.has(key)) throw new Unreadable(path, line, `${key} is also set on line ${fields.get(key)?.line}`);
    field = { key, from: at, to: at + 1, line, parts: [value.trim()] };
    fields.set(key, field);
    depth = indent;
  }
  return fields;
}

function unquote(text: string): string {
  if (/^"([^"\\]|\\["\\])*"$/.test(text)) return text.slice(1, -1).replace(/\\(.)/g, "$1");
  return /^'([^']|'')*'$/.test(text) ? text.slice(1, -1).replaceAll("''", "'") : text;
}

/** Quoted unless any YAML reader would take it for the same plain text. */
export function quote(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return /^[\p{L}\d]([\p{L}\d ./()_-]|:(?=\S))*$/u.test(line) ? line : `"${line.replace(/["\\]/g, "\\$&")}"`;
}

export function textOf(field: Field | undefined): string {
  const parts = field?.parts.filter((part, at) => at > 0 || !/^[>|][+-]?$/.test(part)) ?? [];
  return unquote(parts.join(" ").trim());
}

/** `a, b`, `[a, b]`, or a dash before each on its own line. */
export function listOf(field: Field | undefined): string[] {
  const parts = field?.parts.map((part) => part.replace(/(^|\s)#\s.*/, "").replace(/^[-*]\s*/, "")) ?? [];
  const whole = parts.join(",").replace(/^[\s,]*\[(.*)\]\s*$/s, "$1");
  return unquote(whole.trim())
    .split(",")
    .map((item) => unquote(item.trim()).trim())
    .filter((item) => !/^(|~|null|none)$/i.test(item));
}

/** Sets each field to text that is already quoted, in its place if it has one. Null removes it. */
export function withFields(page: Page, values: Record<string, string | null>): Page {
  const result = { ...page, front: [...page.front] };
  for (const [key, value] of Object.entries(values)) {
    const { from, to } = fieldsOf(result).get(key) ?? { from: result.front.length, to: result.front.length };
    result.front.splice(from, to - from, ...(value === null ? [] : [`${key}: ${value}`]));
  }
  return result;
}
