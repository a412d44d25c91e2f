/** Raw HTML, reduced to what GitHub shows of it. */

/** What is known about one body or comment while it is read from top to bottom. */
export type Reading = {
  /** Only trusted people wrote it, so `Vec<T>` keeps the `<T>` that GitHub takes for an unknown tag. */
  trusted: boolean;
  /** The names of all closing tags in it. */
  closed: Set<string>;
  /** The element, comment or broken tag that is open now and hides what follows. */
  hiding: { name: string; depth: number } | null;
};

const SHOWN = new Set(
  `a b blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd li ol p pre q s samp span strike
   strong sub summary sup table tbody td tfoot th thead tr tt ul var`.split(/\s+/),
);
const HIDES_CONTENT = /^(?:template|noscript|svg|math|rp|video|audio|object|canvas|select|datalist|dialog)$/;
/** Often just named in a sentence, so these hide nothing unless they are closed. */
const HIDES_IF_CLOSED = /^(?:script|style|title|textarea|iframe|noembed|noframes|xmp)$/;
const HIDING_ATTRIBUTE = /\shidden(?=[\s=/>])|display\s*:\s*none|visibility\s*:\s*hidden/i;
const VOID = /^(?:br|hr|img|input|source|wbr)$/;
/** As a browser reads it: a comment, or a tag up to the first `>` outside quotes. Either may run to the end. */
const MARKUP =
  /<!--(?:-?>|[\s\S]*?(?:--!?>|$))|<[!?][^>]*>?|<\/?[a-z](?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*>?|<\/[^>]*>?/gi;

export function startReading(source: string, trusted: boolean): Reading {
  const closed = new Set(source.match(/(?<=<\/)[a-z][\w-]*/gi)?.map((name) => name.toLowerCase()));
  return { trusted, closed, hiding: null };
}

export function shownHtml(html: string, reading: Reading): string {
  let shown = "";
  let from = 0;
  for (const { 0: markup, index } of html.matchAll(MARKUP)) {
    if (!reading.hiding) shown += html.slice(from, index);
    from = index + markup.length;
    if (markup.startsWith("<!--") ? /--!?>$/.test(markup) : markup.endsWith(">")) shown += shownTag(markup, reading);
    else reading.hiding = { name: "!--", depth: 1 };
  }
  return reading.hiding ? shown : shown + html.slice(from);
}

/** One tag or comment, with no attribute but its address. */
export function shownTag(tag: string, reading: Reading): string {
  const [, slash, typed = ""] = /^<(\/?)([a-z][^\s/>]*)/i.exec(tag) ?? [];
  const name = typed.toLowerCase();
  if (reading.hiding) {
    if (name === reading.hiding.name) reading.hiding.depth += slash ? -1 : 1;
    if (!reading.hiding.depth) reading.hiding = null;
    return "";
  }
  if (!name) return "";
  const hidden = HIDING_ATTRIBUTE.test(tag);
  if (VOID.test(name) && hidden) return "";
  if (!slash && (hidden || HIDES_CONTENT.test(name) || (HIDES_IF_CLOSED.test(name) && reading.closed.has(name)))) {
    reading.hiding = { name, depth: 1 };
    return "";
  }
  if (!SHOWN.has(name)) return reading.trusted && /^<\/?[\w-]{1,40}>$/.test(tag) ? tag : "";
  const address = /^(?:a|img)$/.test(name) && /\s(?:href|src)=(["'])[^\s"'<>]+\1/i.exec(tag)?.[0];
  return `<${slash}${typed}${address || ""}>`;
}
