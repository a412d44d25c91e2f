import { existsSync } from "node:fs";
import type { AgentSettings } from "./driver.ts";

const PACKAGES = { claude: "@anthropic-ai/claude-code", codex: "@openai/codex" };

/** Why this agent cannot start here, with the fix. Cheap enough for every launch. */
export function agentProblem(settings: AgentSettings, path = process.env.PATH ?? ""): string | null {
  const { agent, build_cmd, claude_config_dir, permission_mode } = settings;
  const program = build_cmd ? "bash" : agent;
  if (!Bun.which(program, { PATH: path })) {
    const install = build_cmd ? "Install it" : `Install it (npm install -g ${PACKAGES[agent]})`;
    return `${program} is not on PATH. ${install}, or add its folder to PATH in config/env`;
  }
  if (program !== "claude") return null;
  if (claude_config_dir && !existsSync(claude_config_dir)) {
    return `claude_config_dir ${claude_config_dir} does not exist. Correct it in config/repos.yaml`;
  }
  if (permission_mode === "bypassPermissions" && process.getuid?.() === 0) {
    return "Claude Code refuses permission_mode: bypassPermissions as root. Use dontAsk, or run afk as another user";
  }
  return null;
}
