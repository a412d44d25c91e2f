import type { Issue } from "../../rules/issue.ts";
import { MINUTE } from "../../rules/time.ts";
import type { Freshness } from "../tracker.ts";
import { type Client, digest, isRecent, sameName } from "./client.ts";
import { list, revalidate, type Tagged } from "./conditional.ts";
import { factsOf } from "./repo.ts";
import { actorsIn, judge } from "./trust.ts";

/** An issue's number, and a digest that changes when the issue, or a comment on it, does. */
type Stamp = [number: number, digest: string];

type Snapshot = { changedAt: number; stamps: Stamp[]; comments: Tagged<Stamp[]>; issues: Issue[] };

/** A list only nominates, so its view of who is trusted may be older than a claim's. */
const LISTED_GRANT_LIFE = 15 * MINUTE;
const RECENT_COMMENTS = 30;

type Listed = Record<string, unknown> & { number: number };

function stampsOf(items: Listed[]): Stamp[] {
  return items.map((item) => [item.number, item.pull_request ? "" : digest(item)]);
}

function commentStampsOf(comments: { issue_url: string }[]): Stamp[] {
  return comments.map((comment) => [Number(comment.issue_url.split("/").pop()), digest(comment)]);
}

/** Editing a comment need not change its issue. When every recent comment is new, any issue may have more. */
function commentedSince(before: Stamp[], now: Stamp[]): (issue: Issue) => boolean {
  const seen = new Set(before.map(([, stamp]) => stamp));
  const fresh = now.filter(([, stamp]) => !seen.has(stamp)).map(([number]) => number);
  return (issue) => fresh.includes(issue.number) || (fresh.length === RECENT_COMMENTS && issue.comments.length > 0);
}

/**
 * Two conditional requests say which issues changed, and only those are read. They are read by number: a second list
 * could lag behind the first, and its stale answer would then be kept for good.
 */
async function poll(client: Client, stored: Snapshot | null): Promise<Snapshot> {
  const newestFirst = "sort=updated&direction=desc";
  const label = encodeURIComponent(client.source.labels.ready);
  const commentsUrl = `${client.path}/issues/comments?${newestFirst}&per_page=${RECENT_COMMENTS}`;
  const [listed, comments] = await Promise.all([
    list(client, `${client.path}/issues?state=open&labels=${label}&${newestFirst}`, stampsOf, { growsAtFront: true }),
    revalidate(client, commentsUrl, stored?.comments, commentStampsOf),
  ]);
  const stamps = [...new Map(listed)].filter(([, stamp]) => stamp);
  if (comments === stored?.comments && Bun.deepEquals(stamps, stored.stamps)) return stored;

  const [before, now] = [new Map(stored?.stamps), new Map(stamps)];
  const wasCommented = commentedSince(stored?.comments.value ?? [], comments.value);
  const kept = (stored?.issues ?? []).filter(
    (issue) => before.get(issue.number) === now.get(issue.number) && !wasCommented(issue),
  );
  for (const { number } of kept) now.delete(number);
  const read = now.size > 0 ? await (await import("./issues.ts")).issuesNumbered(client, [...now.keys()]) : [];
  // Stored even when nothing is ready, so that `about` and `remote` cost an idle tick nothing.
  await factsOf(client);
  const snapshot = { changedAt: Date.now(), stamps, comments, issues: [...kept, ...read] };
  client.cache.write("ready", snapshot);
  return snapshot;
}

async function snapshotOf(client: Client, maxAge: number): Promise<Snapshot> {
  const stored = client.cache.read<Snapshot>("ready");
  if (stored && isRecent(client.cache.read<number>("polled"), maxAge)) return stored;
  const now = Date.now();
  const snapshot = await poll(client, stored);
  client.cache.write("polled", now);
  return snapshot;
}

export async function readyIssues(client: Client, freshness: Freshness): Promise<Issue[]> {
  const { issues, changedAt } =
    freshness === "live"
      ? { issues: await (await import("./issues.ts")).issuesLabelled(client), changedAt: Date.now() }
      : await snapshotOf(client, freshness === "polled" ? 0 : freshness);
  const ready = issues
    .filter(({ open, labels }) => open && labels.some((name) => sameName(name, client.source.labels.ready)))
    .sort((a, b) => a.number - b.number);
  await judge(client, ready.flatMap(actorsIn), freshness === "live" ? 0 : LISTED_GRANT_LIFE, changedAt);
  return ready;
}

/** After afk's own change to what is ready, no stored answer will do. */
export function expireLists(client: Client): void {
  client.cache.drop("polled");
  client.cache.drop("states-polled");
}
