/** Finds a token that works for the repo, and the variable of `config/env` that is to hold it. */
import type { Engine } from "../../engine/engine.ts";
import { Failure } from "../../rules/errors.ts";
import type { Source } from "../../rules/settings.ts";
import { checkAccess } from "../../tracker/github/access.ts";
import { connect } from "../../tracker/github/client.ts";
import type { Token } from "../../tracker/github/token.ts";

/** `from` is null for one that `config/env` already holds under this name. */
export type ChosenToken = { variable: string; value: string; from: string | null };

const USUAL = ["GITHUB_TOKEN", "GH_TOKEN"];
const ENTERPRISE = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const ON_TRIAL = "the shell";

/** What the shell has, and then `gh`, which is asked only when no variable is in its way. */
async function* offeredTokens({ home, startEnv }: Engine, source: Source): AsyncGenerator<Token> {
  for (const from of new Set([source.token_env ?? [], source.api_url ? ENTERPRISE : [], USUAL].flat())) {
    yield { value: startEnv[from]?.trim() ?? "", from };
  }
  const hidden = Object.entries(process.env).filter(([name]) => [...USUAL, ...ENTERPRISE].includes(name));
  for (const [name] of hidden) delete process.env[name];
  const client = await connect(home, { ...source, token_env: null }).catch(() => null);
  Object.assign(process.env, Object.fromEntries(hidden));
  if (client) yield client.token;
}

export async function chooseToken(engine: Engine, source: Source): Promise<ChosenToken> {
  const { home, config, vars } = engine;
  const variableOf = (repo: Source): string => repo.token_env ?? USUAL.find((name) => vars[name]) ?? "GITHUB_TOKEN";
  const others = config.repos.filter(({ github, name }) => github && name !== source.name);
  const { near = [], far = [] } = Object.groupBy(others, ({ api_url }) =>
    api_url === source.api_url ? "near" : "far",
  );
  const own = variableOf(source);
  const isShared = others.some((repo) => variableOf(repo) === own);
  const free = isShared ? `GITHUB_TOKEN_${source.name.toUpperCase().replace(/\W/g, "_")}` : own;

  let faults: string[] = [];
  async function works({ value, from, variable }: ChosenToken): Promise<boolean> {
    // One server's token is never shown to another.
    if (!value || far.some((repo) => vars[variableOf(repo)] === value)) return false;
    const token_env = from ? ON_TRIAL : variable;
    process.env[token_env] = value;
    const findings = await checkAccess(home, { ...source, token_env });
    delete process.env[ON_TRIAL];
    faults = findings
      .filter(({ ok }) => !ok)
      .map(({ what, fix }) => `${what.replace(/\.$/, "")}. Next: ${fix.replace(" in config/repos.yaml", "")}`);
    return faults.length === 0;
  }

  for (const variable of new Set([own, ...near.map(variableOf)])) {
    const stored = { variable, value: vars[variable] ?? "", from: null };
    if (await works(stored)) return stored;
  }
  for await (const offered of offeredTokens(engine, source)) {
    const fresh = { ...offered, variable: vars[own] || far.length > 0 ? free : own };
    if (await works(fresh)) return fresh;
  }
  const name = source.api_url && far.length > 0 ? ENTERPRISE[0] : USUAL[0];
  throw new Failure(
    faults.join("\n") ||
      `there is no token for ${source.github}. Next: run gh auth login, or export ${name}, then afk init again`,
  );
}
