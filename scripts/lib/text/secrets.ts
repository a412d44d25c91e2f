/** Which values are secrets, and where a text holds them. */

const SECRET_NAME = /(?:key|token|secret|pass(?:word|wd|phrase)?|pwd?|credentials?|salt|(?<![a-z])pat)\d*(?:_|$)/i;
/** Such as `TOKEN_TTL`: about a secret, but not one. */
const ABOUT_A_SECRET = /_(?:url|uri|endpoint|name|id|header|type|prefix|file|algorithm|ttl|expir\w+|lifetime|length)$/i;
/** Stock values that code and docs hold anyway. Guarding one would refuse honest work. */
const PLACEHOLDER =
  /^(?:password|secret|postgres|example|default|testing|development|production|localhost|disabled|enabled|undefined|placeholder|change[-_]?(?:me|it)|x+|\*+|your[-_ ][a-z_ -]+|<[^>]*>|\$\{\w+\})$/i;
const PATH = /^(?:~|\.\.?|\/[a-z.][a-z._-]*|\/Users|\/Library|\/Applications|\/Volumes)(?:[/:]|$)/;
const URL_CREDENTIAL = /:\/\/[^\s/@:]*:[^\s/@]+@|(?:password|pwd|secret|token|key|sig)=[^\s&;]/i;
/** A word, name or short number, such as `west`, `MyApp`, `utf8` or `20250514`. */
const WORD = /^(?:.{0,4}|\d{1,8}|(?:[a-z]{1,15}|[A-Z]{1,12}|[a-z]{0,12}(?:[A-Z][a-z]{2,12}){1,4})\d{0,3})$/;

/** Below this length a value turns up in ordinary text by chance. */
const SHORTEST = 6;
const SHORTEST_FRAGMENT = 8;

/** Whether a variable's value is worth guarding: redacted from what is posted, and never pushed. */
export function isSecret(name: string, value: string): boolean {
  const typed = value.trim();
  if (typed.length < SHORTEST || PLACEHOLDER.test(typed)) return false;
  if (URL_CREDENTIAL.test(typed)) return true;
  if (PATH.test(typed) || /(?:^|_)(?:PATH|HOME|DIR)$/.test(name)) return false;
  if (SECRET_NAME.test(name) && !ABOUT_A_SECRET.test(name)) return true;
  const parts = typed.split(/[^A-Za-z0-9]+/);
  const scrambled = parts.filter((part) => /\d[a-z]|[a-z]\d/i.test(part)).length > 2 || /\w[!$%^*]+\w/.test(typed);
  return scrambled || !parts.every((part) => WORD.test(part));
}

/** The first of `secrets` that the text holds in any form, or null. */
export function findSecret(text: string, secrets: readonly string[]): string | null {
  return secrets.find((secret) => formsOf(secret).some((form) => text.includes(form))) ?? null;
}

export function redact(text: string, secrets: readonly string[]): string {
  // Every place is found before any is replaced, or the rest of an overlapping secret would be left.
  const found: [number, number][] = [];
  for (const form of secrets.flatMap(formsOf)) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length)) {
      found.push([at, at + form.length]);
    }
  }
  let done = "";
  let from = 0;
  for (const [start, end] of found.sort(([a], [b]) => a - b)) {
    if (start >= from) done += `${text.slice(from, start)}[redacted]`;
    from = Math.max(from, end);
  }
  return done + text.slice(from);
}

function formsOf(secret: string): string[] {
  const value = secret.trim().toWellFormed();
  if (!value) return [];
  const encoded = [
    encodeURIComponent(value),
    new URLSearchParams({ v: value }).toString().slice(2),
    JSON.stringify(value).slice(1, -1),
    Buffer.from(value).toString("base64"),
    Buffer.from(value).toString("base64url"),
  ];
  // A diff puts a sign before each line of a key file, so its lines are sought one by one.
  const lines = value.split(/\r?\n/).filter((line) => line.length >= 20 && !line.startsWith("-----"));
  const fragments = [...lines, ...base64Cores(value)].filter((part) => part.length >= SHORTEST_FRAGMENT);
  return [...new Set([value, ...encoded, ...fragments])];
}

/** Inside longer base64, such as a Basic header, a value has one of three spellings, less its blurred edges. */
function base64Cores(value: string): string[] {
  return [0, 1, 2].flatMap((shift) => {
    const bytes = Buffer.from(" ".repeat(shift) + value);
    const [start, end] = [Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    return [bytes.toString("base64").slice(start, end), bytes.toString("base64url").slice(start, end)];
  });
}
