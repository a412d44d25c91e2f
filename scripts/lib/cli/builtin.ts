import type { Home } from "../host/home.ts";
import { messageOf, UsageError } from "../rules/errors.ts";
import type { RepoSettings } from "../rules/settings.ts";
import type { Note } from "../tracker/builtin/notes.ts";
import { openRepo } from "./context.ts";

/** What `afk issue` and `afk cr` share. */

const MAX_TEXT_BYTES = 2 ** 20;

/** `instead` is the `gh` command that does the same job on GitHub. */
export async function openBuiltin(name: string, instead: string): Promise<{ home: Home; repo: RepoSettings }> {
  const { engine, repo } = await openRepo(name);
  if (!repo.github) return { home: engine.home, repo };
  throw new UsageError(
    `${repo.name} is on GitHub, and this command is for the built-in tracker. Next: gh ${instead} --repo ${repo.github}`,
  );
}

/** The text of `--body`, or of `--body-file`, where `-` is standard input. */
export async function bodyOf({ body, bodyFile }: { body?: string; bodyFile?: string }): Promise<string> {
  if (bodyFile === undefined) return body ?? "";
  if (body !== undefined) throw new UsageError("give --body or --body-file, not both");
  try {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of (bodyFile === "-" ? Bun.stdin : Bun.file(bodyFile)).stream()) {
      size += chunk.length;
      if (size > MAX_TEXT_BYTES) throw new Error("it is larger than the limit of 1 MB");
      chunks.push(chunk);
    }
    const text = new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
    if (text.includes("\0")) throw new Error("it is not UTF-8 text");
    return text;
  } catch (error) {
    throw new UsageError(`cannot use --body-file ${bodyFile} as UTF-8 text: ${messageOf(error)}`);
  }
}

/** Pads every column but the last. */
export function columns(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const pad = (cell: string, at: number): string => (at < widths.length - 1 ? cell.padEnd(widths[at] ?? 0) : cell);
  return rows.map((row) => row.map(pad).join("  ")).join("\n");
}

export function withNotes(heading: string, body: string, notes: Note[]): string {
  const said = { afk: "afk", comment: "comment", review: "changes requested" };
  const comments = notes.map(({ kind, at, body }) => `--- ${said[kind]}, ${at}\n${body}`);
  return [heading, body, ...comments].filter(Boolean).join("\n\n");
}
