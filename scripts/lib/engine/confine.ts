/** What a run's processes get to see: their variables and their part of the disk. */
import { dirname, join } from "node:path";
import { userConfigDir } from "../agent/config-dir.ts";
import { isAgentVariable } from "../agent/variables.ts";
import { placesOf } from "../git/checkout.ts";
import { PACKAGE_ROOT } from "../host/home.ts";
import type { Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { type Brief, firstRunFiles, runFiles } from "../session/contract.ts";
import type { Engine } from "./engine.ts";

/** Who and where the user is, how to reach the network, and where toolchains live. */
const ALLOWED = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME|LANG|LC_[A-Z]+|TZ|TERM|COLORTERM",
    "(HTTPS?|NO|ALL)_PROXY|(https?|no|all)_proxy|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE",
    "NVM_DIR|FNM_DIR|(VOLTA|PNPM|RUSTUP|JAVA)_HOME|BUN_INSTALL|(PYENV|RBENV)_ROOT|GOROOT|SDKMAN_DIR|(ASDF|MISE)_DATA_DIR",
  ].join("|")})$`,
);

/** An agent's key counts only from `config/env`: one that a shell happens to export would bill a subscriber. */
export function sessionEnv(
  { config, vars }: Engine,
  settings: RepoSettings,
  row: Row,
  withKeys = true,
): Record<string, string> {
  const tokenNames = ["GITHUB_TOKEN", "GH_TOKEN", ...config.repos.flatMap((repo) => repo.token_env ?? [])];
  const tokens = tokenNames.map((name) => process.env[name]).filter(Boolean);
  const passes = (name: string): boolean =>
    ALLOWED.test(name) || settings.env.includes(name) || (withKeys && name in vars && isAgentVariable(name));
  const passed = Object.entries(process.env).filter(([name, value]) => passes(name) && !tokens.includes(value));
  return {
    ...(Object.fromEntries(passed) as Record<string, string>),
    // Cron's is /bin/sh, and the user's own may read a profile that the sandbox hides.
    SHELL: Bun.which("bash", { PATH: process.env.PATH }) ?? "/bin/sh",
    AFK_TICKET: `${row.issue ?? `_${row.kind}`}`,
    AFK_WORKTREE: row.worktree,
  };
}

export function sandboxFor({ home, config, vars }: Engine, settings: RepoSettings, row: Row): Brief["sandbox"] {
  const { sandbox_paths } = settings;
  const folders = [dirname(home.configFile), home.state, config.host.worktree_dir, dirname(row.worktree)];
  const checkouts = config.repos.flatMap((repo) => repo.seed_from ?? []);
  return {
    enabled: settings.sandbox,
    cwd: row.worktree,
    write: [row.worktree, placesOf(row.worktree).repo, firstRunFiles(home, row).agent, ...sandbox_paths.write],
    read: [
      join(home.mirror(row.repo), "objects"),
      runFiles(home, row.id).tools,
      join(PACKAGE_ROOT, "scripts"),
      process.execPath,
      ...sandbox_paths.read,
    ],
    hide: [...folders, ...checkouts, userConfigDir(settings, { ...vars, HOME: process.env.HOME })],
    cache: home.cache("packages", row.repo),
  };
}
