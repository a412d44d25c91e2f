import { exec } from "../../host/exec.ts";
import { Failure } from "../../rules/errors.ts";
import type { Source } from "../../rules/settings.ts";
import { SECOND } from "../../rules/time.ts";

/** `from` says where it was found, so that a message can say what to change. */
export type Token = { value: string; from: string };

/** A locked keyring makes `gh` wait for a person. */
const GH_TIMEOUT = 10 * SECOND;

/** One `gh` process serves all the repos on a host. */
const asking = new Map<string, Promise<string>>();

function askGh(host: string): Promise<string> {
  const answer =
    asking.get(host) ??
    exec(["gh", "auth", "token", "--hostname", host], { timeout: GH_TIMEOUT })
      .then(({ code, stdout }) => (code === 0 ? stdout : ""))
      .catch(() => "")
      .finally(() => asking.delete(host));
  asking.set(host, answer);
  return answer;
}

export async function findToken(source: Source, api: string): Promise<Token> {
  const name = source.token_env ?? ["GITHUB_TOKEN", "GH_TOKEN"].find((name) => process.env[name]?.trim());
  const from = name ?? "`gh auth token`";
  const value = (name ? (process.env[name] ?? "") : await askGh(new URL(api).host.replace(/^api\./, ""))).trim();
  if (!value) {
    const next = name ? `set ${name} in config/env` : "set GITHUB_TOKEN in config/env, or run gh auth login";
    throw new Failure(`There is no GitHub token for ${source.github}. Next: ${next}`);
  }
  // Checked here because fetch would quote the whole header in its own error.
  if (/[^!-~]/.test(value)) {
    throw new Failure(
      `The token from ${from} has a space or an odd character in it. Next: paste it in config/env again`,
    );
  }
  return { value, from };
}
