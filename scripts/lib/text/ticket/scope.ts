/** How much an issue asks for: its acceptance criteria, its size and the files that it names. */

import type { Block } from "./markdown.ts";

const CRITERIA =
  /^[^a-z]{0,12}(?:acceptance(?: criteria| tests?)?|(?:success|exit|completion) criteria|criteria|AC|definition of done|DoD|done (?:when|means)|expected (?:behaviou?r|results?|outcome|output))\b[*_ ]{0,4}(?:[:(]|$)/im;
const CHECKBOX = /^\[[ x]\] (?![\w./-]*#\d|\[?https?:)/i;
/** Past these, one session is unlikely to finish the work. */
const MOST_CRITERIA = 15;
const MOST_CHARACTERS = 20_000;

const PATH =
  /(?<![\w./@:~\\-])[\w./@-]*\.[a-z]\w{0,9}(?![\w/@-])|(?<![\w./-])(?:[\w.-]+\/){0,9}(?:Docker|Make|Gem)file\b/g;
const EXTENSION =
  /(?:\.(?:[cm]?[jt]sx?|json|ya?ml|toml|mdx?|txt|py|rb|go|rs|java|kt|swift|c|h|cpp|hpp|cs|php|exs?|sh|sql|s?css|html|vue|svelte|lock|proto|prisma|tf|xml|ini|env|gitignore)|file)$/;
const NOT_A_FILE =
  /^(?:\/|@|\.\.\/|[\w.-]+\.(?:com|org|net|io|dev)\/|(?:node|next|nuxt|vue|react|three|d3|chart|express)\.js$|(?:process|res|response|import\.meta)\.\w+$)/i;

export function scopeWarnings(blocks: Block[], text: string): string[] {
  const criteria = countCriteria(blocks);
  const warnings: string[] = [];
  if (!criteria) warnings.push("no acceptance criteria; list what must be true when the work is done");
  if (criteria > MOST_CRITERIA)
    warnings.push(`oversized: ${criteria} acceptance criteria; split it into smaller issues`);
  else if (text.length > MOST_CHARACTERS) warnings.push(`oversized: ${text.length} characters; shorten or split it`);
  return warnings;
}

/** Checkboxes anywhere, and what stands under a heading or label for criteria. */
function countCriteria(blocks: Block[]): number {
  let [listed, inProse, inside] = [0, false, false];
  for (const { kind, text, item, depth } of blocks) {
    if (CRITERIA.test(text)) {
      inside = true;
      inProse ||= /:[*_ ]*\w|\n/.test(text);
    } else if (kind === "heading" || kind === "rule") inside = false;
    else if (item && depth === 1 && (inside || CHECKBOX.test(text))) listed++;
    else inProse ||= inside;
  }
  return listed || Number(inProse);
}

/** Relative paths and well-known file names, each once. */
export function pathsIn(text: string): string[] {
  const paths = (text.match(PATH) ?? []).map((path) => path.replace(/^\.\//, ""));
  return [...new Set(paths)].filter(
    (path) =>
      !NOT_A_FILE.test(path) &&
      (path.includes("/") || (EXTENSION.test(path) && !/^\.(?!env|gitignore)\w+$/.test(path))),
  );
}
