/** The Markdown parser, with a bound on its work. */

import MarkdownIt, { type Env, type Token } from "markdown-it";

/** The parser drops what lies deeper, and after a list that includes the rest of the text. A list takes two levels. */
const MAX_NESTING = 40;
/** It reads ahead for the end of each quote, which is quadratic where many quotes have no empty line between them. */
const MAX_PASSES = 100;

type Progress = { line: number; linesLeft: number };

// Blocks are always parsed; inline markup only where it can hide something. Emphasis stays as typed.
export const parser = new MarkdownIt({ html: true, maxNesting: MAX_NESTING });
parser.core.ruler.enableOnly(["block"]);
parser.disable(["emphasis", "strikethrough"]);
parser.normalizeLink = parser.normalizeLinkText = (url) => url;
parser.validateLink = () => true;

class Tangled extends Error {}

// Runs at the start of each block, and wherever the parser looks for the end of one.
parser.block.ruler.before(
  "table",
  "bound",
  ({ env, level, parentType }, line) => {
    const progress = env.progress as Progress;
    progress.linesLeft -= Math.abs(line - progress.line);
    progress.line = line;
    if (progress.linesLeft < 0 || (parentType === "list" && level >= MAX_NESTING - 2)) throw new Tangled();
    return false;
  },
  { alt: ["paragraph", "reference", "blockquote"] },
);

/** Null when lists or quotes are too tangled to be read whole. `env` receives the link definitions. */
export function parseBlocks(markdown: string, lineCount: number, env: Env): Token[] | null {
  env.progress = { line: 0, linesLeft: MAX_PASSES * lineCount } satisfies Progress;
  try {
    return parser.parse(markdown, env);
  } catch (error) {
    if (error instanceof Tangled) return null;
    throw error;
  }
}
