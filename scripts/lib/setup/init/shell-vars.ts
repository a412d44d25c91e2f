/** Reads the plain assignments of a shell file, without a shell. */

/** `value` is null where only a shell could tell it. A line that assigns nothing has no name. */
export type Statement = { line: number; name: string | null; value: string | null };

const ASSIGNS = /[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)=/y;
/** `: "${NAME:=value}"` */
const DEFAULTS = /[ \t]*:[ \t]+(?="?\$\{([A-Za-z_]\w*):?=)/y;
const BLANK = /[ \t]*(#.*|set -\w+.*)?(\n|$)/y;
const END = /[ \t]*(;[ \t]*|([ \t]#.*)?(\n|$))/y;
const OPENS = /(^|[;&|{])\s*(if|case|for|while|until)\s|\{\s*$/g;
const CLOSES = /(^|[;&])\s*(fi|esac|done|\})(?=[\s;]|$)/g;

/** `known` holds the variables that exist before the first line. */
export function readStatements(source: string, known: Record<string, string>): Statement[] {
  const text = source.replace(/\r\n?/g, "\n");
  const vars = new Map<string, string | null>(Object.entries(known));
  let at = 0;
  let isPlain = true;

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  }

  function unknown(): string {
    isPlain = false;
    return "";
  }

  /** After a `$`. With nothing set from outside, `${NAME:-value}` is the value. */
  function expansion(inQuotes: boolean): string {
    const [, bare, braced, operator] = take(/([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(\}|:?[-=])/y) ?? [];
    const name = bare ?? braced;
    if (!name) return /[\s"]/.test(text[at] ?? " ") ? "$" : unknown();
    const value = vars.get(name);
    if (bare || operator === "}") return value ?? unknown();
    const fallback = until("}", inQuotes);
    return value === null ? unknown() : value || fallback;
  }

  /** Reads up to `closer`, or with none to the end of the word. */
  function until(closer: string, inQuotes: boolean): string {
    let value = "";
    while (at < text.length) {
      const char = text[at] as string;
      if (!closer && /[\s;]/.test(char)) return value;
      at++;
      if (char === closer) return value;
      if (char === '"') value += until('"', true);
      else if (char === "'" && !inQuotes) value += take(/([^']*)'/y)?.[1] ?? unknown();
      else if (char === "$") value += expansion(inQuotes);
      else if (char === "\\" && (!inQuotes || /["\\$`\n]/.test(text[at] ?? "") || text[at] === closer)) {
        value += text[at++]?.replace("\n", "") ?? "";
      } else value += char === "`" || (!closer && /[&|<>()]/.test(char)) ? unknown() : char;
    }
    return closer ? unknown() : value;
  }

  const statements: Statement[] = [];
  // Whether a line inside an `if` or a function runs is for a shell to say.
  let depth = 0;
  while (at < text.length) {
    if (take(BLANK)) continue;
    const line = text.slice(0, at).split("\n").length;
    const name = (take(ASSIGNS) ?? take(DEFAULTS))?.[1] ?? null;
    isPlain = depth === 0;
    const word = name ? until("", false) : "";
    if (!name || !take(END)) {
      const rest = take(/.*\n?/y)?.[0] ?? "";
      depth = Math.max(0, depth + (rest.match(OPENS)?.length ?? 0) - (rest.match(CLOSES)?.length ?? 0));
      at += rest ? 0 : 1;
      isPlain = false;
    }
    const value = isPlain ? word : null;
    if (name) vars.set(name, value);
    statements.push({ line, name, value });
  }
  return statements;
}
