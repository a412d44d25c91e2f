import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { ifPresent, listFolder, readJson, writeCache } from "../../host/files.ts";
import type { Home } from "../../host/home.ts";
import type { Source } from "../../rules/settings.ts";
import { DAY } from "../../rules/time.ts";
import { findToken, type Token } from "./token.ts";

/** One repo, seen through one token. */
export type Client = {
  source: Source;
  owner: string;
  name: string;
  api: string;
  /** `/repos/owner/name`. */
  path: string;
  token: Token;
  /** Holds the time before which this token must not be used. */
  notBeforeFile: string;
  cache: Cache;
};

export type Cache = {
  read<T>(name: string): T | null;
  write(name: string, value: unknown): void;
  drop(name: string): void;
  /** Entries for single issues, branches and commits would otherwise pile up for ever. */
  prune(): void;
};

const KEEP_CACHED = 30 * DAY;

export function digest(value: unknown): string {
  return Bun.SHA256.hash(JSON.stringify(value), "hex").slice(0, 24);
}

/** A time in the future means that the clock was set back, so its age is unknown. */
export function isRecent(at: number | null | undefined, maxAge: number): boolean {
  const age = Date.now() - (at ?? 0);
  return age >= 0 && age < maxAge;
}

/** Each entry names the token and settings that it was read with, and counts for no others. */
function cacheIn(folder: string, key: string): Cache {
  const file = (name: string): string => join(folder, `${name}.json`);
  return {
    read<T>(name: string): T | null {
      const entry = readJson<{ key: string; value: T }>(file(name));
      return entry?.key === key ? entry.value : null;
    },
    write: (name, value) => writeCache(file(name), JSON.stringify({ key, value }), 0o600),
    drop: (name) => rmSync(file(name), { force: true }),
    prune() {
      for (const path of listFolder(folder).map((name) => join(folder, name))) {
        const written = ifPresent(() => statSync(path).mtimeMs) ?? 0;
        if (Date.now() - written > KEEP_CACHED) rmSync(path, { force: true });
      }
    },
  };
}

export async function connect(home: Home, source: Source): Promise<Client> {
  const api = (source.api_url ?? "https://api.github.com").replace(/\/+$/, "");
  const [owner = "", name = ""] = (source.github ?? "").split("/");
  const token = await findToken(source, api);
  const account = digest([api, token.value]);
  return {
    source,
    owner,
    name,
    api,
    path: `/repos/${owner}/${name}`,
    token,
    notBeforeFile: join(home.state, "rate-limits", `${account}.json`),
    cache: cacheIn(home.cache("github", source.name), digest([account, source.github, source.labels])),
  };
}

/** The same client for a `live` read, which stores nothing. */
export function readOnly(client: Client): Client {
  return { ...client, cache: { ...client.cache, write() {} } };
}

/** GitHub's logins, labels and repo names all ignore case. */
export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}
