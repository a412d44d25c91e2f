/** How `afk merge` and `afk app` wait. */
import { setTimeout } from "node:timers/promises";
import type { Engine } from "../engine/engine.ts";
import { runUntilIdle } from "../engine/foreground.ts";
import { endBatch } from "../engine/schedule.ts";
import { wake } from "../engine/tick.ts";
import { tryLock } from "../host/lock.ts";
import { Failure, Refusal } from "../rules/errors.ts";
import { nameOf, type Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { activeIn } from "../rules/state.ts";
import { SECOND } from "../rules/time.ts";

/** Who is waiting: `signal` is their Ctrl-C, and `onRow` hears of each run. */
export type Watcher = { signal: AbortSignal; onRow(row: Row): void };

const FIRST_WAIT = SECOND / 4;
const LONGEST_WAIT = 30 * SECOND;
/** How many waits a tracker gets to catch up: about half a minute. */
export const PATIENCE = 7;

/** Each call waits twice as long as the last. */
export function backoff({ signal }: Watcher): () => Promise<void> {
  let waits = 0;
  return () => setTimeout(Math.min(FIRST_WAIT * 2 ** waits++, LONGEST_WAIT), undefined, { signal });
}

/** Sees these runs to their end, such as those that a killed command left behind, and starts none. */
export async function outwait(
  engine: Engine,
  repo: RepoSettings,
  watcher: Watcher,
  matters: (row: Row) => boolean,
): Promise<void> {
  const rows = activeIn(engine.ledger.read(), repo.name).filter(matters);
  if (rows.length === 0) return;
  const issues = rows.flatMap(({ issue }) => issue ?? []);
  const numbers = issues.length === rows.length ? issues : undefined;
  await runUntilIdle({ ...watcher, reposOf: () => [repo], wish: { numbers, limit: 0 } });
  watcher.signal.throwIfAborted();
  const stuck = rows.find(({ id }) => engine.ledger.read().active[id]);
  if (stuck) throw new Failure(`${nameOf(stuck)} is done, but cannot be published yet. Next: afk status`);
}

/** One `afk merge` or `afk app` at a time moves a repo's base branch. All its runs make one batch, and so one report. */
export async function alone<T>(engine: Engine, repo: RepoSettings, work: () => Promise<T>): Promise<T> {
  const { home, ledger, startEnv } = engine;
  const release = await tryLock(home, `landing.${repo.name}`);
  if (!release) throw new Refusal(`afk merge or afk app is already at work on ${repo.name}. Next: afk status`);
  const [releaseBatch, { seq }] = [await tryLock(home, "batch"), ledger.read()];
  try {
    return await work();
  } finally {
    releaseBatch?.();
    release();
    if (ledger.read().seq !== seq) {
      await endBatch(engine);
      await wake(home, "janitor", startEnv, true);
    }
  }
}
