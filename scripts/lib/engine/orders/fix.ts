import { effectiveSettings } from "../../rules/effective.ts";
import { type Fix, fixesDue } from "../../rules/followup.ts";
import type { WatchedPull } from "../../rules/issue.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { fixBrief, type Requests } from "../../text/brief.ts";
import type { Engine } from "../engine.ts";
import { type Ground, obtain, obtainStart, type Start } from "../footing.ts";
import type { Order } from "../launch.ts";
import type { Wish } from "../schedule.ts";
import { refreshPulls } from "../watch.ts";
import { snapshotOfClaim } from "./issue.ts";

async function requestsOf(engine: Engine, { claim, triggers }: Fix, seen: WatchedPull): Promise<Requests> {
  const tracker = await engine.tracker(claim.row.source);
  const has = (...causes: string[]): boolean => triggers.some(({ cause }) => causes.includes(cause));
  const due = (cause: string, posts: WatchedPull["asks"]): string[] =>
    posts.filter(({ id }) => triggers.some(({ key }) => key === `${cause}:${id}`)).map(({ body }) => body);
  const [threads, logs] = await Promise.all([
    has("ask", "review") ? tracker.threads(seen.number) : [],
    has("ask", "ci") && claim.pr.ci === "red" ? tracker.failingLogs(seen.head) : [],
  ]);
  return { asks: due("ask", seen.asks), reviews: due("review", seen.changesRequested), threads, logs };
}

async function startFor(engine: Engine, ground: Ground, { claim: { row, pr }, onto }: Fix): Promise<Start | string> {
  const mirror = engine.mirror(row.repo);
  await obtain(mirror, ground, [pr.head]);
  // A start that was none of its parents' heads held work from the base branch, which must not be dropped.
  if (onto)
    return obtainStart(mirror, ground, {
      ...onto,
      landed: onto.landed || !pr.stack.some(({ head }) => head === pr.start),
    });
  const branches = { [pr.base]: pr.start, [ground.base]: ground.tip };
  return { row: { base: pr.base, base_branch: ground.base, start_sha: pr.start, stack: pr.stack }, branches };
}

/** Reads the pull request again first. Null when it no longer calls for a fix; a string says why the fix must wait. */
export async function fixOrder(
  engine: Engine,
  repo: RepoSettings,
  wish: Wish,
  ground: Ground,
  due: Fix,
): Promise<Order | string | null> {
  // What cannot start costs no request.
  const early = await startFor(engine, ground, due);
  if (typeof early === "string") return early;
  const [seen] = await refreshPulls(engine, repo, [due.claim], "live");
  const fix = fixesDue(engine.ledger.read(), repo).find(
    ({ claim, waits }) => claim.issue === due.claim.issue && !waits,
  );
  if (!seen || !fix || ground.tips.get(fix.claim.row.branch) !== fix.claim.pr.head) return null;
  const start = await startFor(engine, ground, fix);
  if (typeof start === "string") return start;

  const { claim, triggers, onto, agent } = fix;
  const { issue, row, pr } = claim;
  const settings = effectiveSettings(repo, row.lines, wish.flags);
  const snapshot = snapshotOfClaim(engine, claim);
  const linear = pr.linear && pr.head === pr.pushed;
  return {
    settings,
    work: { do: "fix", agent, move: onto && { from: pr.start, rebase: linear } },
    head: pr.head,
    branches: start.branches,
    text: fixBrief(issue, row.title, snapshot[0]?.text ?? "", settings, await requestsOf(engine, fix, seen)),
    snapshot,
    maxUsd: agent === "never" ? 0 : settings.max_usd_per_run,
    despite: ["base"],
    row: {
      ...start.row,
      kind: "fix",
      issue,
      title: row.title,
      started_by: wish.by,
      branch: row.branch,
      gate: row.gate,
      pr: pr.number,
      pr_url: pr.url,
      triggers: triggers.map(({ key }) => key),
      unasked: triggers.every(({ cause }) => cause !== "ask"),
      lease: pr.head,
      linear,
    },
  };
}
