/** The frame of every tick: its lock, its time limit, which repos are due, and a record that it ran. */
import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../host/exec.ts";
import { ifPresent, readJson, writeJson } from "../host/files.ts";
import { findHome, type Home, scriptArgv } from "../host/home.ts";
import { holderOf, tryLock } from "../host/lock.ts";
import { messageOf } from "../rules/errors.ts";
import { formatDuration, iso, MINUTE, SECOND } from "../rules/time.ts";
import type { Engine, Fault } from "./engine.ts";

export const TICKS = ["launch", "reap", "janitor"] as const;
export type TickName = (typeof TICKS)[number];

/** `state/ticks/<name>.json`. `by_cron` is the last start that was no wake-up; `passes` says when each repo was due. */
export type TickRecord = { at: string; by_cron: string | null; passes: Record<string, number>; faults: Fault[] };

export type Pass = {
  /** Started by `--now`, so that intervals do not apply. */
  now: boolean;
  /** Started by the end of a session. */
  woken: boolean;
  isDue(repo: string): boolean;
};

/** A tick that hangs would otherwise keep its lock, and so stop all later ones. */
const TICK_LIMIT = 10 * MINUTE;
/** Cron starts a tick up to some seconds late, which must not make the next one early. */
const JITTER = 20 * SECOND;
const LOG_BYTES = 256 * 1024;

function recordFile(home: Home, name: TickName): string {
  return join(home.state, "ticks", `${name}.json`);
}

export function readTick(home: Home, name: TickName): TickRecord | null {
  return readJson<TickRecord>(recordFile(home, name));
}

/** Each start leaves a mark that says what kind it was, since another process may make its pass. */
const STARTS = ["now", "wake", "cron"] as const;
type Start = (typeof STARTS)[number];
type Steps = (engine: Engine, pass: Pass) => Promise<void>;

function markOf(home: Home, name: TickName, start: Start): string {
  return join(home.locks, `tick-${name}.${start}`);
}

function isMarked(home: Home, name: TickName): boolean {
  return STARTS.some((start) => existsSync(markOf(home, name, start)));
}

async function complain(home: Home, name: TickName, messages: string[], logged: string[] = []): Promise<void> {
  process.exitCode = 1;
  const { plain } = await import("../text/safe.ts");
  for (const message of messages) process.stderr.write(`${plain(message)}\n`);
  const lines = messages
    .filter((message) => !logged.includes(message))
    .map((message) => `${iso(Date.now())} ${name}: ${plain(message)}\n`);
  try {
    if (Bun.file(home.tickLog).size > LOG_BYTES) renameSync(home.tickLog, `${home.tickLog}.1`);
    appendFileSync(home.tickLog, lines.join(""));
  } catch {
    // It has been printed, and a full disk must not end the tick.
  }
}

async function runPass(name: TickName, starts: Start[], steps: Steps): Promise<void> {
  const { attempt, openEngine } = await import("./engine.ts");
  const engine = await openEngine();
  const { home, config, ledger } = engine;
  const before = readTick(home, name);
  const [started, now, cron] = [Date.now(), starts.includes("now"), starts.includes("cron")];
  const woken = !cron && process.argv.includes("--woken");
  const passes: TickRecord["passes"] = {};
  const skipped = new Set<string | null>();
  for (const repo of config.repos) {
    const last = before?.passes[repo.name] ?? 0;
    if (!now && last <= started && started - last < repo[`${name}_interval`] - JITTER) skipped.add(repo.name);
    // A pass out of turn does not put off cron's next one.
    passes[repo.name] = now || skipped.has(repo.name) ? last : started;
  }
  await attempt(engine, null, () => steps(engine, { now, woken, isDue: (repo) => !skipped.has(repo) }));
  await attempt(engine, null, () => ledger.checkpoint());

  const found = [...engine.faults, ...ledger.problems().map((message) => ({ repo: null, message }))];
  const standing = (before?.faults ?? []).filter(
    ({ repo }) => skipped.has(repo) && !found.some((fault) => fault.repo === repo),
  );
  const messagesOf = (faults: Fault[] = []): string[] => faults.map(({ message }) => message);
  // Before the record, which a full disk refuses.
  if (found.length > 0) await complain(home, name, messagesOf(found), messagesOf(before?.faults));
  const by_cron = cron ? iso(started) : (before?.by_cron ?? null);
  writeJson(recordFile(home, name), { at: iso(started), by_cron, passes, faults: [...found, ...standing] });
}

/** A second start leaves a mark and exits. The holder looks for marks after releasing, so that no wake-up is lost. */
export async function tick(name: TickName, steps: Steps): Promise<void> {
  const home = findHome();
  const fail = (message: string): Promise<never> => complain(home, name, [message]).then(() => process.exit());
  const own = process.argv.includes("--now") ? "now" : process.argv.includes("--woken") ? "wake" : "cron";
  const limit = setTimeout(fail, TICK_LIMIT, `the ${name} tick gave up after ${formatDuration(TICK_LIMIT)}`).unref();
  try {
    mkdirSync(home.locks, { recursive: true });
    writeFileSync(markOf(home, name, own), "");
    while (isMarked(home, name)) {
      const release = await tryLock(home, `tick-${name}`);
      if (!release) break;
      const starts = STARTS.filter((start) => ifPresent(() => rmSync(markOf(home, name, start))) !== null);
      limit.refresh();
      if (starts.length > 0) await runPass(name, starts, steps).finally(release);
      else release();
    }
  } catch (error) {
    await fail(messageOf(error));
  }
  process.exit();
}

/** Runs a tick as a process of its own, and waits for the pass even where another start ends up making it. */
export async function wake(home: Home, name: TickName, env: Env, now: boolean): Promise<void> {
  const argv = scriptArgv(`tick-${name}.ts`, "--woken", ...(now ? ["--now"] : []));
  await Bun.spawn(argv, { env, cwd: "/", stdio: ["ignore", "ignore", "ignore"], detached: true }).exited;
  const giveUp = performance.now() + TICK_LIMIT;
  // The lock is free for an instant between two passes, so a mark counts too, for as long as such an instant could be.
  for (let free = 0; free < (isMarked(home, name) ? 20 : 1) && performance.now() < giveUp; ) {
    free = holderOf(home, `tick-${name}`) ? 0 : free + 1;
    if (free === 0 || isMarked(home, name)) await Bun.sleep(10);
  }
}
