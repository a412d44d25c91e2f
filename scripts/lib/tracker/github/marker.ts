/** GitHub refuses a body of more than 65,536 characters. */
const BODY_LIMIT = 60_000;
const TITLE_LIMIT = 256;
/** The end is kept too, because closing keywords and next steps stand there. */
const KEPT_END = 2000;
const GAP = "\n\n[… cut to fit GitHub's limit …]\n\n";

/** Only as the last line, so that neither a quoted reply nor text from an agent can pass for one. */
const MARKER = /(?:^|\n\n|\r\n\r\n)<!-- afk:(\S+) -->\s*$/;

/** `viewerDidAuthor`: by the token's own user. */
export type Written = { body: string; viewerDidAuthor: boolean };

export function fitted(body: string, limit = BODY_LIMIT): string {
  if (body.length <= limit) return body;
  return (body.slice(0, limit - KEPT_END - GAP.length) + GAP + body.slice(-KEPT_END)).toWellFormed();
}

export function marked(body: string, key: string): string {
  const marker = `\n\n<!-- afk:${encodeURIComponent(key)} -->`;
  return fitted(body, BODY_LIMIT - marker.length) + marker;
}

/** Whether afk wrote this; given a key, whether for that key. Anyone can type a marker, so the author must match. */
export function isOwn({ body, viewerDidAuthor }: Written, key?: string): boolean {
  const found = viewerDidAuthor ? MARKER.exec(body)?.[1] : undefined;
  return key === undefined ? found !== undefined : found === encodeURIComponent(key);
}

export function unmarked(written: Written): string {
  return written.viewerDidAuthor ? written.body.replace(MARKER, "") : written.body;
}

export function fittedTitle(title: string): string {
  return title.length <= TITLE_LIMIT ? title : `${title.slice(0, TITLE_LIMIT - 1).toWellFormed()}…`;
}
