import { readPart } from "../host/files.ts";
import { withLock } from "../host/lock.ts";
import { shellArgv } from "../host/shell.ts";
import { supervise } from "../host/supervise.ts";
import type { Phase } from "../rules/run.ts";
import { formatDuration } from "../rules/time.ts";
import { logOf, type Run } from "./run.ts";

/** Why a check is red, as a clause, and the output that shows it. */
export type Red = { reason: string; output: string };

const OUTPUT_BYTES = 16 * 1024;

/** Waits for this repo's other setups and gates, which may share a database or a port with this one. */
export function inTurn<T>(run: Run, work: () => Promise<T>): Promise<T> {
  if (!run.settings.verify_lock) return work();
  run.meter.enter("queue");
  return withLock(run.home, `gate.${run.row.repo}`, work, { timeout: Infinity, signal: run.signal });
}

/** Runs a setup or a gate. Null when it passed. */
export async function runCommand(run: Run, phase: Phase, logName: string, command: string): Promise<Red | null> {
  const { settings, signal } = run;
  const log = logOf(run, logName);
  run.meter.enter(phase, log);
  // Under CI, test runners do not wait for changes and installers do not ask.
  const wrapped = run.box.wrap(shellArgv(command), { env: { CI: "true" } });
  const exit = await supervise(wrapped, { mark: run.row.id, log, timeout: settings.verify_timeout, signal });
  signal.throwIfAborted();
  if (exit.code === 0 && !exit.limit) return null;
  const what = phase === "setup" ? "the setup" : "the gate";
  const how = exit.limit
    ? `still running after ${formatDuration(settings.verify_timeout)}`
    : `exit ${exit.code ?? exit.signal}`;
  return { reason: `${what} was red (${how})`, output: readPart(log, OUTPUT_BYTES, "end") ?? "" };
}
