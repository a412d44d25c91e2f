/** The values that must be neither posted nor pushed. */
import { basename } from "node:path";
import { parseEnv } from "../config/env.ts";
import { patchesIn, type Range } from "../git/history.ts";
import { readJson } from "../host/files.ts";
import type { Row } from "../rules/run.ts";
import { firstRunFiles, readBrief } from "../session/contract.ts";
import { findSecret, isSecret, redact } from "../text/secrets.ts";
import type { Engine } from "./engine.ts";

/** Each value, with a name that can be shown in its place. */
type Secrets = Map<string, string>;

function seededValues([name, text]: [string, string]): [string, string][] {
  if (text.includes("\0")) return [];
  if (/(^|\.)(env|vars)\b/.test(basename(name))) return Object.entries(parseEnv(text));
  // In JSON, YAML, TOML or INI a value is known by the key before it. A file with no keys may be one as a whole.
  const pairs = [...text.matchAll(/([\w.-]{1,80})["']?[ \t]*[:=][ \t]*["']?([^\s"',]{6,})/g)];
  const values = pairs.map(([, key = "", value = ""]): [string, string] => [key, value]);
  return values.length > 0 && !text.startsWith("-----") ? values : [[name, text]];
}

async function secretsOf(engine: Engine, row: Row): Promise<Secrets> {
  const settings = readBrief(engine.home, row.id)?.settings;
  const seeded = readJson<Record<string, string>>(firstRunFiles(engine.home, row).seeded) ?? {};
  const named = [
    ...Object.entries(engine.vars),
    ...(settings?.env ?? []).map((name) => [name, process.env[name] ?? ""]),
    ...Object.entries(seeded).flatMap(seededValues),
  ] as [string, string][];
  // With no token to be had, there is none to leak.
  const tokens = await (await engine.tracker(row.source)).secrets().catch(() => []);
  return new Map([
    ...named.filter(([name, value]) => isSecret(name, value)).map(([name, value]) => [value, name] as const),
    ...tokens.map((token) => [token, "the tracker's token"] as const),
  ]);
}

export async function redactorFor(engine: Engine, row: Row): Promise<(text: string) => string> {
  const values = [...(await secretsOf(engine, row)).keys()];
  return (text) => redact(text, values);
}

/** The name of a secret that these commits hold, or null. One that the repo already held is no secret from it. */
export async function secretIn(engine: Engine, row: Row, range: Range): Promise<string | null> {
  const mirror = engine.mirror(row.repo);
  const secrets = await secretsOf(engine, row);
  if (secrets.size === 0) return null;
  const isPublished = async (value: string): Promise<boolean> =>
    !value.includes("\n") &&
    (await mirror.git.attempt(["grep", "--quiet", "-F", "-f", "-", ...range.known, "--"], { stdin: value })).code === 0;
  for await (const patch of patchesIn(mirror, range)) {
    for (let found = findSecret(patch, [...secrets.keys()]); found; found = findSecret(patch, [...secrets.keys()])) {
      if (!(await isPublished(found.trim()))) return secrets.get(found) as string;
      secrets.delete(found);
    }
  }
  return null;
}
