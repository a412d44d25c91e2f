import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
  type YAMLError,
} from "yaml";
import { refuse, type Typed } from "./readers.ts";

/** A key of the file and what follows it. Both views throw `BadValue` when the value has another shape. */
export type Entry = { key: string; line: number; value(): Typed; entries(): Entry[] };

/** `repo` is null when the fault cannot be pinned on one repo's entry. */
export type SyntaxFault = { repo: string | null; line: number; cause: string };

const QUOTE_IT = "If it is part of the value, put the whole value in quotes";
/** Each costs one more parse. A file with more broken entries than this is refused whole. */
const MAX_BROKEN_ENTRIES = 5;
/** Far above any real file, and an end to merges that loop or multiply. */
const MAX_MERGES = 100;

/** The file's top level, without the repo entries whose YAML is broken. */
export function readDocument(text: string): { top: Entry | null; faults: SyntaxFault[] } {
  // Text copied from a web page has no-break spaces, which neither YAML nor a shell takes for spaces.
  const lines = text.replaceAll("\u00a0", " ").split(/\r\n?|\n/);
  const faults: SyntaxFault[] = [];
  for (;;) {
    const lineCounter = new LineCounter();
    const options = { schema: "failsafe", uniqueKeys: false, prettyErrors: false, lineCounter } as const;
    const document = parseDocument(lines.join("\n"), options);
    const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
    const [error] = document.errors;
    if (!error) return { top: topOf(document, lineAt), faults };

    const line = lineAt(startOf(error, document));
    const cause = causeOf(error, lines[line - 1] ?? "");
    const repo = faults.length < MAX_BROKEN_ENTRIES ? blankRepoAround(lines, line - 1) : null;
    const fault = { repo, line, cause };
    if (repo === null) return { top: null, faults: [...faults, fault] };
    faults.push(fault);
  }
}

/** The parser reports an unclosed quote or bracket where it gave up, which may be in another repo's entry. */
function startOf({ pos: [at], message }: YAMLError, document: Document): number {
  let start = at;
  if (!/Missing closing|end with a/.test(message)) return start;
  visit(document, {
    Node(_, node) {
      const opens = isScalar(node) ? node.type?.startsWith("QUOTE") : !isAlias(node) && node.flow;
      if (opens && node.range && node.range[0] < at) start = node.range[0];
    },
  });
  return start;
}

function causeOf(error: YAMLError, line: string): string {
  if (/^ *\t/.test(line)) return "is indented with a tab. YAML takes only spaces";
  if (line.startsWith("```")) return "is a Markdown code fence. Remove it and the one that closes it";
  if (error.code === "MULTIPLE_DOCS") return "starts a second YAML document. Remove the --- line";
  const key = /^\s*([\w-]+):/.exec(line)?.[1];
  // Past its first colon the parser's message may quote the file, and with it a secret.
  const cause = error.message.split(/: \S/)[0];
  return `is not valid YAML${key ? ` at ${key}` : ""}: ${cause}. Check the indentation, and quote a value that holds ": " or starts with a symbol`;
}

/** Empties the repo entry that holds this line, going by indentation alone. Returns its name, or null if none does. */
function blankRepoAround(lines: string[], index: number): string | null {
  const indents = lines.map((line) =>
    /^\s*(#|$)/.test(line) ? Infinity : line.replace(/^\t/, "        ").search(/\S/),
  );
  const section = indents.findLastIndex((indent, at) => at <= index && indent === 0);
  if (!/^repos\s*:/i.test(lines[section] ?? "")) return null;
  const depth = indents.find((indent, at) => at > section && indent !== Infinity) ?? 0;
  const start = indents.findLastIndex((indent, at) => at <= index && indent <= depth);
  const name = /^ +([\w.-]+):\s*(&\S+\s*)?(#.*)?$/.exec(lines[start] ?? "")?.[1];
  if (!name || indents[start] !== depth) return null;
  const end = indents.findIndex((indent, at) => at > start && indent <= depth);
  lines.fill("", start, end < 0 ? lines.length : end);
  return name;
}

function topOf(document: Document, lineAt: (offset: number) => number): Entry {
  // One walk finds every alias's target; the library's own `resolve` walks the whole file for each.
  const anchors = new Map<string, unknown>();
  const targets = new Map<unknown, unknown>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });

  function follow(node: unknown): unknown {
    if (!isAlias(node)) return node;
    return targets.get(node) ?? refuse(`starts with *, but no anchor above has that name. ${QUOTE_IT}`);
  }

  function textOf(raw: unknown): string {
    const node = follow(raw);
    if (node === null) return "";
    if (!isScalar(node))
      return refuse(`takes a value, not settings of its own. If ": " or braces are part of it, quote it`);
    if (node.tag && !node.tag.endsWith(":str")) refuse(`starts with !, which YAML drops. ${QUOTE_IT}`);
    return String(node.value ?? "");
  }

  function entriesOf(raw: unknown, merges: { left: number }): Entry[] {
    const node = follow(raw);
    if (node === null || (isScalar(node) && /^(|~|null)$/i.test(textOf(node)))) return [];
    if (isSeq(node)) refuse("must hold `name: value` lines, not a list. Remove the dashes");
    if (!isMap(node)) return refuse("must hold `name: value` lines, each with a space after its colon");
    const own: Entry[] = [];
    const merged: Entry[] = [];
    for (const { key, value } of node.items) {
      const name = textOf(key);
      if (name !== "<<") own.push(entry(name, lineAt((isScalar(key) ? key : node).range?.[0] ?? 0), value));
      else {
        for (const source of isSeq(value) ? value.items : [value]) {
          if (merges.left-- === 0) refuse("merges itself, or too many others, with <<");
          merged.push(...except(entriesOf(source, merges), merged));
        }
      }
    }
    return [...except(merged, own), ...own];
  }

  function entry(key: string, line: number, raw: unknown): Entry {
    const value = (): Typed => {
      const node = follow(raw);
      return isSeq(node) ? node.items.map(textOf) : textOf(node);
    };
    return { key, line, value, entries: () => entriesOf(raw, { left: MAX_MERGES }) };
  }

  return entry("", 1, document.contents);
}

/** `Verify-Cmd`, `verifyCmd` and `verify_cmd` are one key. */
export function foldKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}

function except(entries: Entry[], winners: Entry[]): Entry[] {
  const taken = new Set(winners.map(({ key }) => foldKey(key)));
  return entries.filter(({ key }) => !taken.has(foldKey(key)));
}
