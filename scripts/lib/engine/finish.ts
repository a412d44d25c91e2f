/** The one way in which a run ends: its outcome is written first, and only then is anything killed. */
import { rmSync } from "node:fs";
import { readText } from "../host/files.ts";
import { endRun } from "../host/tree.ts";
import type { Obstacle } from "../rules/attempt.ts";
import { Failure } from "../rules/errors.ts";
import { holdFor } from "../rules/holds.ts";
import { type EndedRow, KINDS, OUTCOMES, type Outcome, type Row } from "../rules/run.ts";
import { claimOn, type Event, type State } from "../rules/state.ts";
import { iso } from "../rules/time.ts";
import { type Progress, readBrief, readProgress, runFiles } from "../session/contract.ts";
import type { Engine } from "./engine.ts";

export type Ending = { outcome: Outcome; reason: string | null; obstacle?: Obstacle; fields?: Partial<Row> };

type Used = { progress: Progress | null; capped: boolean };

/** An issue that uses up a whole usage window this often is too big, whoever's fault each deferral was. */
const MAX_DEFERRALS = 3;
const REASON_LENGTH = 4000;

/** A run with no cap of its own gets a share of the day's afresh. */
function leftOf(row: Row, { progress, capped }: Used): Row["left"] {
  const usedUntil = progress?.beat ?? Date.parse(row.started_at);
  const ms = Date.parse(row.deadline ?? row.started_at) - usedUntil;
  const usd = capped ? row.max_usd && Math.max(row.max_usd - (progress?.fields.cost_usd ?? 0), 0.01) : null;
  return { ms: Math.max(ms, 0), usd, spent: progress?.spent ?? false };
}

function countedUsd(row: Row, progress: Progress | null): number {
  const cost = progress?.fields.cost_usd ?? 0;
  return progress?.unpriced ? Math.max(row.max_usd ?? 0, cost) : cost;
}

function endedRow(state: State, row: Row, ending: Ending, used: Used): EndedRow {
  const { progress } = used;
  const ended: EndedRow = {
    ...row,
    ...progress?.fields,
    ...ending.fields,
    outcome: ending.outcome,
    reason: ending.reason?.slice(0, REASON_LENGTH) ?? null,
    ended_at: iso(Date.now()),
    counted_usd: countedUsd(row, progress),
    held_by: ending.obstacle?.cause,
  };
  if (OUTCOMES[ended.outcome].claim !== "continued") return ended;
  // Neither a person's conversation nor their `afk publish` is for an agent to continue.
  const { attended, claims } = KINDS[row.kind];
  if (attended || (claims && row.max_usd === 0)) return { ...ended, outcome: "stopped" };
  const left = leftOf(row, used);
  if (left?.spent && (claimOn(state, row.repo, row.issue)?.deferrals ?? 0) >= MAX_DEFERRALS) {
    return {
      ...ended,
      outcome: "failed",
      reason: `it was interrupted ${MAX_DEFERRALS + 1} times, last because ${ended.reason}`,
    };
  }
  return { ...ended, left };
}

/** Ends a run's processes. Its record goes only once they are gone, so that a kill that failed is tried again. */
export async function killSession({ home }: Engine, id: string): Promise<void> {
  const record = runFiles(home, id).session;
  const session = readText(record);
  if (session === null) return;
  if (!(await endRun(id, session)))
    throw new Failure(`a process of run ${id} outlives SIGKILL. Next: ps axe | grep AFK_RUN=${id}`);
  rmSync(record, { force: true });
}

/** An agent reports its cost as it is ended, which is after the final row. Without this the run counts at its cap. */
async function recordLateCost({ home, ledger }: Engine, row: EndedRow): Promise<void> {
  const progress = readProgress(home, row.id);
  const cost_usd = progress?.fields.cost_usd;
  if (!cost_usd) return;
  const added_usd = cost_usd - (row.cost_usd ?? 0);
  const recounted_usd = countedUsd(row, progress) - (row.counted_usd ?? 0);
  if (added_usd || recounted_usd)
    await ledger.write(() => [
      { type: "cost", run: row.id, ended_at: row.ended_at, cost_usd, added_usd, recounted_usd },
    ]);
}

/** Null when the run had ended already, which leaves its first outcome standing. */
export async function finish(engine: Engine, row: Row, ending: Ending): Promise<EndedRow | null> {
  const progress = readProgress(engine.home, row.id);
  const capped = readBrief(engine.home, row.id)?.settings.max_usd_per_run !== null;
  const { obstacle } = ending;
  // A reason can quote an agent, and rows are shown and sent on.
  const reason = ending.reason && (await (await import("./secrets.ts")).redactorFor(engine, row))(ending.reason);
  let ended: EndedRow | null = null;
  await engine.ledger.write((state) => {
    const active = state.active[row.id];
    if (!active) return [];
    ended = endedRow(state, active, { ...ending, reason }, { progress, capped });
    const held = obstacle && holdFor(state, row.repo, { ...obstacle, reason: ended.reason ?? "" }, Date.now());
    // The hold first: killed between the two lines, afk would otherwise launch straight into the same obstacle.
    const holds: Event[] = held ? [{ type: "hold", ...held, run: row.id, base_sha: row.start_sha }] : [];
    return [...holds, ended];
  });
  await killSession(engine, row.id);
  if (ended) await recordLateCost(engine, ended);
  return ended;
}
