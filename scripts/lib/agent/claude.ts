import { homedir } from "node:os";
import { join } from "node:path";
import { readJson } from "../host/files.ts";
import type { Command } from "../host/sandbox.ts";
import { ClaudeReader } from "./claude-stream.ts";
import { chosenConfigDir } from "./config-dir.ts";
import type { AgentPlace, AgentSettings, Driver } from "./driver.ts";
import type { Fields } from "./events.ts";
import { placeFile } from "./folder.ts";
import { cliCommand, type Layout } from "./private-config.ts";

/** Under `dontAsk` a tool that would prompt is denied, unless it is here or in the user's own rules. */
const CODING_TOOLS = "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,Agent,Skill,WebFetch,WebSearch";

function layout({ settings, worktree }: AgentPlace): Layout {
  return {
    shared:
      /^(settings\.json|keybindings\.json|.*\.(md|sh)|skills|plugins|agents|commands|hooks|rules|scripts|output-styles)$/,
    login: ".credentials.json",
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    transcripts: ["projects"],
    furnish(dir, env) {
      const chosen = chosenConfigDir(settings, env);
      // The user's own state file also lists their projects, and MCP servers with their secrets.
      const { oauthAccount, primaryApiKey, theme } =
        readJson<Fields>(join(chosen ?? env.HOME ?? homedir(), ".claude.json")) ?? {};
      // Unanswered, each of these stops the interactive mode at a question whose default is to quit.
      const answers = {
        hasCompletedOnboarding: true,
        projects: { [worktree]: { hasTrustDialogAccepted: true } },
        customApiKeyResponses: {
          approved: env.ANTHROPIC_API_KEY ? [env.ANTHROPIC_API_KEY.slice(-20)] : [],
          rejected: [],
        },
      };
      placeFile(dir, ".claude.json", JSON.stringify({ oauthAccount, primaryApiKey, theme, ...answers }));
      // The login's file, and on macOS its keychain entry, are named after this folder. Empty means the default.
      return { CLAUDE_SECURESTORAGE_CONFIG_DIR: chosen ?? "", DISABLE_AUTOUPDATER: "1" };
    },
  };
}

/** Always `--flag=value`, so that no value is read as a flag and no list swallows the prompt. */
function flags(values: Record<string, string | number | null>): string[] {
  return Object.entries(values).flatMap(([name, value]) => (value === null ? [] : [`--${name}=${value}`]));
}

function commonFlags({ model, effort, permission_mode }: AgentSettings): string[] {
  const allowedTools = permission_mode === "dontAsk" ? CODING_TOOLS : null;
  return flags({ model, effort, "permission-mode": permission_mode, allowedTools });
}

export const claude: Driver = (attempt) => {
  const { settings, maxUsd, prompt, briefFile } = attempt;
  const unattended = flags({
    "output-format": "stream-json",
    "permission-prompts": "none",
    "fallback-model": settings.fallback_model,
    // The CLI refuses a budget of 0.
    "max-budget-usd": maxUsd === null ? null : Math.max(maxUsd, 0.0001).toFixed(4),
  });
  const args = ["--print", "--verbose", ...unattended, ...commonFlags(settings), "--", prompt];
  const command = cliCommand(attempt, layout(attempt), args);
  return { command, reader: new ClaudeReader(), stdin: briefFile, silence: settings.silence_timeout };
};

export function interactiveClaude(place: AgentPlace, resume: string | null): Command {
  const bypass = place.settings.permission_mode === "bypassPermissions";
  const settings = bypass ? JSON.stringify({ skipDangerousModePermissionPrompt: true }) : null;
  return cliCommand(place, layout(place), [...commonFlags(place.settings), ...flags({ settings, resume })], true);
}
