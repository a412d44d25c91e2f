/** An agent's stream may hold anything, so each value is taken only if it has the expected type. */

export type Fields = Record<string, unknown>;

const MAX_REASON = 300;
const MAX_LAST_WORDS = 4000;

/** A session id as both CLIs give it. It cannot pass for a flag or a path. */
export const SESSION_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export function parseEvent(line: string): Fields | null {
  if (!line.startsWith("{")) return null;
  try {
    return JSON.parse(line) as Fields;
  } catch {
    return null;
  }
}

export function fields(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function amount(value: unknown): number | null {
  return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;
}

export function sessionId(value: unknown): string | null {
  return SESSION_ID.test(text(value)) ? text(value) : null;
}

/** A message's content is a string or a list of blocks. */
export function contentText(content: unknown): string {
  const texts = list(content).map((block) => text(fields(block).text));
  return text(content) || texts.filter(Boolean).join("\n");
}

/** Short enough for a row or a status line. */
export function oneLine(words: string): string {
  const line = words.trim().slice(0, MAX_REASON).replace(/\s+/g, " ");
  return words.trim().length > MAX_REASON ? `${line}…` : line;
}

export function endOf(words: string): string {
  return words.slice(-MAX_LAST_WORDS);
}
