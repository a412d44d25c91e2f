/**
 * In the sandbox a CLI gets a config folder of its own, inside the agent's folder. It holds links to the user's
 * settings, which are mounted read-only at their own paths, so no mount follows a link that the agent made.
 */
import { existsSync, readdirSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { listFolder } from "../host/files.ts";
import { isWithin } from "../host/sandbox/paths.ts";
import { CONFIG_VARIABLE, userConfigDir, userConfigEnv } from "./config-dir.ts";
import type { AgentPlace, Start } from "./driver.ts";
import { placeFolder } from "./folder.ts";

type Variables = Record<string, string>;

/** What one CLI keeps in its config folder. */
export type Layout = {
  /** The user's entries that the agent may read. */
  shared: RegExp;
  /** What else of the user's set-up it may read, outside the config folder. */
  alsoShared(userDir: string, home: string): string[];
  login: { file: string; tokens: string; stamp?: string };
  /** With one of these set the CLI does not need `login`, and does not get it. */
  keys: string[];
  transcripts: string[];
  /** Completes the private folder, and returns more variables. */
  furnish?(dir: string, env: Variables): Variables;
};

/** Dotfile managers and skill installers fill a folder with links to other places. */
function linksIn(path: string): string[] {
  const entries = statSync(path).isDirectory() ? readdirSync(path, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isSymbolicLink()).map((entry) => join(path, entry.name));
}

/** The CLI may be installed under the hidden home folder; from npm, it needs the packages beside it. */
function installation(name: string, env: Variables): string[] {
  const program = Bun.which(name, { PATH: env.PATH });
  return program ? [program, realpathSync(program).replace(/(?<=\/node_modules)\/.*/, "")] : [];
}

/** Makes the settings' CLI ready to start with `args`, logged in and configured as the user has it. */
export function prepareCli(place: AgentPlace, layout: Layout, args: string[], terminal = false): Start {
  const { settings, sandbox, folder, keys } = place;
  const argv = [settings.agent, ...args];
  const { env } = sandbox.wrap(argv, { env: keys });
  if (!sandbox.enabled) {
    return { command: sandbox.wrap(argv, { env: { ...keys, ...userConfigEnv(settings, env) }, terminal }) };
  }

  const userDir = userConfigDir(settings, env);
  const dir = join(folder, settings.agent);
  placeFolder(dir, layout.transcripts);
  const shared = listFolder(userDir).filter((name) => layout.shared.test(name) && existsSync(join(userDir, name)));
  for (const name of shared) symlinkSync(join(userDir, name), join(dir, name));
  const readable = [...shared.map((name) => join(userDir, name)), ...layout.alsoShared(userDir, env.HOME ?? homedir())]
    .flatMap((path) => (existsSync(path) ? [path, ...linksIn(path)] : []))
    // A link back up the tree would show the login and every transcript.
    .filter((path) => existsSync(path) && !isWithin(realpathSync(userDir), realpathSync(path)));
  const mounts = [
    ...[...installation(settings.agent, env), ...readable].map((path) => ({ from: path, to: path, write: false })),
    // As a mount of its own, `dir` cannot be swapped for a link while the login is copied into it.
    ...[folder, dir].map((path) => ({ from: path, to: path, write: true })),
  ];
  const own = { ...layout.furnish?.(dir, env), [CONFIG_VARIABLE[settings.agent]]: dir };
  const login = layout.keys.some((key) => env[key]) ? null : { ...layout.login, userDir };
  return {
    command: sandbox.wrap(argv, { env: { ...keys, ...own }, mounts, terminal }),
    loan: { dir, transcripts: layout.transcripts, login },
  };
}
