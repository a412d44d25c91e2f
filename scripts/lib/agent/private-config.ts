/**
 * In the sandbox a CLI gets a config folder of its own, inside the agent's folder. It holds links to the user's
 * settings, which are mounted read-only at their own paths, so no mount passes through a path that the agent controls.
 */
import { existsSync, readdirSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Command, Mount } from "../host/sandbox.ts";
import { CONFIG_VARIABLE, userConfigDir, userConfigEnv } from "./config-dir.ts";
import type { AgentPlace } from "./driver.ts";
import { placeFolder } from "./folder.ts";

type Variables = Record<string, string>;

/** What one CLI keeps in its config folder. */
export type Layout = {
  /** The user's entries that the agent may read. */
  shared: RegExp;
  /** The one entry that it may write: a token refresh voids the old token, so it must reach the user's file. */
  login: string;
  /** With one of these set the CLI does not need `login`, and does not get it. */
  keys: string[];
  /** The private entries that outlive an attempt. */
  transcripts: string[];
  /** Completes the private folder, and returns more variables. */
  furnish?(dir: string, env: Variables): Variables;
};

function mountAt(path: string, write = false): Mount {
  return { from: path, to: path, write };
}

/** Dotfile managers and skill installers put links in a config folder, or one level down. */
function withLinkTargets(path: string): string[] {
  const real = realpathSync(path);
  const entries = statSync(real).isDirectory() ? readdirSync(real, { withFileTypes: true }) : [];
  const links = entries.filter((entry) => entry.isSymbolicLink()).map((entry) => join(real, entry.name));
  return [path, real, ...links.filter(existsSync).map((link) => realpathSync(link))];
}

/** The CLI may be installed under the hidden home folder; from npm, it needs the packages beside it. */
function installation(name: string, env: Variables): string[] {
  const program = Bun.which(name, { PATH: env.PATH });
  return program ? [realpathSync(program).replace(/(?<=\/node_modules)\/.*/, "")] : [];
}

/** The command that starts the settings' CLI with `args`, logged in and configured as the user has it. */
export function cliCommand(place: AgentPlace, layout: Layout, args: string[], terminal = false): Command {
  const { settings, sandbox, folder, keys } = place;
  const argv = [settings.agent, ...args];
  const { env } = sandbox.wrap(argv, { env: keys });
  if (!sandbox.enabled) return sandbox.wrap(argv, { env: { ...keys, ...userConfigEnv(settings, env) }, terminal });

  const userDir = userConfigDir(settings, env);
  const dir = placeFolder(folder, settings.agent, layout.transcripts);
  const readable = new Set(installation(settings.agent, env));
  const writable = new Set([folder]);
  for (const name of existsSync(userDir) ? readdirSync(userDir) : []) {
    const path = join(userDir, name);
    const isLogin = name === layout.login && !layout.keys.some((key) => env[key]);
    if (!(isLogin || layout.shared.test(name)) || !existsSync(path)) continue;
    symlinkSync(realpathSync(path), join(dir, name));
    for (const each of withLinkTargets(path)) (isLogin ? writable : readable).add(each);
  }
  const mounts = [...[...readable].map((path) => mountAt(path)), ...[...writable].map((path) => mountAt(path, true))];
  const own = { ...layout.furnish?.(dir, env), [CONFIG_VARIABLE[settings.agent]]: dir };
  return sandbox.wrap(argv, { env: { ...keys, ...own }, mounts, terminal });
}
