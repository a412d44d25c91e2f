/** Runs that a person starts and waits for. */
import type { Engine } from "../engine/engine.ts";
import { launch, type Order } from "../engine/launch.ts";
import { standingOf } from "../engine/standing.ts";
import { stop } from "../engine/stop.ts";
import { wake } from "../engine/tick.ts";
import { withLock } from "../host/lock.ts";
import { followRows } from "../ledger/entries.ts";
import { Failure } from "../rules/errors.ts";
import { type EndedRow, hasEnded, KINDS, nameOf, OUTCOMES, type Row } from "../rules/run.ts";
import { SECOND } from "../rules/time.ts";
import { describeEnding } from "../text/notices.ts";
import { nextSteps } from "../text/posts.ts";
import { oneLine } from "../text/safe.ts";

const POLL = 25;
const REAP_EVERY = 5 * SECOND;

export function describeRow(row: Row): string {
  if (!hasEnded(row)) return `${nameOf(row)} started: ${oneLine(row.title)}`;
  const { claim, label } = OUTCOMES[row.outcome];
  const log = row.log && label === "human" ? ` (log: ${row.log})` : "";
  const next = KINDS[row.kind].claims && claim === "parked" ? `. Next: ${nextSteps(row).join(", or ")}` : "";
  return describeEnding(row) + log + next;
}

/** Fires on Ctrl-C and on `kill`. A terminal that closes leaves the runs to go on. */
export function interruption(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupted.abort());
  return interrupted.signal;
}

export function launchByHand(engine: Engine, order: () => Promise<Order>): Promise<Row> {
  return withLock(engine.home, "launch", async () => launch(engine, await order()));
}

/** `ended` waits for the run's last row, or until `enough` says that there is no need to. */
export async function follow(engine: Engine, find: () => Promise<Row>) {
  const newRows = followRows(engine.home);
  const row = await find();
  async function ended(enough: () => boolean = () => false): Promise<EndedRow | null> {
    for (let reaped = performance.now(); !enough(); await Bun.sleep(POLL)) {
      const last = newRows()
        .filter(hasEnded)
        .find(({ id }) => id === row.id);
      if (last) return last;
      if (performance.now() - reaped < REAP_EVERY) continue;
      const isDone = standingOf(engine.home, row.id) !== "working";
      await wake(engine.home, "reap", engine.startEnv, true);
      if (isDone && engine.ledger.read().active[row.id])
        throw new Failure(`${nameOf(row)} is over, but its outcome waits for the tracker. Next: afk status`);
      reaped = performance.now();
    }
    return null;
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
