/** Decides what starts next. The launch tick, `afk run` and `afk start` differ only in their wish. */
import { holderOf, withLock } from "../host/lock.ts";
import { holdsOn } from "../rules/holds.ts";
import { type Flags, KINDS, type Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { isDeferred, repoState, type State } from "../rules/state.ts";
import { attempt, type Engine, forEach } from "./engine.ts";
import { Queue } from "./queue.ts";

export type Wish = {
  by: Row["started_by"];
  /** Only these issues, and no integration. */
  numbers?: number[];
  flags?: Flags;
  /** At most this many runs. */
  limit?: number;
  /** A run has just ended. A list only nominates, so the last one will do until the next is due. */
  betweenRuns?: boolean;
  /** Asked just before each launch, since a run can end while the next one is being chosen. */
  isBarred?(repo: string): boolean;
};

/** `refusals` say, by repo, why nothing more could start. */
export type Launched = { rows: Row[]; refusals: Map<string, string> };

/** Repos take turns: the one that has gone longest without a launch is asked first. */
export async function launchRuns(engine: Engine, repos: RepoSettings[], wish: Wish): Promise<Launched> {
  const launched: Launched = { rows: [], refusals: new Map() };
  if (repos.length === 0) return launched;
  return withLock(engine.home, "launch", async () => {
    let queues: Queue[] = [];
    await forEach(
      engine,
      repos,
      ({ name }) => name,
      async (repo) => queues.push(await Queue.open(engine, repo, wish)),
    );
    while (queues.length > 0 && launched.rows.length < (wish.limit ?? Infinity)) {
      const state = engine.ledger.read();
      const place = ({ repo }: Queue): number => repoState(state, repo.name).turn * repos.length + repos.indexOf(repo);
      const waiting = queues.sort((a, b) => place(a) - place(b));
      queues = [];
      for (const queue of waiting) {
        if (launched.rows.length === wish.limit) break;
        const row = await attempt(engine, queue.repo.name, () => queue.launchNext());
        if (row) launched.rows.push(row);
        if (row) queues.push(queue);
        else if (queue.refusal) launched.refusals.set(queue.repo.name, queue.refusal);
      }
    }
    return launched;
  });
}

/** A batch lasts while something runs, or waits for a hold on the whole host to lift. */
function isBatchOver(state: State): boolean {
  if (!state.batch || state.batch.ended_at || Object.values(state.active).some((row) => !KINDS[row.kind].attended))
    return false;
  const isHeld = holdsOn(state, Date.now()).some(({ repo }) => repo === null);
  return !(isHeld && Object.values(state.repos).some(({ claims }) => Object.values(claims).some(isDeferred)));
}

/** `afk run` holds the lock named `batch`, so that the gap between two of its runs does not end it. */
export async function endBatch({ home, ledger }: Engine): Promise<void> {
  if (!isBatchOver(ledger.read()) || holderOf(home, "batch")) return;
  await ledger.write((state) => (isBatchOver(state) ? [{ type: "batch_end" }] : []));
}
