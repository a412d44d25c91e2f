import type { Issue, Ref } from "../../rules/issue.ts";
import { HOUR } from "../../rules/time.ts";
import {
  allOf,
  type Connection,
  errorsAt,
  inBatches,
  isIssueNumber,
  isNotFound,
  type Listing,
  page,
  type QueryError,
  QueryFailure,
} from "./api.ts";
import { type Client, isRecent, sameName } from "./client.ts";
import {
  byTime,
  commentsOn,
  editOf,
  editsOf,
  POST,
  type Post,
  REVISIONS,
  type Revision,
  withEdits,
} from "./comments.ts";
import { isOwn, unmarked } from "./marker.ts";
import { queryRepo, type RepoAnswer } from "./repo.ts";
import { AUTHOR, type Author, actorOf, actorsIn, GRANT_LIFE, judge } from "./trust.ts";

type Event = { id?: string; actor: Author; createdAt: string; label?: { name: string } };

type Node = Post & {
  number: number;
  title: string;
  url: string;
  closed: boolean;
  labels: Connection<{ name: string }>;
  comments: Connection<Post>;
  timelineItems: Connection<Event>;
  userContentEdits: Connection<Revision> | null;
  blockedBy?: { nodes: ({ number: number; repository: { id: string; nameWithOwner: string } } | null)[] };
  issueDependenciesSummary?: { totalBlockedBy: number };
  subIssuesSummary?: { total: number };
};

const LABELS: Listing = { on: "Issue", field: "labels", select: "name" };
const COMMENTS = commentsOn("Issue");
const EVENTS: Listing = {
  on: "Issue",
  field: "timelineItems",
  args: "itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]",
  select: `... on LabeledEvent { id createdAt actor ${AUTHOR} label { name } }
    ... on RenamedTitleEvent { createdAt actor ${AUTHOR} }`,
};

/** Fields that older Enterprise servers lack, along with the features that they stand for. */
const NEWER = {
  blockedBy: "(first: 100) { nodes { number repository { id nameWithOwner } } }",
  issueDependenciesSummary: "{ totalBlockedBy }",
  subIssuesSummary: "{ total }",
};

/** `fields` may use `...issue`. Missing fields are tried again each hour, in case the server was upgraded. */
async function queryIssues<T>(
  client: Client,
  fields: string,
  strings?: Record<string, string | null>,
): Promise<RepoAnswer<T>> {
  const ask = (lacks: string[]): Promise<RepoAnswer<T>> => {
    const newer = Object.entries(NEWER).filter(([name]) => !lacks.includes(name));
    const issue = `${POST} number title url closed ${page(LABELS, 30)} ${page(COMMENTS, 50)} ${page(EVENTS, 50)}
      ${page(REVISIONS, 30)} ${newer.flat().join(" ")}`;
    return queryRepo<T>(client, fields, strings, `fragment issue on Issue { ${issue} }`);
  };
  const stored = client.cache.read<{ at: number; lacks: string[] }>("schema");
  try {
    return await ask(stored && isRecent(stored.at, HOUR) ? stored.lacks : []);
  } catch (error) {
    const errors = error instanceof QueryFailure ? error.errors : [];
    const lacks = Object.keys(NEWER).filter((name) => errors.some(({ extensions }) => extensions?.fieldName === name));
    if (lacks.length === 0) throw error;
    client.cache.write("schema", { at: Date.now(), lacks });
    return ask(lacks);
  }
}

/** A blocker that the token may not see is a null in the list. Any other error leaves the issue unread. */
function requireReadable(client: Client, errors: QueryError[]): void {
  const fatal = errors.filter(({ path = [] }) => !path.slice(0, -2).includes("blockedBy"));
  if (fatal.length > 0) throw new QueryFailure(client, fatal);
}

