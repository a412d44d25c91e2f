import { iso } from "../../rules/time.ts";
import type { Once } from "../tracker.ts";
import { linesOf, type Page } from "./page.ts";

/** A comment in a file. `afk` marks the engine's own, and `review` a person's request for changes. */
export type Note = { kind: "afk" | "comment" | "review"; id: string; at: string; body: string };

const START = /^<!-- (afk|comment|review) (\d{4}-[\d-]+T[\d:.]+Z) (\S+) -->\s*$/;
const END = "<!-- end -->";
/** Text that looks like a boundary gains a backslash in the file, and loses it when read. */
const LOOKALIKE = /^\\*<!-- (afk|comment|review|end) /;

export function escapeText(text: string): string[] {
  return linesOf(text.trimEnd()).map((line) => (LOOKALIKE.test(line) ? `\\${line}` : line));
}

function unescapeText(lines: string[]): string {
  const plain = lines.map((line) => (line.startsWith("\\") && LOOKALIKE.test(line) ? line.slice(1) : line));
  return plain
    .slice(
      Math.max(
        0,
        plain.findIndex((line) => line.trim()),
      ),
    )
    .join("\n")
    .trimEnd();
}

/** The text before the first comment, and the comments. What a person types after a comment is a comment of theirs. */
export function splitNotes(page: Page): { body: string; notes: Note[] } {
  const blocks: { start: RegExpExecArray | null; lines: string[] }[] = [{ start: null, lines: [] }];
  for (const line of page.rest) {
    const start = START.exec(line);
    if (start || (line.trimEnd() === END && blocks.at(-1)?.start)) blocks.push({ start, lines: [] });
    else blocks.at(-1)?.lines.push(line);
  }
  const notes: Note[] = [];
  for (const { start, lines } of blocks.slice(1)) {
    const body = unescapeText(lines);
    const last = notes.at(-1);
    if (start) notes.push({ kind: start[1] as Note["kind"], at: start[2] as string, id: start[3] as string, body });
    else if (body && last)
      notes.push({ kind: "comment", at: last.at, id: Bun.hash(last.id + body).toString(36), body });
  }
  return { body: unescapeText(blocks[0]?.lines ?? []), notes };
}

/** A comment whose key is already in the file is not added again. */
export function withNote(page: Page, kind: Note["kind"], body: string, once?: Once): Page {
  const id = once ? encodeURIComponent(once.key) : crypto.randomUUID().slice(0, 8);
  if (splitNotes(page).notes.some((note) => note.id === id)) return page;
  const gap = page.rest.at(-1) === "" ? [] : [""];
  const start = `<!-- ${kind} ${iso(Date.now())} ${id} -->`;
  return { ...page, rest: [...page.rest, ...gap, start, ...escapeText(body), END, ""] };
}
