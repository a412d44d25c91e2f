/** The status as lines for a terminal or a pipe. */
import { nameOf } from "../rules/run.ts";
import { numbers } from "../rules/select.ts";
import { formatDuration } from "../rules/time.ts";
import type { Alert } from "./alerts.ts";
import type { Queues, Status } from "./status.ts";
import { type Item, paint, type Screen, section, wrapped } from "./terminal.ts";
import { CI_WORDS, dollars, listed } from "./words.ts";

const PHASE_WORDS: Record<string, string> = { base: "gating the base", queue: "waiting its turn to gate" };

export function tickLines(screen: Screen, { at, ticks }: Status): string[] {
  const times = ticks.map(
    ({ name, by_cron }) =>
      `${name} ${by_cron ? `${formatDuration(Date.parse(at) - Date.parse(by_cron))} ago` : "never"}`,
  );
  return wrapped(screen, 0, `Ticks: ${times.join(", ")}`);
}

export function alertLines(screen: Screen, alerts: Pick<Alert, "message">[]): string[] {
  return alerts.flatMap(({ message }) => wrapped(screen, 0, `! ${message}`)).map((line) => paint(screen, "red", line));
}

export function spendLines(screen: Screen, { spend }: Status): string[] {
  const { usd, active_usd, max_usd_per_day: cap } = spend;
  if (!usd && !active_usd && cap === null) return [];
  const ended = `Spend: ${dollars(usd)}${cap === null ? "" : ` of ${dollars(cap)}`} in the last 24h`;
  return wrapped(screen, 0, listed([ended, active_usd && `and ${dollars(active_usd)} in active runs`]));
}

export function activeLines(screen: Screen, { at, active }: Status, limit?: number): string[] {
  const items = active.map((run): Item => {
    const budget = run.deadline && formatDuration(Date.parse(run.deadline) - Date.parse(run.started_at));
    const facts = [
      PHASE_WORDS[run.phase] ?? run.phase,
      run.attempts > 1 && `attempt ${run.attempts}`,
      listed([formatDuration(Date.parse(at) - Date.parse(run.started_at)), budget], " of "),
      run.cost_usd && dollars(run.cost_usd),
      ...run.models,
    ];
    return { name: nameOf(run), title: run.title, details: [listed(facts)], style: "yellow" };
  });
  return section(screen, "Running", items, limit);
}

export function queueLines(screen: Screen, { waiting, unread }: Queues, limit?: number): string[] {
  const unknown = unread.map(({ repo, message }): Item => {
    return {
      name: repo,
      title: "its queue could not be read",
      details: [message.replace(`${repo}: `, "")],
      style: "red",
    };
  });
  const items = waiting.map(({ repo, issue, title, state, reason }): Item => {
    return { name: `${repo} #${issue}`, title, details: [listed([state !== "waiting" && state, reason], ": ")] };
  });
  return section(screen, "Waiting", [...unknown, ...items], limit);
}

export function claimLines(screen: Screen, { pulls, parked }: Status): string[] {
  const open = pulls.map(({ repo, issue, title, url, draft, ci, failing, conflicting, unproven, stack }): Item => {
    const facts = [
      draft && "draft",
      listed([CI_WORDS[ci], failing.join(", ")], ": "),
      unproven && "unproven",
      conflicting && "conflicts with its base",
      stack.length > 0 && `stacked on ${numbers(stack)}`,
    ];
    const style = ci === "red" || conflicting ? "red" : draft || unproven ? "yellow" : "green";
    return { name: `${repo} #${issue}`, title, details: [listed([...facts, url])], style };
  });
  const kept = parked.map(({ repo, issue, title, outcome, reason, next }): Item => {
    const details = [listed([outcome, reason], ": "), `Next: ${next.join(", or ")}`];
    return { name: `${repo} #${issue}`, title, details, style: "red" };
  });
  return [...section(screen, "Open pull requests", open), ...section(screen, "Parked", kept)];
}

/** Only an afk with nothing wrong and nothing unknown may call itself idle. */
export function idleLines({ alerts, active }: Status, { waiting, unread }: Queues): string[] {
  const isIdle = [alerts, active, waiting, unread].every(({ length }) => length === 0);
  return isIdle ? ["", "Idle: no issue is ready."] : [];
}
