import { sameHold } from "../rules/holds.ts";
import { type EndedRow, hasEnded, KINDS, OUTCOMES, type Row } from "../rules/run.ts";
import {
  type Claim,
  claimOn,
  type LoggedEvent,
  type Notice,
  type Pull,
  repoState,
  type State,
} from "../rules/state.ts";
import { DAY, MINUTE } from "../rules/time.ts";

const STRIKES_TO_PAUSE = 3;
/** With no `notify_cmd` nobody takes the notices, so only the latest are kept. */
const NOTICES_KEPT = 100;

function notice(state: State, entry: Notice): void {
  if (state.notices.push(entry) > NOTICES_KEPT) state.notices.shift();
}

function pause(state: State, repo: string, reason: string, at: string): void {
  if (repoState(state, repo).paused) return;
  repoState(state, repo).paused = reason;
  notice(state, { event: "pause", repo, reason, seq: state.seq, at });
}

function countSpend(state: State, endedAt: string, usd: number | null): void {
  if (!usd) return;
  const minute = Math.ceil(Date.parse(endedAt) / MINUTE);
  const entry = state.spend[state.spend.findLastIndex(([other]) => other < minute) + 1];
  if (entry) entry[1] += usd;
  else state.spend.push([minute, usd]);
  while ((state.spend[0]?.[0] ?? minute) < minute - DAY / MINUTE) state.spend.shift();
}

function countStrike(state: State, row: EndedRow): void {
  const repo = repoState(state, row.repo);
  const { strike } = OUTCOMES[row.outcome];
  if (strike === "clear") repo.strikes = 0;
  if (strike === "add" && ++repo.strikes >= STRIKES_TO_PAUSE)
    pause(state, row.repo, "three runs in a row went wrong", row.ended_at);
}

/** A pull request just after a run of afk's has pushed to it. */
function pushedPull(row: EndedRow, before: Pull | null): Pull {
  const head = row.pushed_sha ?? "";
  const fresh = { head, since: row.ended_at, ci: "pending" as const, failing: [], conflicting: false };
  const opened = {
    state: "open" as const,
    draft: row.draft_why !== null,
    has_ci: false,
    asks: [],
    reviews: [],
    merge_commit: null,
    landed: false,
  };
  return {
    ...(before ?? { ...opened, ...fresh }),
    ...(before?.head === head ? {} : fresh),
    number: row.pr as number,
    url: row.pr_url as string,
    base: row.base,
    pushed: row.pushed_sha ?? null,
    replaced: before && before.head !== head ? before.head : null,
    start: row.start_sha,
    stack: row.stack,
    linear: row.linear ?? false,
  };
}

function takeClaim(state: State, row: EndedRow, issue: number): void {
  const repo = repoState(state, row.repo);
  const before = repo.claims[issue];
  const effect = OUTCOMES[row.outcome].claim;
  if (effect === "released" && before) return;
  repo.claims[issue] = {
    issue,
    row,
    pr: row.pr === null ? null : pushedPull(row, null),
    releasing: effect === "released",
    deferrals: effect === "continued" ? (before?.deferrals ?? 0) + Number(row.left?.spent ?? false) : 0,
    acted: [],
    fixes: 0,
    fix_failed: false,
    told: null,
  };
}

function followUp(claim: Claim, row: EndedRow): void {
  const { claim: effect, label } = OUTCOMES[row.outcome];
  if (effect === "continued") claim.deferrals += Number(row.left?.spent ?? false);
  if (effect === "continued" || effect === "released") return;
  claim.deferrals = 0;
  claim.acted.push(...(row.triggers ?? []));
  if (row.unasked && row.attempts > 0) claim.fixes++;
  if (label) claim.fix_failed = label === "human";
  if (row.outcome === "success" && claim.pr) claim.pr = pushedPull(row, claim.pr);
}

function startRun(state: State, row: Row): void {
  if (!state.active[row.id]) {
    const repo = repoState(state, row.repo);
    repo.turn = state.seq;
    repo.specs = [...new Set([...repo.specs, ...(row.specs ?? [])])];
    if (row.max_usd) state.holds = state.holds.filter((hold) => hold.cause !== "spend");
  }
  state.active[row.id] = row;
}

