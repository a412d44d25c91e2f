import { effectiveSettings } from "../../rules/effective.ts";
import { type Fix, fixesDue, inPlace, isAsked } from "../../rules/followup.ts";
import type { WatchedPull } from "../../rules/issue.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { fixBrief, type Requests } from "../../text/brief.ts";
import { inert, oneLine } from "../../text/safe.ts";
import type { Engine } from "../engine.ts";
import { type Ground, obtain, obtainStart, readGround, type Start, whyStale } from "../footing.ts";
import type { Order } from "../launch.ts";
import type { Wish } from "../schedule.ts";
import { owe, refreshPulls } from "../watch.ts";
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

/** Its parents conflict with each other or with the base branch. That is said once, and tried again at each tick. */
async function tellStuck(engine: Engine, repo: RepoSettings, { claim }: Fix, reason: string): Promise<void> {
  const comment = `${claim.pr.url} cannot be restacked: ${inert(oneLine(reason, 2000))}. afk goes on once that is resolved.`;
  if (!claim.told) await owe(engine, repo, { issue: claim.issue, label: "human", comments: [comment] }, "stuck");
}

/** Reads the pull requests again first. Null when they no longer call for this fix; a string says why it must wait. */
export async function fixOrder(
  engine: Engine,
  repo: RepoSettings,
  wish: Wish,
  earlier: Ground,
  due: Fix,
): Promise<Order | string | null> {
  const parents = due.onto?.parents ?? [];
  // What cannot start costs no request.
  const early = inPlace(due) || whyStale(earlier, parents) ? null : await startFor(engine, earlier, due);
  if (typeof early === "string") return tellStuck(engine, repo, due, early).then(() => early);

  const pulls = await refreshPulls(engine, repo, [due.claim, ...parents], "live");
  const seen = pulls.find(({ number, state }) => number === due.claim.pr.number && state === "open");
  const whole = fixesDue(engine.ledger.read(), repo).find(({ claim }) => claim.issue === due.claim.issue);
  if (!seen || !whole || whole.waits) return null;
  // Read last, so that the base branch holds whatever was just seen to have landed.
  const ground = await readGround(engine, repo);
  const stale = whyStale(ground, [whole.claim]);
  if (stale) return stale;
  const moved = await startFor(engine, ground, whole);
  const fix = (typeof moved === "string" && inPlace(whole)) || whole;
  const start = fix === whole ? moved : await startFor(engine, ground, fix);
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
      unasked: !isAsked(fix),
      lease: pr.head,
      linear,
    },
  };
}
