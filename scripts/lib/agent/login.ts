import { join } from "node:path";
import { exec } from "../host/exec.ts";
import { readText } from "../host/files.ts";
import { messageOf } from "../rules/errors.ts";
import { SECOND } from "../rules/time.ts";
import { userConfigDir, userConfigEnv } from "./config-dir.ts";
import type { AgentSettings } from "./driver.ts";
import { fields, oneLine, parseEvent, text } from "./events.ts";
import { agentProblem } from "./problem.ts";

type Variables = Record<string, string>;
export type Login = { ok: boolean; billing: "key" | "subscription" | "unknown"; detail: string };

/** A locked keychain can make a CLI wait for ever. */
const STATUS_TIMEOUT = 30 * SECOND;

function failed(detail: string): Login {
  return { ok: false, billing: "unknown", detail };
}

async function claudeLogin(env: Variables): Promise<Login> {
  const { stdout, stderr } = await exec(["claude", "auth", "status", "--json"], {
    env,
    cwd: "/",
    timeout: STATUS_TIMEOUT,
  });
  const status = parseEvent(stdout.trim());
  if (!status) return failed(`claude auth status failed: ${oneLine(stderr || stdout)}. Next: claude update`);
  if (status.loggedIn !== true) {
    const fix = "Run claude auth login, or put CLAUDE_CODE_OAUTH_TOKEN (from claude setup-token) or ANTHROPIC_API_KEY";
    return failed(`Claude Code is not logged in. ${fix} in config/env`);
  }
  const provider = text(status.apiProvider);
  const key = provider && provider !== "firstParty" ? provider : text(status.apiKeySource);
  if (key) return { ok: true, billing: "key", detail: `Claude Code bills by use, through ${key}` };
  // A gateway's bearer token is reported as an OAuth token.
  const subscribes = !env.ANTHROPIC_AUTH_TOKEN && ["claude.ai", "oauth_token"].includes(text(status.authMethod));
  const detail = `Claude Code is logged in (${text(status.authMethod)})`;
  return { ok: true, billing: subscribes ? "subscription" : "unknown", detail };
}

async function codexLogin(env: Variables): Promise<Login> {
  if (env.CODEX_API_KEY) return { ok: true, billing: "key", detail: "Codex bills by use, through CODEX_API_KEY" };
  const { code, stdout, stderr } = await exec(["codex", "login", "status"], { env, cwd: "/", timeout: STATUS_TIMEOUT });
  // Its answer quotes part of the key, so it is not passed on.
  const answer = stdout + stderr;
  if (code === 0 && /API key/i.test(answer)) return { ok: true, billing: "key", detail: "Codex bills an API key" };
  if (code === 0)
    return { ok: true, billing: /ChatGPT/.test(answer) ? "subscription" : "unknown", detail: "Codex is logged in" };
  const provider = codexProvider(env);
  if (provider)
    return { ok: true, billing: "unknown", detail: `Codex uses the provider ${provider}, whose login was not checked` };
  return failed("Codex is not logged in. Run codex login, or put CODEX_API_KEY in config/env");
}

/** A provider other than OpenAI needs no Codex login. */
function codexProvider(env: Variables): string | null {
  const config = readText(join(userConfigDir({ agent: "codex", claude_config_dir: null }, env), "config.toml"));
  const provider = text(fields(Bun.TOML.parse(config ?? "")).model_provider);
  return provider && provider !== "openai" ? provider : null;
}

/** Whether the CLI has a login when run with just `env`, and who pays. No model is called, so a void key passes. */
export async function checkLogin(settings: AgentSettings, env: Variables): Promise<Login> {
  const problem = agentProblem(settings, env.PATH ?? "");
  if (problem) return failed(problem);
  if (settings.build_cmd) return { ok: true, billing: "unknown", detail: "build_cmd sees to its own login" };
  const check = settings.agent === "claude" ? claudeLogin : codexLogin;
  return check({ ...env, ...userConfigEnv(settings, env) }).catch((error) => failed(messageOf(error)));
}
