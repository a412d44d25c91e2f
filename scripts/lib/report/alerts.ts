/** All that keeps a night from moving. With none of it, a quiet afk is really idle. */
import type { Engine } from "../engine/engine.ts";
import { standingOf } from "../engine/standing.ts";
import { readTick, TICKS, type TickName } from "../engine/tick.ts";
import { describeHold, holdsOn } from "../rules/holds.ts";
import { nameOf, type Row } from "../rules/run.ts";
import { numbers } from "../rules/select.ts";
import type { State } from "../rules/state.ts";
import { formatDuration, MINUTE, SECOND } from "../rules/time.ts";
import { readProgress } from "../session/contract.ts";
import { counted } from "./words.ts";

export type Alert = {
  kind: "cron" | "settings" | "ledger" | "tick" | "paused" | "held" | "unpublished" | "unreaped" | "overdue" | "owed";
  repo: string | null;
  message: string;
};

export type TickTimes = { name: TickName; at: string | null; by_cron: string | null; late: boolean };

/** Cron starts each tick every minute, so this is two missed in a row. */
const LATE = 3 * MINUTE;
/** Reaping and telling the tracker follow a session's end within this, unless something is wrong. */
const SETTLING = 10 * SECOND;

export function tickTimes({ home }: Engine, now: number): TickTimes[] {
  return TICKS.map((name) => {
    const { at = null, by_cron = null } = readTick(home, name) ?? {};
    return { name, at, by_cron, late: !by_cron || now - Date.parse(by_cron) > LATE };
  });
}

function cronAlerts(ticks: TickTimes[], now: number): Alert[] {
  const alert = (message: string): Alert => ({ kind: "cron", repo: null, message });
  if (ticks.every(({ by_cron }) => !by_cron))
    return [alert("cron has never run a tick, so nothing starts by itself. Next: afk cron install, or afk run")];
  const late = ticks
    .filter(({ late }) => late)
    .map(
      ({ name, by_cron }) => `${name} (${by_cron ? `last ${formatDuration(now - Date.parse(by_cron))} ago` : "never"})`,
    );
  return late.length > 0 ? [alert(`cron is not running these ticks: ${late.join(", ")}. Next: afk doctor`)] : [];
}

function faultAlerts({ home, config, ledger, faults }: Engine): Alert[] {
  const unset = { repo: null, message: "no repo is set up. Next: afk init <owner/repo or path>" };
  const settings = config.repos.length + config.problems.length === 0 ? [unset, ...faults] : faults;
  const present: Alert[] = [
    ...settings.map((fault) => ({ kind: "settings" as const, ...fault })),
    ...ledger.problems().map((message) => ({ kind: "ledger" as const, repo: null, message })),
  ];
  const known = new Set(present.map(({ message }) => message));
  const ofTicks = TICKS.flatMap((name) =>
    (readTick(home, name)?.faults ?? [])
      .filter(({ message }) => !known.has(message) && known.add(message))
      .map(({ repo, message }) => ({ kind: "tick" as const, repo, message: `the last ${name} tick: ${message}` })),
  );
  return [...present, ...ofTicks];
}

function brakeAlerts(state: State, now: number): Alert[] {
  const paused = Object.entries(state.repos).filter(([, { paused }]) => paused);
  return [
    ...paused.map(([repo, { paused }]) => ({
      kind: "paused" as const,
      repo,
      message: `${repo} is paused: ${paused}. Next: afk reset ${repo}`,
    })),
    ...holdsOn(state, now).map((hold) => ({
      kind: "held" as const,
      repo: hold.repo,
      message: `${describeHold(hold)} (${formatDuration(Date.parse(hold.until) - now)} to go)`,
    })),
  ];
}

function runAlerts({ home }: Engine, row: Row, now: number): Alert[] {
  const alert = (kind: Alert["kind"], what: string): Alert[] => [
    { kind, repo: row.repo, message: `${nameOf(row)} ${what}. Next: afk doctor` },
  ];
  const standing = standingOf(home, row.id);
  if (standing === "working")
    return row.deadline && now - Date.parse(row.deadline) > SETTLING ? alert("overdue", "is past its deadline") : [];
  const waited = now - (readProgress(home, row.id)?.beat ?? Date.parse(row.started_at));
  if (waited < SETTLING) return [];
  const ago = `${formatDuration(waited)} ago`;
  return standing === "green"
    ? alert("unpublished", `went green ${ago}, and cannot be published yet; its work is kept`)
    : alert("unreaped", `${standing === "dead" ? "died" : "ended"} ${ago}, and has no outcome yet`);
}

function owedAlerts(state: State, now: number): Alert[] {
  const overdue = Object.values(state.owed).filter(
    (owed) => !("row" in owed) || now - Date.parse(owed.row.ended_at) >= SETTLING,
  );
  return [...Map.groupBy(overdue, ({ source }) => source.name)].map(([repo, owed]) => {
    const issues = numbers([...new Set(owed.map(({ issue }) => issue))]);
    const message = `${repo} owes its tracker ${counted(owed.length, "update")} (${issues}); each tick tries again`;
    return { kind: "owed", repo, message };
  });
}

export function alertsOf(engine: Engine, ticks: TickTimes[], now: number): Alert[] {
  const state = engine.ledger.read();
  return [
    ...cronAlerts(ticks, now),
    ...faultAlerts(engine),
    ...brakeAlerts(state, now),
    ...Object.values(state.active).flatMap((row) => runAlerts(engine, row, now)),
    ...owedAlerts(state, now),
  ];
}
