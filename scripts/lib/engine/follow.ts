/** Runs that a person starts and waits for. */
import { interruption } from "../host/interruption.ts";
import { withLock } from "../host/lock.ts";
import { followRows } from "../ledger/entries.ts";
import { Failure } from "../rules/errors.ts";
import { type EndedRow, hasEnded, nameOf, type Row } from "../rules/run.ts";
import { SECOND } from "../rules/time.ts";
import type { Engine } from "./engine.ts";
import { launch, type Order } from "./launch.ts";
import { standingOf } from "./standing.ts";
import { stop } from "./stop.ts";
import { wake } from "./tick.ts";

export const POLL = 25;
/** A session's parent reaps it at once. This is for a parent that was killed, and for a tracker that was down. */
const REAP_EVERY = 5 * SECOND;

/** Waits for the condition. False when a reap fell due first, which whoever waits must then start in cron's place. */
export async function holdsBeforeNextReap(condition: () => boolean): Promise<boolean> {
  for (const until = performance.now() + REAP_EVERY; performance.now() < until; await Bun.sleep(POLL)) {
    if (condition()) return true;
  }
  return false;
}

export function launchByHand(engine: Engine, order: () => Promise<Order>): Promise<Row> {
  return withLock(engine.home, "launch", async () => launch(engine, await order()));
}

/** `ended` waits for the run's last row, or until `enough` says that there is no need to. */
export async function follow(engine: Engine, find: () => Promise<Row>) {
  const newRows = followRows(engine.home);
  const row = await find();
  let last: EndedRow | undefined;
  function isOver(): boolean {
    last ??= newRows()
      .filter(hasEnded)
      .find(({ id }) => id === row.id);
    return Boolean(last);
  }
  async function ended(enough: () => boolean = () => false): Promise<EndedRow | null> {
    while (!(await holdsBeforeNextReap(() => enough() || isOver()))) {
      const isDone = standingOf(engine.home, row.id) !== "working";
      await wake(engine.home, "reap", engine.startEnv, true);
      if (isDone && engine.ledger.read().active[row.id])
        throw new Failure(`${nameOf(row)} is over, but its outcome waits for the tracker. Next: afk status`);
    }
    return last ?? null;
  }
  return { row, ended };
}

/** Launches a run and waits for its end. Ctrl-C stops it. */
export async function runToEnd(
  engine: Engine,
  order: () => Promise<Order>,
  signal: AbortSignal = interruption(),
): Promise<EndedRow> {
  const { row, ended } = await follow(engine, () => launchByHand(engine, order));
  const last = (await ended(() => signal.aborted)) ?? (await stop(engine, row)) ?? ((await ended()) as EndedRow);
  await wake(engine.home, "reap", engine.startEnv, true);
  return last;
}
