/** What every tick and lever works with. */
import { loadEnv } from "../config/env.ts";
import { loadConfig } from "../config/load.ts";
import { type Mirror, openMirror } from "../git/mirror.ts";
import type { Env } from "../host/exec.ts";
import { findHome, type Home } from "../host/home.ts";
import { type Ledger, openLedger } from "../ledger/ledger.ts";
import type { Obstacle } from "../rules/attempt.ts";
import { messageOf, RateLimited, UsageError } from "../rules/errors.ts";
import { holdFor, holdsOn } from "../rules/holds.ts";
import type { Config, RepoSettings, Source } from "../rules/settings.ts";
import { openTracker, type Tracker } from "../tracker/tracker.ts";

/** `repo` is null where a fault is not one repo's. */
export type Fault = { repo: string | null; message: string };

export type Engine = {
  home: Home;
  config: Config;
  ledger: Ledger;
  /** What `config/env` sets, and the environment as it was before that. */
  vars: Record<string, string>;
  startEnv: Env;
  /** What has gone wrong so far, from the settings on. */
  faults: Fault[];
  tracker(source: Source): Promise<Tracker>;
  mirror(repo: string): Mirror;
};

const START_ENV = { ...process.env };
/** Half of the requests that GitHub allows at once, since a repo makes two. */
const REPOS_AT_ONCE = 24;

/** Reads the settings afresh. With `store: false` it writes nothing. */
export async function openEngine({ store = true } = {}): Promise<Engine> {
  const home = findHome();
  const { vars, problems } = loadEnv(home);
  Object.assign(process.env, vars);
  const config = await loadConfig(home, { store });
  const trackers = new Map<string, Promise<Tracker>>();
  return {
    home,
    config,
    ledger: openLedger(home),
    vars,
    startEnv: { ...START_ENV, AFK_HOME: home.root },
    faults: [...config.problems, ...problems.map((message) => ({ repo: null, message }))],
    tracker(stored) {
      // Today's settings have the right token, labels and remote, if they still name the same tracker.
      const same = (repo: Source): boolean => repo.name === stored.name && repo.github === stored.github;
      const source = config.repos.find(same) ?? stored;
      const key = `${source.name} ${source.github ?? source.git}`;
      if (!trackers.has(key)) trackers.set(key, openTracker(home, source));
      return trackers.get(key) as Promise<Tracker>;
    },
    mirror: (repo) => openMirror(home, repo),
  };
}

export function repoNamed({ config, home }: Engine, name: string): RepoSettings {
  const named = (other: string | null): boolean => other?.toLowerCase() === name.toLowerCase();
  const repo =
    config.repos.find((each) => each.name === name) ??
    config.repos.find((each) => named(each.name) || named(each.github));
  if (repo) return repo;
  const problems = config.problems.filter(({ repo }) => repo === null || named(repo));
  if (problems.length > 0) throw new UsageError(problems.map(({ message }) => message).join("\n"));
  if (/^#?\d+$/.test(name) && config.repos[0])
    throw new UsageError(`the repo comes before the number, as in ${config.repos[0].name} ${name}`);
  const known = config.repos.map((each) => each.name).join(", ");
  throw new UsageError(
    `${home.configFile} has no repo ${name}${known ? ` (it has ${known})` : ""}. Next: afk init <owner/repo or path>`,
  );
}

/** Holds the repo or the host, unless the same cause already does. */
export async function hold(engine: Engine, repo: string, obstacle: Obstacle): Promise<void> {
  const isHeld = (): boolean =>
    holdsOn(engine.ledger.read(), Date.now(), repo).some(({ cause }) => cause === obstacle.cause);
  if (isHeld()) return;
  await engine.ledger.write((state) =>
    isHeld() ? [] : [{ type: "hold", ...holdFor(state, repo, obstacle, Date.now()) }],
  );
}

/** Runs one step. If it fails, that is recorded and nothing else stops: the next tick is the retry. */
export async function attempt<T>(
  engine: Engine,
  repo: string | null,
  step: () => T | Promise<T>,
): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    const message = `${repo ? `${repo}: ` : ""}${messageOf(error)}`;
    if (!engine.faults.some((fault) => fault.message === message)) engine.faults.push({ repo, message });
    if (repo && error instanceof RateLimited) {
      await attempt(engine, null, () =>
        hold(engine, repo, { cause: "rate", reason: error.message, until: error.until }),
      );
    }
    return undefined;
  }
}

/** Attempts a step for each item: those of one repo in order, and repos side by side. */
export async function forEach<T>(
  engine: Engine,
  items: T[],
  repoOf: (item: T) => string,
  step: (item: T) => Promise<unknown>,
): Promise<void> {
  const queue = Map.groupBy(items, repoOf).entries();
  async function work(): Promise<void> {
    for (const [repo, own] of queue) for (const item of own) await attempt(engine, repo, () => step(item));
  }
  await Promise.all(Array.from({ length: Math.min(items.length, REPOS_AT_ONCE) }, work));
}
