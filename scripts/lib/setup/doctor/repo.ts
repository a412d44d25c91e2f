/** The checks of one repo. None changes the remote or the tracker. */
import { existsSync } from "node:fs";
import { checkLogin } from "../../agent/login.ts";
import { sessionEnv } from "../../engine/confine.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Ground, obtain, readGround } from "../../engine/footing.ts";
import { LINUX } from "../../host/identity.ts";
import { messageOf } from "../../rules/errors.ts";
import { describeHold, holdsOn } from "../../rules/holds.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { repoState } from "../../rules/state.ts";
import { checkAccess } from "../../tracker/github/access.ts";
import { describeRed, trialRow, tryGate } from "../trial.ts";
import { bad, type Finding, found, good, type Result } from "./finding.ts";

const REMOTE_FIX =
  "check the address. Cron has no SSH agent or keyring, so use a key with no passphrase, or a stored credential";

async function token({ home }: Engine, repo: RepoSettings): Promise<Result[]> {
  if (!repo.github) return [];
  return (await checkAccess(home, repo)).map(({ ok, what, fix }) => (ok ? good(what) : bad(what, fix)));
}

async function agent(engine: Engine, repo: RepoSettings): Promise<Result[]> {
  const env = sessionEnv(engine, repo, trialRow(engine, repo));
  const { ok, billing, detail } = await checkLogin(repo, env);
  if (!ok) {
    const [, what = detail, fix = "run the agent in a terminal to see why"] =
      /^(.*?)\. (?:Next: )?([A-Za-z].*)$/s.exec(detail) ?? [];
    return [bad(what, fix)];
  }
  const results = [good(billing === "subscription" ? `${detail}, on a subscription` : detail)];
  if (billing === "key" && (engine.config.host.max_usd_per_day === null || repo.max_usd_per_run === null)) {
    results.push(
      bad(
        "runs are billed by use, without both spend caps",
        "set max_usd_per_day and max_usd_per_run in config/repos.yaml",
        "warn",
      ),
    );
  }
  // The keychain goes by the login session, not by the environment, so this process cannot try it as cron would.
  if (!LINUX && billing === "subscription" && repo.agent === "claude" && !env.CLAUDE_CODE_OAUTH_TOKEN) {
    results.push(
      bad(
        "cron may not reach a login in the keychain",
        "put CLAUDE_CODE_OAUTH_TOKEN (from claude setup-token) in config/env",
        "warn",
      ),
    );
  }
  return results;
}

/** What the entry names outside itself, and what keeps a sound repo from starting runs. */
function standing({ ledger }: Engine, { name, env, seed_from }: RepoSettings): Result[] {
  const state = ledger.read();
  const unset = env.filter((variable) => process.env[variable] === undefined);
  return [
    ...(seed_from && !existsSync(seed_from)
      ? [bad(`seed_from ${seed_from} does not exist`, "correct it in config/repos.yaml")]
      : []),
    ...unset.map((variable) => bad(`env names ${variable}, which cron does not have`, "set it in config/env", "warn")),
    ...(repoState(state, name).paused ? [bad(`${name} is paused`, `afk reset ${name}`, "warn")] : []),
    ...holdsOn(state, Date.now(), name).map((hold) =>
      bad(describeHold(hold), "wait, since a hold lifts by itself", "warn"),
    ),
  ];
}

/** A dry run gets as far as the server's leave to push, and sends nothing. */
async function push(engine: Engine, repo: RepoSettings, { remote, tip }: Ground): Promise<Result> {
  const args = ["push", "--dry-run", "--", remote.url, `${tip}:refs/heads/afk-doctor-${crypto.randomUUID()}`];
  const { code, stderr } = await engine.mirror(repo.name).git.attempt(args, { env: remote.env });
  if (code === 0) return good("the remote accepts a trial push");
  const fix = repo.github
    ? "give the token write access to the repo's contents"
    : "use an address and an account that may push";
  return bad(`the remote refuses a push: ${stderr.trim()}`, fix);
}

async function gate(engine: Engine, repo: RepoSettings, ground: Ground): Promise<Result> {
  if (!repo.verify_cmd)
    return bad("there is no gate, so pull requests open unverified", "set verify_cmd in config/repos.yaml", "warn");
  const { red, took } = await tryGate(engine, repo, ground);
  if (!red) return good(`green on ${ground.base} (${took}): ${repo.verify_cmd}`);
  const fix = /command not found|: not found/.test(red.output)
    ? "install the missing program, or add its folder to PATH in config/env"
    : `mend ${ground.base}, or correct ${red.phase === "gate" ? "verify_cmd" : "setup_cmd"} in config/repos.yaml`;
  return { status: "fail", what: describeRed(red), fix };
}

/** A check that rests on a failed one is left out, so that each fault is told once. */
export async function* examineRepo(engine: Engine, repo: RepoSettings, withGate: boolean): AsyncGenerator<Finding> {
  let failed = false;
  async function check(name: string, fix: string, look: () => Promise<Result | Result[]>): Promise<Finding[]> {
    const findings = found(name, repo.name, await look().catch((error) => bad(messageOf(error), fix)));
    failed = findings.some(({ status }) => status === "fail");
    return findings;
  }
  let ground!: Ground;
  yield* await check("agent", "run the agent in a terminal to see why", () => agent(engine, repo));
  yield* await check("settings", "see to the logs first", async () => standing(engine, repo));
  const isSound = !failed;
  yield* await check("token", "run afk init again", () => token(engine, repo));
  if (failed) return;
  yield* await check("remote", REMOTE_FIX, async () => {
    ground = await readGround(engine, repo);
    await obtain(engine.mirror(repo.name), ground);
    return good(`${ground.base} is at ${ground.tip.slice(0, 7)}`);
  });
  if (failed) return;
  yield* await check("push", REMOTE_FIX, () => push(engine, repo, ground));
  if (withGate && isSound)
    yield* await check("gate", "see to that, then run afk doctor again", () => gate(engine, repo, ground));
}
