import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The checkout or the installed package. */
export const PACKAGE_ROOT = resolve(import.meta.dir, "../../..");

export type Home = ReturnType<typeof homeAt>;

/** Every path under `AFK_HOME`. */
export function homeAt(root: string) {
  const state = (...parts: string[]): string => join(root, "state", ...parts);
  return {
    root,
    configFile: join(root, "config/repos.yaml"),
    envFile: join(root, "config/env"),
    state: state(),
    runsLog: state("runs.jsonl"),
    eventsLog: state("events.jsonl"),
    tickLog: state("ticks.log"),
    /** Written by `scripts/cron.sh`. */
    cronLog: state("cron.log"),
    runs: state("runs"),
    sessions: state("sessions"),
    locks: state("locks"),
    tracker: (repo: string): string => state("tracker", repo),
    mirror: (repo: string): string => state("repos", `${repo}.git`),
    cache: (...parts: string[]): string => state("cache", ...parts),
  };
}

export function findHome(): Home {
  const isCheckout = existsSync(join(PACKAGE_ROOT, "test")) && !PACKAGE_ROOT.includes("/node_modules/");
  return homeAt(resolve(process.env.AFK_HOME || (isCheckout ? PACKAGE_ROOT : join(homedir(), ".afk"))));
}

/** Runs one of afk's scripts. Without the two flags Bun would load the current folder's `.env` and `bunfig.toml`. */
export function scriptArgv(script: string, ...args: string[]): string[] {
  return [process.execPath, "--no-env-file", "--config=/dev/null", join(PACKAGE_ROOT, "scripts", script), ...args];
}
