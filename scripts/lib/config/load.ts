import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ifPresent, listFolder, readJson, readText, writeCache } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import { messageOf } from "../rules/errors.ts";
import type { Config } from "../rules/settings.ts";

/** Room for thousands of repos. */
const MAX_BYTES = 2 ** 20;

/** The code outside this folder that decides what a file means. */
const RULES = ["branch.ts", "nearest.ts", "settings.ts", "time.ts", "values.ts"].map((name) => `../rules/${name}`);

/**
 * Never throws: whatever is wrong comes back in `problems`. Importing the YAML parser would double the cost of an idle
 * tick, so the checked result is cached. `store: false` writes nothing.
 */
export async function loadConfig(home: Home, { store = true }: { store?: boolean } = {}): Promise<Config> {
  try {
    const size = ifPresent(() => statSync(home.configFile).size) ?? 0;
    if (size > MAX_BYTES) return await withoutRepos(home, "is larger than the limit of 1 MB");
    const text = readText(home.configFile);
    if (text === null) return await withoutRepos(home);
    if (/^\ufffd\ufffd/.test(text)) return await withoutRepos(home, "is UTF-16. Save it as UTF-8");

    const file = home.cache("config.json");
    const key = cacheKey(home, text);
    const cached = unlessBroken(() => readJson<{ key: string; config: Config }>(file));
    if (cached?.key === key) return cached.config;

    const config = (await import("./check.ts")).checkConfig(text, home.root);
    if (store) writeCache(file, JSON.stringify({ key, config }));
    return config;
  } catch (error) {
    return withoutRepos(home, `cannot be read: ${messageOf(error)}`);
  }
}

async function withoutRepos(home: Home, problem?: string): Promise<Config> {
  const { builtInHost } = await import("./table.ts");
  const problems = problem ? [{ repo: null, message: `config/repos.yaml ${problem}` }] : [];
  return { host: builtInHost(home.root), repos: [], problems };
}

/** Code is known by its change time, because npm gives every file of a package the same fixed modification time. */
function cacheKey(home: Home, text: string): string {
  const code = [...listFolder(import.meta.dir), ...RULES].map((name) => statSync(join(import.meta.dir, name)).ctimeMs);
  return Bun.hash(JSON.stringify([text, home.root, homedir(), import.meta.dir, code])).toString(36);
}

/** A cache changes nothing but speed, so one that cannot be read is no fault. */
function unlessBroken<T>(use: () => T): T | null {
  try {
    return use();
  } catch {
    return null;
  }
}
