import { type Engine, openEngine, repoNamed } from "../engine/engine.ts";
import { UsageError } from "../rules/errors.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { plain } from "../text/safe.ts";

/** Titles and agents' words pass through here, so nothing printed can drive the terminal. */
export function print(text: string): void {
  console.log(plain(text));
}

export function warn(text: string): void {
  process.stderr.write(`${plain(text)}\n`);
}

export function printJson(value: unknown): void {
  const json = JSON.stringify(value, null, 2);
  // JSON leaves C1 controls raw, and a terminal obeys them.
  console.log(json.replace(/[\u007f-\u009f]/g, (raw) => `\\u00${raw.charCodeAt(0).toString(16)}`));
}

export function parseNumber(text: string): number {
  if (!/^#?[1-9]\d{0,9}$/.test(text)) throw new UsageError(`"${text}" is not a number from 1 up. Next: afk --help`);
  return Number(text.replace("#", ""));
}

export async function openRepo(name: string): Promise<{ engine: Engine; repo: RepoSettings }> {
  const engine = await openEngine();
  return { engine, repo: repoNamed(engine, name) };
}
