/** The ticks in a loop, for as long as something can move: `afk run`. */

import { followRows } from "../ledger/entries.ts";
import { type EndedRow, hasEnded, KINDS, type Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { claimOn, claimsOf, isDeferred, type State } from "../rules/state.ts";
import { MINUTE, SECOND } from "../rules/time.ts";
import { readVerdict } from "../session/contract.ts";
import { type Engine, type Fault, openEngine } from "./engine.ts";
import { endBatch, launchRuns, type Wish } from "./schedule.ts";
import { stop } from "./stop.ts";
import { readTick, wake } from "./tick.ts";

export type Foreground = {
  /** Asked before every launch, since the settings are read afresh. */
  reposOf(engine: Engine): RepoSettings[];
  wish: Omit<Wish, "by">;
  /** Stops the runs that this loop started. */
  signal: AbortSignal;
  /** Hears of each run in these repos twice: as it begins, and as it ends. */
  onRow(row: Row): void;
};

/** `refusals` say why nothing more could start, and `faults` are those that still stand. */
export type Worked = { started: Row[]; ended: EndedRow[]; refusals: string[]; faults: Fault[] };

const POLL = 25;
/** A session's parent reaps it at once. This is for a parent that was killed, and for a tracker that was down. */
const REAP_EVERY = 5 * SECOND;
const PUBLISH_TRIES = 3;

async function stateChanges(
  { ledger }: Engine,
  seq: number,
  signal: AbortSignal,
  onPoll: () => void,
): Promise<boolean> {
  for (const giveUp = performance.now() + REAP_EVERY; performance.now() < giveUp; await Bun.sleep(POLL)) {
    onPoll();
    if (signal.aborted || ledger.read().seq !== seq) return true;
  }
  return false;
}

/** The runs whose end may let wished work start: those in its repos, or any while the host is full. */
function awaited(state: State, repos: RepoSettings[], { numbers }: Foreground["wish"], hostFull: boolean): Row[] {
  const isOpen = (repo: string, issue: number): boolean =>
    [claimOn(state, repo, issue)].some((claim) => !claim || isDeferred(claim));
  const wanting = repos.filter(({ name }) => numbers?.some((issue) => isOpen(name, issue)) ?? true);
  return Object.values(state.active).filter((row) => {
    const isNamed = repos.some(({ name }) => name === row.repo) && numbers?.includes(row.issue ?? 0);
    return !KINDS[row.kind].attended && (isNamed || wanting.some(({ name }) => hostFull || name === row.repo));
  });
}

async function catchUp(engine: Engine, repos: RepoSettings[]): Promise<void> {
  const { home, startEnv } = engine;
  const state = engine.ledger.read();
  if (Object.keys({ ...state.active, ...state.owed }).length > 0) await wake(home, "reap", startEnv, true);
  if (repos.some(({ name }) => claimsOf(engine.ledger.read(), name).length > 0))
    await wake(home, "janitor", startEnv, true);
}

export async function runUntilIdle({ reposOf, wish, signal, onRow }: Foreground): Promise<Worked> {
  let engine = await openEngine();
  const worked: Worked = { started: [], ended: [], refusals: [], faults: [] };
  const { home, startEnv } = engine;
  const names = reposOf(engine).map(({ name }) => name);
  const [newRows, begun] = [followRows(home), new Set<string>()];
  function tell(): void {
    for (const row of newRows().filter(({ repo }) => names.includes(repo))) {
      if (hasEnded(row)) worked.ended.push(row);
      if (hasEnded(row) || !begun.has(row.id)) onRow(row);
      begun.add(row.id);
    }
  }

  await catchUp(engine, reposOf(engine));
  for (let settled = true, stalls = 0, watched = performance.now(); !signal.aborted; ) {
    engine = await openEngine();
    const repos = reposOf(engine);
    const { seq } = engine.ledger.read();
    const { rows, refusals } = await launchRuns(engine, repos, { ...wish, by: "person", betweenRuns: !settled });
    Object.assign(worked, { refusals: [...refusals.values()], faults: engine.faults });
    worked.started.push(...rows);
    const state = engine.ledger.read();
    const active = awaited(state, repos, wish, Object.keys(state.active).length >= engine.config.host.max_runs);
    if (active.length === 0) {
      if (settled && rows.length === 0) break;
      // What has ended may have freed work, which shows only once the tracker has been told and read.
      if (state.seq === seq) await catchUp(engine, repos);
      settled = state.seq === seq;
      continue;
    }
    settled = false;
    if (await stateChanges(engine, rows.length > 0 ? state.seq : seq, signal, tell)) continue;
    await wake(home, "reap", startEnv, true);
    stalls = active.every(({ id }) => engine.ledger.read().active[id] && readVerdict(home, id)) ? stalls + 1 : 0;
    if (stalls >= PUBLISH_TRIES) break;
    if (performance.now() - watched < MINUTE) continue;
    await wake(home, "janitor", startEnv, false);
    watched = performance.now();
  }

  if (signal.aborted)
    await Promise.all(worked.started.map((row) => engine.ledger.read().active[row.id] && stop(engine, row)));
  await endBatch(engine);
  if (worked.started.length > 0) await wake(home, "janitor", startEnv, false);
  tell();
  const ticks =
    worked.started.length > 0
      ? (["reap", "janitor"] as const).flatMap((name) => readTick(home, name)?.faults ?? [])
      : [];
  const faults = [...worked.faults, ...ticks].filter(({ repo }) => repo === null || names.includes(repo));
  return { ...worked, faults: [...new Map(faults.map((fault) => [fault.message, fault])).values()] };
}
