/** What happened in a span of runs. docs/watching.md describes the fields. */
import type { Engine } from "../engine/engine.ts";
import { integrationTrigger } from "../rules/followup.ts";
import { KINDS, type Row } from "../rules/run.ts";
import { parentsFirst } from "../rules/stacks.ts";
import { claimOn, repoState, type Sighting, type State } from "../rules/state.ts";
import { iso } from "../rules/time.ts";
import { alertsOf, tickTimes } from "./alerts.ts";
import type { Span } from "./history.ts";
import { type IssueReport, type Result, reportIssue, type Story } from "./issues.ts";
import { type RunReport, reportRun, usageOf } from "./runs.ts";

export type Report = Awaited<ReturnType<typeof reportOn>>;

export type RepoReport = ReturnType<typeof reportRepo>;

/** Runs on an issue that neither these rows nor a claim tell more of are left to stand alone. */
function storiesOf(state: State, { rows, events }: Span, runs: Map<Row, RunReport>): Story[] {
  const sightings = new Map<string, Sighting>();
  for (const event of events) if (event.type === "pr") sightings.set(`${event.repo} ${event.pr}`, event.seen);
  const numbered = rows.filter(({ issue }) => issue);
  return [...Map.groupBy(numbered, ({ repo, issue }) => `${repo} ${issue}`).values()].flatMap((own) => {
    const { repo, issue } = own[0] as Row;
    const claim = claimOn(state, repo, issue);
    const row = own.findLast(({ kind }) => KINDS[kind].claims) ?? claim?.row;
    if (!row) return [];
    const seen = claim?.pr && claim.pr.number === row.pr ? claim.pr : sightings.get(`${repo} ${row.pr}`);
    return { row, rows: own, runs: own.map((each) => runs.get(each) as RunReport), claim, seen };
  });
}

/** The order covers every pull request that is open now, from this span or not. */
function reportRepo(state: State, repo: string, rows: Row[]) {
  const own = repoState(state, repo);
  const open = parentsFirst(own);
  const last = rows.findLast((row) => row.repo === repo && row.integration);
  const isCurrent = Boolean(own.integration?.result) && own.integration?.trigger === integrationTrigger(open);
  const found = isCurrent ? own.integration : last && { run: last.id, result: last.integration };
  const order = isCurrent ? own.integration?.result?.order : undefined;
  const mergeable = order?.flatMap((number) => open.filter(({ issue }) => issue === number)) ?? open;
  return {
    repo,
    integration: found?.result ? { run: found.run, current: isCurrent, ...found.result } : null,
    merge_order: mergeable.map(({ issue, row: { title }, pr: { number, url, draft, ci } }) => {
      return { issue, title, pr: number, pr_url: url, draft, ci };
    }),
  };
}

function totalsOf(all: IssueReport[], runs: RunReport[]) {
  const issues = all.filter(({ earlier }) => !earlier);
  const results: Partial<Record<Result, number>> = { green: 0, draft: 0, unproven: 0 };
  for (const { result } of issues) results[result] = (results[result] ?? 0) + 1;
  const first_attempt = issues.filter((issue) => issue.first_attempt).length;
  return { issues: issues.length, results, first_attempt, runs: runs.length, ...usageOf(runs) };
}

export async function reportOn(engine: Engine, span: Span) {
  const [now, state, { rows }] = [Date.now(), engine.ledger.read(), span];
  const runs = new Map<Row, RunReport>();
  for (const row of rows) runs.set(row, await reportRun(engine, row, now));
  const stories = storiesOf(state, span, runs);
  const issues: IssueReport[] = [];
  for (const story of stories) issues.push(await reportIssue(engine, story));
  issues.sort((a, b) => a.repo.localeCompare(b.repo) || a.issue - b.issue);

  const [all, folded] = [[...runs.values()], new Set(stories.flatMap((story) => story.runs))];
  const repos = [...new Set(rows.map(({ repo }) => repo))].sort();
  const holds = span.events.flatMap((event) => {
    if (event.type !== "hold") return [];
    const { at, repo, cause, reason, until } = event;
    return { at, repo, cause, reason, until };
  });
  return {
    from: rows[0]?.started_at ?? null,
    to: all.reduce<string | null>((last, { ended_at }) => {
      const end = ended_at ?? iso(now);
      return last && last > end ? last : end;
    }, null),
    // Whoever runs afk by hand has no need of cron.
    alerts: alertsOf(engine, tickTimes(engine, now), now).filter(
      ({ kind }) => kind !== "cron" || rows.some(({ started_by }) => started_by === "cron"),
    ),
    totals: totalsOf(issues, all),
    issues,
    other_runs: all.filter((run) => !folded.has(run)),
    repos: repos.map((repo) => reportRepo(state, repo, rows)),
    holds,
  };
}
