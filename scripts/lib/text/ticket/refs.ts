/** The many spellings of a reference to an issue, brought to one: `#12`, `owner/repo#12` or the range `#12..15`. */

import type { Ref } from "../../rules/issue.ts";

const REPO = String.raw`[\w.-]{1,100}/[\w.-]{1,100}`;
const REF = String.raw`(?<![\w/#&.-])(?:${REPO})?#(?!0+\b)\d{1,9}(?:\.\.\d{1,9})?(?!\w)`;
const ISSUE_URL = new RegExp(
  String.raw`<?(?:https?://[^\s/]{1,250}|(?:www\.)?github\.com)/(${REPO})/(?:issues|pull)/(\d{1,9})\b(?:[/?#][\w/?#=&-]*)?>?`,
  "gi",
);
const NUMBERS = String.raw`\d{1,9}(?:(?:, ?|,? and | & )\d{1,9}){0,50}`;
const NAMED = new RegExp(
  String.raw`\b(?:GH-(\d{1,9})|(?:issue|ticket|PR|pull request)(?:(?: ?#| no\.? ?| number | )(\d{1,9})|s (${NUMBERS})))\b(?!\.\d)`,
  "gi",
);
/** The rest of `#1, 2 and 3`. */
const BARE_TAIL = /(?<=#\d{1,9})(?:(?:, |,? and | & )\d{1,9}){1,50}(?=[.;)]?$|[.;] )/g;
const RANGE = /#(\d{1,9})(?:(?:[-–]|\.\.\.?)#?| (?:[-–]|\.\.\.?|to) #| thr(?:ough|u) #?)(\d{1,9})(?!\w)/g;
const LONGEST_RANGE = 100;

/** References in a row, such as `#1, #2 and #3`. */
export const RUN = new RegExp(
  `${REF}(?:(?:[ ,&+|·•→]| / |as well as |and |or |also |plus |then ){1,6}${REF}){0,200}`,
  "g",
);
export const STARTS_WITH_REF = new RegExp(`^${REF}`);

/** A line of Markdown as bare words, with references in their one spelling and without what is struck out. */
export function wordsOf(markdown: string): string {
  let text = markdown.replace(/＃|&#35;/g, "#").replaceAll("：", ":");
  if (text.includes("`")) {
    // Code is an example, unless it is a reference and no more.
    text = text.replace(/(?<!`)(`+)(?!`)(.{1,2000}?)(?<!`)\1(?!`)/g, (_, __, span) =>
      /^[\w./-]*#\d+$/.test(span) ? span : "‹code›",
    );
  }
  if (/[<~\]&]/.test(text)) {
    text = text
      .replace(/~~[^~]{1,1000}~~|(?<![\w~])~[^\s~][^~]{0,200}(?<! )~|<(del|s|strike)>.{0,1000}?<\/\1>/gi, "")
      .replace(/<a href=["']([^"']*)["']>([^<]*)<\/a>/gi, "[$2]($1)")
      .replace(/<br>|<\/li>/gi, ", ")
      .replace(/<\/?[a-z]\w*>/gi, "")
      .replace(/&nbsp;/g, " ")
      .replace(/\[((?:[^[\]]|\[[^[\]]{0,50}\]){0,300})\]\(([^\s)]{0,500})\)/g, linkWords);
  }
  text = text.replace(/\*+|(?<![a-z0-9])_+|(?<!_)_+(?![a-z0-9_])|\\(?=[#[\]])/gi, "").replace(/\s{2,}|[^\S ]/g, " ");
  if (!/\d/.test(text)) return text.trim();
  return text
    .replace(ISSUE_URL, "$1#$2")
    .replace(/\b(by|on)(?:#| # )(?=\d)/gi, "$1 #")
    .replace(NAMED, (_, gh, one, many) => (gh ?? one ?? many).replace(/\d+/g, "#$&"))
    .replace(/\[(#\d+)\]/g, "$1")
    .replace(/(?<=#\d{1,9})\/(?=#\d)/g, ", ")
    .replace(BARE_TAIL, (numbers) => numbers.replace(/\d+/g, "#$&"))
    .replace(RANGE, "#$1..$2")
    .trim();
}

/** A link to an issue stands for that issue, whatever its words say. */
function linkWords(_link: string, label: string, address: string): string {
  if (address.match(ISSUE_URL)) return address;
  const relative = /^(?:\.\.?\/)+(?:issues|pull)\/(\d+)$/.exec(address);
  return relative ? `#${relative[1]}` : `[${label}]`;
}

/** An entry that is only numbers, as in `[1, 2]`, or the name of a built-in issue's file, with a `#` before each. */
export function numbered(entry: string): string {
  const file = /^(\d{1,9})(?:-[\w-]+)?\.md$/.exec(entry);
  if (file) return `#${file[1]}`;
  return /^\[?[1-9]\d{0,8}(?:(?:, ?|,? and | )\d{1,9}){0,200}[\].]?$/.test(entry)
    ? entry.replace(/\d+/g, "#$&")
    : entry;
}

/** What a run names; null if it holds a range that is backwards or too long to be meant. */
export function refsIn(run: string, github: string | null): Ref[] | null {
  const refs: Ref[] = [];
  for (const [, repo, first, last = first] of run.matchAll(/([\w.-]+\/[\w.-]+)?#(\d+)(?:\.\.(\d+))?/g)) {
    const [from, to] = [Number(first), Number(last)];
    if (!from || to < from || to - from >= LONGEST_RANGE) return null;
    const here = !repo || repo.toLowerCase() === github?.toLowerCase();
    for (let number = from; number <= to; number++) refs.push(here ? number : `${repo}#${number}`);
  }
  return refs;
}
