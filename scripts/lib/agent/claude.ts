import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readJson } from "../host/files.ts";
import { ClaudeReader } from "./claude-stream.ts";
import { chosenConfigDir, userConfigDir } from "./config-dir.ts";
import type { AgentPlace, AgentSettings, Driver, Start } from "./driver.ts";
import { type Fields, fields, text } from "./events.ts";
import { placeFile } from "./folder.ts";
import { type Layout, prepareCli } from "./private-config.ts";

/** Under `dontAsk` a tool that would prompt is denied, unless it is here or in the user's own rules. */
const CODING_TOOLS = "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,Agent,Skill,WebFetch,WebSearch";
const LOGIN = { file: ".credentials.json", tokens: "claudeAiOauth" };

/** A plugin from a marketplace in a local folder is loaded from that folder. */
function marketplaces(userDir: string): string[] {
  const known = fields(readJson(join(userDir, "plugins/known_marketplaces.json")));
  return Object.values(known).map((marketplace) => text(fields(marketplace).installLocation));
}

function layout({ settings, worktree }: AgentPlace): Layout {
  return {
    shared:
      /^(settings\.json|keybindings\.json|.*\.(md|sh)|skills|plugins|agents|commands|hooks|rules|scripts|output-styles)$/,
    alsoShared: marketplaces,
    login: LOGIN,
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
      const inKeychain = process.platform === "darwin" && !existsSync(join(userConfigDir(settings, env), LOGIN.file));
      // The keychain entry is named after the user's folder. Empty means the default one.
      return { DISABLE_AUTOUPDATER: "1", ...(inKeychain && { CLAUDE_SECURESTORAGE_CONFIG_DIR: chosen ?? "" }) };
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
  const start = prepareCli(attempt, layout(attempt), args);
  return { ...start, reader: new ClaudeReader(), stdin: briefFile, silence: settings.silence_timeout };
};

export function interactiveClaude(place: AgentPlace, resume: string | null): Start {
  const bypass = place.settings.permission_mode === "bypassPermissions";
  const settings = bypass ? JSON.stringify({ skipDangerousModePermissionPrompt: true }) : null;
  return prepareCli(place, layout(place), [...commonFlags(place.settings), ...flags({ settings, resume })], true);
}