function linksOf(node: Node, repoId: string): Ref[] | null {
  const listed = node.blockedBy?.nodes ?? [];
  const seen = listed.filter((blocker) => blocker !== null);
  if (seen.length < Math.max(listed.length, node.issueDependenciesSummary?.totalBlockedBy ?? 0)) return null;
  return seen.map(({ number, repository }) =>
    repository.id === repoId ? number : `${repository.nameWithOwner}#${number}`,
  );
}

/** Reads whatever did not fit the first page. Nobody is judged yet. */
async function issuesOf(client: Client, nodes: Node[], repoId: string): Promise<Issue[]> {
  const posts = await Promise.all(nodes.map((node) => allOf(client, node.id, COMMENTS, node.comments)));
  const comments = await withEdits(
    client,
    posts.flat().filter((post) => !isOwn(post)),
  );
  return Promise.all(
    nodes.map(async (node, index) => {
      const events = await allOf(client, node.id, EVENTS, node.timelineItems);
      const labelled = events.findLast(({ label }) => label && sameName(label.name, client.source.labels.ready));
      const renames = events.filter(({ label }) => !label).map(({ actor, createdAt }) => editOf(actor, createdAt));
      return {
        number: node.number,
        title: node.title,
        body: unmarked(node),
        url: node.url,
        open: !node.closed,
        labels: (await allOf(client, node.id, LABELS, node.labels)).map(({ name }) => name),
        author: actorOf(node.author),
        labelled: labelled?.id ? { id: labelled.id, ...editOf(labelled.actor, labelled.createdAt) } : null,
        edits: [...(await editsOf(client, node, node.userContentEdits)), ...renames].sort(byTime),
        comments: (posts[index] ?? []).flatMap((post) => comments.get(post) ?? []),
        links: linksOf(node, repoId),
        hasSubIssues: (node.subIssuesSummary?.total ?? 0) > 0,
      };
    }),
  );
}

/** Leaves out numbers that name no issue. */
async function nodesNumbered(client: Client, numbers: number[]): Promise<{ nodes: Node[]; repoId: string }> {
  const { data, errors, facts } = await queryIssues<Record<string, Node | null>>(
    client,
    numbers.map((number) => `i${number}: issue(number: ${number}) { ...issue }`).join("\n"),
  );
  const nodes = numbers.flatMap((number) => {
    const [node, faults] = [data[`i${number}`], errorsAt(errors, `i${number}`)];
    if (node || !isNotFound(faults)) requireReadable(client, faults);
    return node ?? [];
  });
  return { nodes, repoId: facts.id };
}

export function issuesNumbered(client: Client, numbers: number[]): Promise<Issue[]> {
  return inBatches(numbers, 100, async (batch) => {
    const { nodes, repoId } = await nodesNumbered(client, batch);
    return issuesOf(client, nodes, repoId);
  });
}

export async function issuesLabelled(client: Client): Promise<Issue[]> {
  const issues: Issue[] = [];
  const args = "states: OPEN, labels: [$ready]";
  let after: string | null = null;
  do {
    const answer: RepoAnswer<{ issues: Connection<Node> }> = await queryIssues(
      client,
      page({ on: "Repository", field: "issues", args, select: "...issue" }, 100, "$after"),
      { after },
    );
    requireReadable(client, answer.errors);
    const { nodes, pageInfo } = answer.data.issues;
    issues.push(...(await issuesOf(client, nodes, answer.facts.id)));
    after = pageInfo.hasNextPage ? pageInfo.endCursor : null;
  } while (after);
  return issues;
}

export async function readIssue(client: Client, number: number): Promise<Issue | null> {
  if (!isIssueNumber(number)) return null;
  client.cache.prune();
  const { nodes, repoId } = await nodesNumbered(client, [number]);
  const [issue] = await issuesOf(client, nodes, repoId);
  if (!issue) return null;
  // With its id, `setLabel` takes one request.
  client.cache.write(`id-${number}`, nodes[0]?.id);
  await judge(client, actorsIn(issue), GRANT_LIFE, Date.now() - GRANT_LIFE);
  return issue;
}
