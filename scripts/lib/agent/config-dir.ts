import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Env } from "../host/exec.ts";
import type { AgentSettings } from "./driver.ts";

type Choice = Pick<AgentSettings, "agent" | "claude_config_dir">;

/** The variable that moves each CLI's config folder. */
export const CONFIG_VARIABLE = { claude: "CLAUDE_CONFIG_DIR", codex: "CODEX_HOME" } as const;

/** The config folder that the user chose. Null for the default, which Claude Code treats apart from the same path. */
export function chosenConfigDir(settings: Choice, env: Env): string | null {
  return (settings.agent === "claude" && settings.claude_config_dir) || env[CONFIG_VARIABLE[settings.agent]] || null;
}

/** The user's own config folder. It may lie outside the home folder, so a sandbox must hide it by name. */
export function userConfigDir(settings: Choice, env: Env): string {
  return resolve(chosenConfigDir(settings, env) ?? join(env.HOME ?? homedir(), `.${settings.agent}`));
}

/** Points the CLI at the user's own config folder. */
export function userConfigEnv(settings: Choice, env: Env): Record<string, string> {
  const chosen = chosenConfigDir(settings, env);
  return chosen ? { [CONFIG_VARIABLE[settings.agent]]: chosen } : {};
}