function endRun(state: State, row: EndedRow): void {
  delete state.active[row.id];
  countSpend(state, row.ended_at, row.counted_usd ?? row.cost_usd);
  const { claims, follows } = KINDS[row.kind];
  const { claim: effect, label } = OUTCOMES[row.outcome];
  const gotThrough = effect === "kept" || effect === "parked";
  if (gotThrough) {
    const { id, repo, issue, kind, title, outcome, reason, pr_url, cost_usd } = row;
    const run = { id, repo, issue, kind, title, outcome, reason, pr_url, cost_usd };
    notice(state, { event: "run", run, seq: state.seq, at: row.ended_at });
  }
  if (gotThrough && row.attempts > 0) {
    state.holds = state.holds.filter((hold) => (hold.repo ?? row.repo) !== row.repo || hold.until > row.ended_at);
  }
  if (state.batch) {
    state.batch.cost_usd += row.cost_usd ?? 0;
    if (claims && gotThrough) state.batch.outcomes[row.outcome] = (state.batch.outcomes[row.outcome] ?? 0) + 1;
  }
  if (claims) countStrike(state, row);
  // Without a source there is no tracker to tell and no remote to hold a claim: the row is history only.
  if (!row.source) return;

  const claim = claimOn(state, row.repo, row.issue);
  if (row.issue === null) {
    const [trigger] = row.triggers ?? [];
    if (trigger && gotThrough)
      repoState(state, row.repo).integration = { trigger, run: row.id, result: row.integration ?? null };
    return;
  }
  if (claims) takeClaim(state, row, row.issue);
  if (follows && claim) followUp(claim, row);
  if (label && (claims || follows))
    state.owed[row.id] = { key: row.id, source: row.source, issue: row.issue, tried: false, row };
}

export function foldRow(state: State, row: Row): void {
  state.seq = Math.max(state.seq, row.seq ?? 0);
  if ((!state.batch || state.batch.ended_at) && !KINDS[row.kind].attended) {
    state.batch = { first_seq: row.seq ?? 0, started_at: row.started_at, ended_at: null, outcomes: {}, cost_usd: 0 };
  }
  if (hasEnded(row)) endRun(state, row);
  else startRun(state, row);
}

export function foldEvent(state: State, event: LoggedEvent): void {
  state.seq = Math.max(state.seq, event.seq);
  const { seq, at } = event;
  switch (event.type) {
    case "pause":
      pause(state, event.repo, "a person paused it", at);
      break;
    case "reset":
      Object.assign(repoState(state, event.repo), { strikes: 0, paused: null });
      state.holds = state.holds.filter((hold) => hold.repo !== null && hold.repo !== event.repo);
      break;
    case "hold": {
      const { repo, cause, reason, until, run, base_sha } = event;
      const hold = { repo, cause, reason, until, run, base_sha };
      const earlier = state.holds.find((other) => sameHold(other, hold));
      // Runs that meet one obstacle side by side make one hold, not a longer streak.
      const streak = earlier ? earlier.streak + Number(earlier.until <= at) : 1;
      state.holds = [...state.holds.filter((other) => other !== earlier), { ...hold, streak }];
      if (!earlier) notice(state, { event: "hold", hold, seq, at });
      break;
    }
    case "requeue":
      Object.assign(claimOn(state, event.repo, event.issue) ?? {}, { releasing: true });
      break;
    case "released":
      delete repoState(state, event.repo).claims[event.issue];
      break;
    case "pr":
      Object.assign(claimOn(state, event.repo, event.issue)?.pr ?? {}, event.seen);
      break;
    case "owe": {
      const { key, update, told } = event;
      const claim = claimOn(state, event.repo, update.issue);
      if (!claim) break;
      state.owed[key] = { key, source: claim.row.source, issue: update.issue, tried: false, update };
      if (told !== undefined) claim.told = told;
      break;
    }
    case "delivering":
      Object.assign(state.owed[event.key] ?? {}, { tried: true });
      break;
    case "delivered":
      delete state.owed[event.key];
      break;
    case "cost":
      countSpend(state, event.ended_at, event.recounted_usd);
      if (state.batch) state.batch.cost_usd += event.added_usd;
      break;
    case "batch_end":
      if (!state.batch) break;
      state.batch.ended_at = at;
      notice(state, { event: "batch", batch: { ...state.batch }, seq, at });
      break;
    case "notified":
      state.notices = state.notices.filter((entry) => entry.seq > event.upto);
      break;
  }
}
