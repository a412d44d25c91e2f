/** A stop is neutral: no strike, no word to the tracker, nothing torn down. */
import { withLock } from "../host/lock.ts";
import type { EndedRow, Row } from "../rules/run.ts";
import { activeOn, type Claim, claimOn } from "../rules/state.ts";
import { iso } from "../rules/time.ts";
import type { Engine } from "./engine.ts";
import { finish } from "./finish.ts";
import { newId, UNSTARTED } from "./launch.ts";
import { reapLock } from "./reap.ts";

const STOPPED = { outcome: "stopped", reason: "a person stopped it" } as const;

/** Null when the run had just ended by itself. */
export function stop(engine: Engine, row: Row): Promise<EndedRow | null> {
  return withLock(engine.home, reapLock(row), () => finish(engine, row, STOPPED));
}

/** Parks a deferred claim, by a run that ends as it begins. False when it has gone on meanwhile. */
export async function stopDeferred({ ledger }: Engine, { row: before, issue }: Claim): Promise<boolean> {
  const { left: _, held_by: __, phases: ___, ...kept } = before;
  const now = iso(Date.now());
  const row: Row = { ...kept, ...UNSTARTED, id: newId(before), started_at: now, continues: before.id, counted_usd: 0 };
  let stopped = false;
  await ledger.write((state) => {
    stopped = claimOn(state, row.repo, issue)?.row.id === before.id && !activeOn(state, row.repo, issue);
    return stopped ? [row, { ...row, ...STOPPED, ended_at: now }] : [];
  });
  return stopped;
}
