/** Sees that the agent has a login under cron, and never turns a subscriber into a payer. */
import { checkLogin, type Login } from "../../agent/login.ts";
import { isAgentVariable } from "../../agent/variables.ts";
import type { Engine } from "../../engine/engine.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { cronEnv } from "../crontab.ts";

type Variables = Record<string, string>;

/** `add` is for `config/env`. `mayBill`: runs may cost money, so they need caps. */
export type ChosenLogin = { login: Login; add: Variables; mayBill: boolean; note: string | null };

/** By agent: where its settings are, what logs a subscriber in, and what is billed by use. */
const NAMES = {
  claude: {
    settings: /^(CLAUDE_CONFIG_DIR|CLAUDE_CODE_DISABLE_\w+)$/,
    subscription: /^CLAUDE_CODE_OAUTH_TOKEN$/,
    key: /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY))$/,
    endpoint: /^ANTHROPIC_(BASE_URL|CUSTOM_HEADERS)$/,
  },
  codex: {
    settings: /^CODEX_HOME$/,
    subscription: /^$/,
    key: /^(CODEX|OPENAI)_API_KEY$/,
    endpoint: /^OPENAI_BASE_URL$/,
  },
};

function pick(env: Engine["startEnv"], wanted: (name: string) => boolean): Variables {
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => value && wanted(name))) as Variables;
}

/** With a cloud provider, its own variables are the key. Unattended Codex reads only `CODEX_API_KEY`. */
function withKey(shell: Engine["startEnv"], keys: Variables): Variables {
  if (Object.keys(keys).some((name) => name.startsWith("CLAUDE_CODE_USE_"))) {
    return { ...pick(shell, (name) => isAgentVariable(name) && !/CLAUDE_|CODEX_|OPENAI_/.test(name)), ...keys };
  }
  const codexKey = keys.CODEX_API_KEY ?? keys.OPENAI_API_KEY;
  return codexKey ? { CODEX_API_KEY: codexKey } : keys;
}

export async function chooseLogin({ home, config, vars, startEnv }: Engine, repo: RepoSettings): Promise<ChosenLogin> {
  const names = NAMES[repo.agent];
  const inShell = (kind: keyof typeof names): Variables =>
    repo.build_cmd ? {} : pick(startEnv, (name) => names[kind].test(name) && !(name in vars));
  const check = (settings: RepoSettings, more: Variables): Promise<Login> =>
    checkLogin(settings, { ...cronEnv(home), ...vars, ...more });
  const peers = config.repos.filter(
    ({ name, agent, build_cmd }) => name !== repo.name && agent === repo.agent && !build_cmd,
  );
  const [keys, token] = [inShell("key"), inShell("subscription")];
  const keyNames = Object.keys(keys).join(", ");

  // `config/env` serves every repo, so another account's folder is not brought in under the earlier ones.
  let add = peers.length > 0 ? {} : inShell("settings");
  let login = await check(repo, add);
  async function offer(more: Variables): Promise<void> {
    add = { ...add, ...inShell("endpoint"), ...more };
    login = await check(repo, add);
  }
  // A CLI that is missing or silent has not said that there is no subscription.
  const isLoggedOut = (): boolean => !login.ok && login.detail.includes("not logged in");
  if (isLoggedOut() && Object.keys(token).length > 0) await offer(token);
  const subscribes = async (peer: RepoSettings): Promise<boolean> => (await check(peer, {})).billing === "subscription";
  const takesKey = keyNames && isLoggedOut() && !(await Promise.all(peers.map(subscribes))).includes(true);
  if (takesKey) await offer(withKey(startEnv, keys));

  const seesKey = Boolean(keyNames) || Object.keys(vars).some((name) => names.key.test(name));
  const note = takesKey
    ? `${keyNames} from this shell is the agent's only login, so runs are billed to it`
    : `${keyNames} from this shell was not copied, so it is not billed. To pay by use, put it in config/env`;
  const mayBill = login.billing === "key" || (login.billing === "unknown" && seesKey && !repo.build_cmd);
  return { login, add, mayBill, note: keyNames && (takesKey || login.billing !== "key") ? note : null };
}
