import { Failure } from "../../rules/errors.ts";
import type { Comment, Thread, WatchedPull } from "../../rules/issue.ts";
import {
  allOf,
  type Connection,
  errorsAt,
  inBatches,
  isIssueNumber,
  type Listing,
  page,
  type QueryError,
  whole,
} from "./api.ts";
import { COMMIT, type Commit, checksOf, UNKNOWN } from "./checks.ts";
import type { Client } from "./client.ts";
import { byTime, commentsOn, POST, type Post, timeOf, withEdits } from "./comments.ts";
import { unknown } from "./http.ts";
import { isOwn } from "./marker.ts";
import { queryRepo } from "./repo.ts";
import { actorOf, GRANT_LIFE, judge, writersOf } from "./trust.ts";

type Review = Post & { state: string; comments: Connection<Post> };

type Node = {
  id: string;
  number: number;
  url: string;
  state: "OPEN" | "MERGED" | "CLOSED";
  isDraft: boolean;
  headRefOid: string;
  baseRefName: string;
  createdAt: string;
  mergeCommit: { oid: string } | null;
  mergeable: "MERGEABLE" | "CONFLICTING" | "UNKNOWN";
  commits: { nodes: ({ commit: Commit } | null)[] };
  comments: Connection<Post>;
  reviews: Connection<Review>;
};

const COMMENTS = commentsOn("PullRequest");
const INLINE = commentsOn("PullRequestReview");
const REVIEWS: Listing = {
  on: "PullRequest",
  field: "reviews",
  // The token's user also sees their own unsent review.
  args: "states: [COMMENTED, APPROVED, CHANGES_REQUESTED, DISMISSED]",
  select: `${POST} state ${page(INLINE, 50)}`,
};

const PULL = `fragment pull on PullRequest {
  id number url state isDraft headRefOid baseRefName createdAt mergeCommit { oid } mergeable
  commits(last: 1) { nodes { commit { ${COMMIT} } } } ${page(COMMENTS, 100)} ${page(REVIEWS, 50)}
}`;

/** The posts whose author and editors are all trusted. Throws when that is not known. */
async function trustedOf(client: Client, posts: Post[]): Promise<Map<Post, Comment>> {
  const comments = await withEdits(client, posts);
  const activeAt = posts.reduce((last, post) => Math.max(last, Date.parse(post.lastEditedAt ?? post.createdAt)), 0);
  const writers = [...comments.values()].flatMap(writersOf);
  await judge(client, writers, GRANT_LIFE, activeAt);
  const unread = writers.find(({ trusted }) => trusted === null);
  if (unread) throw new Failure(`${unread.login}'s access to ${client.source.github} is unreadable. Next: afk doctor`);
  return new Map([...comments].filter(([, comment]) => writersOf(comment).every(({ trusted }) => trusted)));
}

async function feedbackOn(client: Client, node: Node): Promise<Pick<WatchedPull, "asks" | "changesRequested">> {
  const reviews = await allOf(client, node.id, REVIEWS, node.reviews);
  const posts = await Promise.all([
    allOf(client, node.id, COMMENTS, node.comments),
    ...reviews.map((review) => allOf(client, review.id, INLINE, review.comments)),
  ]);
  const asks = [...reviews, ...posts.flat()].filter((post) => /^\s*\/afk(?![\w/-])/i.test(post.body) && !isOwn(post));
  const opinions = new Map(
    reviews.filter(({ state }) => state !== "COMMENTED").map((review) => [actorOf(review.author).login, review]),
  );
  const objections = [...opinions.values()].filter(({ state }) => state === "CHANGES_REQUESTED");
  const trusted = await trustedOf(client, [...new Set([...asks, ...objections])]);
  const only = (some: Post[]): { id: string; body: string }[] =>
    some
      .flatMap((post) => trusted.get(post) ?? [])
      .sort(byTime)
      .map(({ id, body }) => ({ id, body }));
  return { asks: only(asks), changesRequested: only(objections) };
}

async function watched(client: Client, node: Node, errors: QueryError[]): Promise<WatchedPull> {
  const commit = node.commits.nodes[0]?.commit;
  const checks = commit?.oid === node.headRefOid ? await checksOf(client, commit, errors).catch(unknown) : null;
  return {
    number: node.number,
    url: node.url,
    state: ({ OPEN: "open", MERGED: "merged", CLOSED: "closed" } as const)[node.state],
    draft: node.isDraft,
    head: node.headRefOid,
    base: node.baseRefName,
    createdAt: timeOf(node.createdAt),
    mergeCommit: node.mergeCommit?.oid ?? null,
    conflicting: node.mergeable === "UNKNOWN" ? null : node.mergeable === "CONFLICTING",
    checks: checks ?? UNKNOWN,
    ...(await feedbackOn(client, node)),
  };
}

export function watch(client: Client, numbers: number[]): Promise<WatchedPull[]> {
  return inBatches([...new Set(numbers)].filter(isIssueNumber), 50, async (batch) => {
    const fields = batch.map((number) => `p${number}: pullRequest(number: ${number}) { ...pull }`).join("\n");
    const { data, errors } = await queryRepo<Record<string, Node | null>>(client, fields, {}, PULL);
    const reads = batch.map(async (number) => {
      const [node, faults] = [data[`p${number}`], errorsAt(errors, `p${number}`)];
      const isWhole = node && faults.every(({ path }) => path?.[2] === "commits");
      return isWhole ? watched(client, node, faults).catch(unknown) : null;
    });
    return (await Promise.all(reads)).filter((pull) => pull !== null);
  });
}

type ThreadNode = Pick<Thread, "path" | "line"> & {
  id: string;
  isResolved: boolean;
  comments: Connection<Post & { state: string }>;
};

const REPLIES: Listing = { on: "PullRequestReviewThread", field: "comments", select: `${POST} state` };
const THREADS: Listing = {
  on: "PullRequest",
  field: "reviewThreads",
  select: `id path line isResolved ${page(REPLIES, 50)}`,
};

export async function threads(client: Client, number: number): Promise<Thread[]> {
  type Data = { pullRequest: { id: string; reviewThreads: Connection<ThreadNode> } };
  const answer = await queryRepo<Data>(client, `pullRequest(number: ${number}) { id ${page(THREADS, 100)} }`);
  const { id, reviewThreads } = whole(client, answer).pullRequest;
  const open = (await allOf(client, id, THREADS, reviewThreads)).filter(({ isResolved }) => !isResolved);
  const posts = await Promise.all(open.map((thread) => allOf(client, thread.id, REPLIES, thread.comments)));
  const sent = posts.flat().filter((post) => post.state !== "PENDING" && !isOwn(post));
  const trusted = await trustedOf(client, sent);
  return open.flatMap(({ path, line }, index) => {
    const comments = (posts[index] ?? []).flatMap((post) => trusted.get(post) ?? []);
    if (comments.length === 0) return [];
    return { path, line, comments: comments.map(({ by, body }) => ({ login: by.login, body })) };
  });
}
