/** What of this shell a run needs under cron too. */
import { existsSync, realpathSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { loadEnv } from "../../config/env.ts";
import { sessionEnv } from "../../engine/confine.ts";
import type { Engine } from "../../engine/engine.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { CRON_PATH, lastingBun } from "../crontab.ts";
import { trialRow } from "../trial.ts";

/** Cron sets these itself, or they belong to one terminal or one run. */
const NOT_CARRIED = /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|COLORTERM|LC_TERMINAL|AFK_\w+)$/;

/** `whole` is the PATH that cron will have, and `line` the value that `config/env` must gain for it, if any. */
export function pathForCron({ home, startEnv }: Engine): { whole: string; line: string | null } {
  const stored = loadEnv(home, CRON_PATH).vars.PATH?.split(":") ?? [];
  const folders = [...(startEnv.PATH ?? "").split(":"), dirname(lastingBun()), ...CRON_PATH.split(":")]
    .filter((folder) => isAbsolute(folder) && existsSync(folder))
    // fnm gives each shell a link of its own, which goes when the shell does.
    .map((folder) => (folder.includes("_multishells/") ? realpathSync(folder) : folder));
  // New folders come last, so that the earlier repos keep the tools that they were tried with.
  const added = [...new Set(folders)].filter((folder) => !stored.includes(folder));
  const line = added.length === 0 ? null : [...(stored.length > 0 ? ["$PATH"] : []), ...added].join(":");
  return { whole: [...stored, ...added].join(":"), line };
}

/** The locale, proxies, certificates and toolchain folders that a session gets from this shell and not from cron. */
export function carriedVariables(engine: Engine, settings: RepoSettings): Record<string, string> {
  const passed = Object.entries(sessionEnv(engine, settings, trialRow(engine, settings), false));
  const isOwn = ([name, value]: [string, string]): boolean => value !== "" && engine.startEnv[name] === value;
  return Object.fromEntries(
    passed.filter((pair) => isOwn(pair) && !NOT_CARRIED.test(pair[0]) && !(pair[0] in engine.vars)),
  );
}
