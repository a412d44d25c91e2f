/** The frame of every session: it records itself, keeps its own time, and always leaves a verdict. */
import { renameSync, rmSync } from "node:fs";
import { fullDisk } from "../host/disk.ts";
import { writeJson, writeText } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import { self } from "../host/identity.ts";
import { keepAwake } from "../host/tree.ts";
import { openLedger } from "../ledger/ledger.ts";
import type { Obstacle } from "../rules/attempt.ts";
import { SLEEP_GAP } from "../rules/classify.ts";
import { codeOf, Failure, messageOf } from "../rules/errors.ts";
import { OUTCOMES } from "../rules/run.ts";
import { SECOND } from "../rules/time.ts";
import { type Brief, readBrief, runFiles, type Verdict } from "./contract.ts";
import { type Meter, openMeter } from "./meter.ts";
import { openRun, type Run } from "./run.ts";

const BEAT = SECOND;
const NO_ROOM = "the disk filled up";
const DISK_FULL: Verdict = { outcome: "deferred", reason: NO_ROOM, obstacle: { cause: "disk", reason: NO_ROOM } };

/** Goes by the wall clock, as the reaper does. A gap between two beats means that the host slept. */
function keepTime({ row }: Brief, meter: Meter): AbortSignal {
  const ending = new AbortController();
  const end = (verdict: Verdict): void => ending.abort(verdict);
  for (const name of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.on(name, () => end({ outcome: "deferred", reason: `the session was sent ${name}, as at a shutdown` }));
  }
  const { progress } = meter;
  setInterval(() => {
    const now = Date.now();
    if (row.deadline && now - progress.beat > SLEEP_GAP) end({ outcome: "deferred", reason: "the host slept" });
    if (row.deadline && now >= Date.parse(row.deadline))
      end({ outcome: "timeout", reason: "the run's budget ran out" });
    // The last beat says how much of the budget was used, so it must not move past a sleep.
    if (!ending.signal.aborted) progress.beat = now;
    meter.write();
  }, BEAT).unref();
  return ending.signal;
}

function verdictOf(error: unknown, signal: AbortSignal, meter: Meter): Verdict {
  if (signal.aborted) return signal.reason;
  if (codeOf(error) === "ENOSPC") return DISK_FULL;
  if (!(error instanceof Failure)) console.error(error);
  const reason = messageOf(error);
  // Before any of the repo's code has run, the issue cannot be at fault.
  return meter.progress.fields.phase === "worktree"
    ? { outcome: "launch_failed", reason, obstacle: { cause: "launch", reason } }
    : { outcome: "failed", reason };
}

/** What went wrong during a shutdown or on a full disk is not the fault. */
function excused(verdict: Verdict, signal: AbortSignal, obstacle: Obstacle | null): Verdict {
  if (verdict.outcome === "green" || OUTCOMES[verdict.outcome].label !== "human") return verdict;
  if (obstacle) return { outcome: "deferred", reason: obstacle.reason, obstacle };
  return signal.aborted ? signal.reason : verdict;
}

export async function conduct(home: Home, id: string, steps: (run: Run) => Promise<Verdict>): Promise<void> {
  const files = runFiles(home, id);
  const brief = readBrief(home, id);
  if (!brief) throw new Failure(`${files.brief} is missing. Sessions are started by afk run and by the launch tick`);
  const meter = openMeter(files.progress);
  const signal = keepTime(brief, meter);
  // A full disk still allows a rename. This comes first, so that no recorded session is without it.
  const spare = `${files.verdict}.spare`;
  writeJson(spare, DISK_FULL);
  writeText(files.session, self());
  if (!openLedger(home).read().active[id]) return;

  keepAwake();
  meter.enter("worktree");
  const verdict = await steps(openRun(home, brief, meter, signal)).catch((error) => verdictOf(error, signal, meter));
  meter.write();
  try {
    writeJson(files.verdict, excused(verdict, signal, fullDisk(home.state, brief.row.worktree)));
    rmSync(spare);
  } catch {
    renameSync(spare, files.verdict);
  }
}
