import { Rejected } from "../../rules/errors.ts";
import type { Labels } from "../../rules/settings.ts";
import type { Once } from "../tracker.ts";
import { allOf, type Connection, graphql, isNotFound, type Listing, page, QueryFailure, whole, write } from "./api.ts";
import { type Client, sameName } from "./client.ts";
import { list } from "./conditional.ts";
import { fittedTitle, isOwn, marked, type Written } from "./marker.ts";
import { expireLists } from "./ready.ts";
import { type Facts, factsOf, type Label, queryRepo } from "./repo.ts";

type Role = keyof Labels;

const LOOKS: Record<Role, { color: string; description: string }> = {
  ready: { color: "0e8a16", description: "afk may start an agent on this" },
  review: { color: "1d76db", description: "afk has finished; the result awaits review" },
  human: { color: "d93f0b", description: "afk needs a person here" },
};

const WRITTEN = "body viewerDidAuthor";

async function labelFor(client: Client, facts: Facts, role: Role): Promise<Label> {
  if (facts[role]) return facts[role];
  const name = client.source.labels[role];
  type Made = { node_id: string; name: string };
  const labelOf = (made: Made): Label => ({ id: made.node_id, name: made.name });
  const label = await write<Made>(client, "POST /labels", { name, ...LOOKS[role] }).then(labelOf, async (error) => {
    if (!(error instanceof Rejected)) throw error;
    // Someone else may have just made it.
    const labels = await list(client, `${client.path}/labels`, (all: Made[]) => all.map(labelOf));
    return labels.find((label) => sameName(label.name, name)) ?? Promise.reject(error);
  });
  facts[role] = label;
  client.cache.write("facts", facts);
  return label;
}

/** Selects `fields` of an issue or pull request that is about to be written to. */
async function target<T>(client: Client, number: number, fields: string): Promise<T> {
  const answer = await queryRepo<{ found: T }>(client, `found: issueOrPullRequest(number: ${number}) { ${fields} }`);
  if (isNotFound(answer.errors)) throw new Rejected(`${client.source.github} has no issue or pull request #${number}`);
  return whole(client, answer).found;
}

/** Adds and removes by id in one request, so labels that others added meanwhile stay. Says whether that did it. */
async function swapLabels(client: Client, id: string, role: Role): Promise<boolean> {
  const facts = await factsOf(client);
  const others = (Object.keys(LOOKS) as Role[]).filter((other) => other !== role);
  const add = (await labelFor(client, facts, role)).id;
  const remove = others.flatMap((other) => facts[other]?.id ?? []).filter((other) => other !== add);
  const result = "{ labelable { labels(first: 100) { nodes { name } } } }";
  const mutation = `mutation($id: ID!, $add: ID!, $remove: [ID!]!, $removes: Boolean!) {
    added: addLabelsToLabelable(input: { labelableId: $id, labelIds: [$add] }) ${result}
    removed: removeLabelsFromLabelable(input: { labelableId: $id, labelIds: $remove }) @include(if: $removes) ${result}
  }`;
  type Data = Partial<Record<"added" | "removed", { labelable: { labels: { nodes: { name: string }[] } } }>>;
  const answer = await graphql<Data>(client, mutation, { id, add, remove, removes: remove.length > 0 });
  if (isNotFound(answer.errors)) return false;
  if (answer.errors.some(({ type }) => type === "FORBIDDEN" || type === "INSUFFICIENT_SCOPES")) {
    throw new Rejected(new QueryFailure(client, answer.errors).message);
  }
  const { added, removed = added } = whole(client, answer);
  const { labels } = client.source;
  const has = (one: Role): boolean => !!removed?.labelable.labels.nodes.some(({ name }) => sameName(name, labels[one]));
  return has(role) && !others.some((other) => has(other) && !sameName(labels[other], labels[role]));
}

export async function setLabel(client: Client, number: number, role: Role): Promise<void> {
  if (role === "ready") expireLists(client);
  const cached = client.cache.read<string>(`id-${number}`);
  if (cached && (await swapLabels(client, cached, role))) return;
  // A label may have been made, renamed or deleted since its id was stored. This read brings them all up to date.
  const { id } = await target<{ id: string }>(client, number, "... on Node { id }");
  if (await swapLabels(client, id, role)) return;
  throw new QueryFailure(client, [{ message: `#${number} did not take the label ${client.source.labels[role]}.` }]);
}

async function wasPosted(client: Client, number: number, key: string): Promise<boolean> {
  const comments = (on: string): Listing => ({ on, field: "comments", select: WRITTEN });
  const fields = ["Issue", "PullRequest"].map((on) => `... on ${on} { id ${page(comments(on), 100)} }`);
  type Found = { __typename: string; id: string; comments: Connection<Written> };
  const found = await target<Found>(client, number, `__typename ${fields.join(" ")}`);
  return (await allOf(client, found.id, comments(found.__typename), found.comments)).some((one) => isOwn(one, key));
}

/** On an issue or a pull request. */
export async function comment(client: Client, number: number, body: string, once: Once): Promise<void> {
  if (once.again && (await wasPosted(client, number, once.key))) return;
  await write(client, `POST /issues/${number}/comments`, { body: marked(body, once.key) });
}

export async function closeIssue(client: Client, number: number): Promise<void> {
  expireLists(client);
  await write(client, `PATCH /issues/${number}`, { state: "closed", state_reason: "completed" });
}

export async function createIssue(client: Client, title: string, body: string, once: Once): Promise<number> {
  expireLists(client);
  const facts = await factsOf(client);
  if (once.again) {
    const issues = { on: "Repository", field: "issues", select: `number ${WRITTEN}` };
    const filed = (await allOf<Written & { number: number }>(client, facts.id, issues)).find((one) =>
      isOwn(one, once.key),
    );
    if (filed) return filed.number;
  }
  const labels = [(await labelFor(client, facts, "ready")).name];
  const issue = { title: fittedTitle(title), body: marked(body, once.key), labels };
  return (await write<{ number: number }>(client, "POST /issues", issue)).number;
}
