/** What afk is doing now. docs/watching.md describes the fields. */
import type { Engine } from "../engine/engine.ts";
import { standingOf } from "../engine/standing.ts";
import { spentToday } from "../rules/admission.ts";
import { messageOf } from "../rules/errors.ts";
import { isUnproven } from "../rules/followup.ts";
import type { Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { parentsFirst } from "../rules/stacks.ts";
import { activeOn, type Claim, isDeferred, isParked, type OpenClaim } from "../rules/state.ts";
import { formatDuration, iso, SECOND } from "../rules/time.ts";
import { readProgress } from "../session/contract.ts";
import { nextSteps } from "../text/posts.ts";
import { alertsOf, tickTimes } from "./alerts.ts";
import { total } from "./words.ts";

export type Status = ReturnType<typeof statusOf>;

export type Waiting = { repo: string; issue: number; title: string; state: string; reason: string | null };

/** `unread` names the repos whose queue is unknown, which is not the same as empty. */
export type Queues = { waiting: Waiting[]; unread: { repo: string; message: string }[] };

/** A glance must not hang on a tracker or a remote that does. */
const QUEUE_TIMEOUT = 5 * SECOND;

function activeRun({ home }: Engine, row: Row, now: number) {
  const { id, repo, issue, kind, title, started_at, deadline } = row;
  const { phase, attempts, cost_usd, models } = { ...row, ...readProgress(home, id)?.fields };
  const standing = standingOf(home, id);
  const phases = { working: phase ?? "starting", green: "publishing", over: "ending", dead: "dead" };
  const elapsed_ms = now - Date.parse(started_at);
  const progress = { phase: phases[standing], attempts, models, cost_usd };
  return { id, repo, issue, kind, title, ...progress, started_at, elapsed_ms, deadline };
}

function openPull({ issue, row, pr }: OpenClaim) {
  const { number, url, draft, ci, failing, conflicting } = pr;
  const signs = { draft, ci, failing, conflicting, unproven: isUnproven(row.gate, ci) };
  const stack = pr.stack.map((parent) => parent.issue);
  return { repo: row.repo, issue, title: row.title, pr: number, url, ...signs, stack };
}

function parkedClaim({ issue, row, pr }: Claim) {
  const { repo, title, outcome, worktree, log = null } = row;
  const reason = pr ? "its pull request was closed unmerged" : row.reason;
  return { repo, issue, title, outcome: pr ? "closed" : outcome, reason, worktree, log, next: nextSteps(row) };
}

/** From this host's files alone, so it needs no network and no history. */
export function statusOf(engine: Engine) {
  const [now, state] = [Date.now(), engine.ledger.read()];
  const ticks = tickTimes(engine, now);
  const active = Object.values(state.active).map((row) => activeRun(engine, row, now));
  const repos = Object.values(state.repos);
  const claims = repos.flatMap(({ claims }) => Object.values(claims));
  return {
    at: iso(now),
    ticks,
    alerts: alertsOf(engine, ticks, now),
    spend: {
      usd: spentToday(state, now),
      active_usd: total(active.map(({ cost_usd }) => cost_usd)),
      max_usd_per_day: engine.config.host.max_usd_per_day,
    },
    active,
    pulls: repos.flatMap(parentsFirst).map(openPull),
    parked: claims.filter((claim) => isParked(claim) && !activeOn(state, claim.row.repo, claim.issue)).map(parkedClaim),
  };
}

/** The issues that no other section shows. */
async function waitingIn(engine: Engine, repo: RepoSettings): Promise<Waiting[]> {
  const entries = await (await import("../engine/plan.ts")).planOf(engine, repo, undefined, "polled");
  const now = engine.ledger.read();
  const turn = repo.auto ? "it starts when a slot is free" : `auto is false. Next: afk run ${repo.name}`;
  return entries
    .filter(({ issue, state }) => state !== "skipped" || !now.repos[repo.name]?.claims[issue])
    .filter(({ issue }) => !activeOn(now, repo.name, issue))
    .map(({ issue, title, state, reason }) => ({ repo: repo.name, issue, title, state, reason: reason ?? turn }));
}

function deferredIn({ ledger }: Engine): Waiting[] {
  const state = ledger.read();
  return Object.values(state.repos)
    .flatMap(({ claims }) => Object.values(claims))
    .filter((claim) => isDeferred(claim) && !activeOn(state, claim.row.repo, claim.issue))
    .map(({ issue, row: { repo, title, reason } }) => ({ repo, issue, title, state: "deferred", reason }));
}

/** Never throws, and leaves behind a request that is overdue. */
export async function queuesOf(engine: Engine, repos: RepoSettings[]): Promise<Queues> {
  const { promise: overdue, reject } = Promise.withResolvers<never>();
  const late = new Error(`its tracker or remote gave no answer in ${formatDuration(QUEUE_TIMEOUT)}. Next: afk doctor`);
  const timer = setTimeout(reject, QUEUE_TIMEOUT, late);
  const own: Engine = { ...engine, faults: [] };
  const unread: Queues["unread"] = [];
  const lists = await Promise.all(
    repos.map((repo) =>
      Promise.race([waitingIn(own, repo), overdue]).catch((error) => {
        unread.push({ repo: repo.name, message: `${repo.name}: ${messageOf(error)}` });
        return [];
      }),
    ),
  );
  clearTimeout(timer);
  for (const { repo, message } of own.faults) if (repo) unread.push({ repo, message });
  return { waiting: [...deferredIn(engine), ...lists.flat()], unread };
}
