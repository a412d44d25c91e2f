import type { Labels } from "../../rules/settings.ts";
import { MINUTE } from "../../rules/time.ts";
import { type Answer, graphql, QueryFailure } from "./api.ts";
import { type Client, isRecent } from "./client.ts";

export type Label = { id: string; name: string };

/** What afk needs to know of the repo. Every query brings it along, so it seldom costs a request of its own. */
export type Facts = {
  id: string;
  url: string;
  nameWithOwner: string;
  visibility: string;
  hasIssuesEnabled: boolean;
  isArchived: boolean;
  defaultBranchRef: { name: string } | null;
  /** Null for an app's token. */
  viewerPermission: string | null;
  viewer: string;
} & Record<keyof Labels, Label | null>;

export type RepoAnswer<T> = Answer<T> & { facts: Facts };

const FACTS = `id url nameWithOwner visibility hasIssuesEnabled isArchived defaultBranchRef { name } viewerPermission
  ready: label(name: $ready) { id name } review: label(name: $review) { id name } human: label(name: $human) { id name }`;

/** For reads that store nothing. Keyed by the token's object, which a client shares with its read-only twin. */
const justRead = new WeakMap<object, { facts: Facts; at: number }>();

/** Selects `fields` of the repository. `strings` are passed as variables. */
export async function queryRepo<T>(
  client: Client,
  fields: string,
  strings: Record<string, string | null> = {},
  fragments = "",
): Promise<RepoAnswer<T>> {
  const required = { owner: client.owner, name: client.name, ...client.source.labels };
  const declared = [
    ...Object.keys(required).map((name) => `$${name}: String!`),
    ...Object.entries(strings).map(([name, value]) => `$${name}: String${value === null ? "" : "!"}`),
  ];
  const query = `query(${declared.join(", ")}) {
    viewer { login }
    facts: repository(owner: $owner, name: $name) { ${FACTS} }
    repository(owner: $owner, name: $name) { id ${fields} }
  } ${fragments}`;
  type Data = { viewer: { login: string }; facts: Facts | null; repository: T | null };
  const { data, errors } = await graphql<Data>(client, query, { ...required, ...strings });
  if (!data.facts || !data.repository || errors.some(({ path }) => path?.[0] === "facts")) {
    throw new QueryFailure(client, errors);
  }
  const facts = { ...data.facts, viewer: data.viewer.login };
  justRead.set(client.token, { facts, at: Date.now() });
  client.cache.write("facts", facts);
  return { data: data.repository, errors, facts };
}

export async function factsOf(client: Client): Promise<Facts> {
  const read = justRead.get(client.token);
  if (read && isRecent(read.at, MINUTE)) return read.facts;
  return client.cache.read<Facts>("facts") ?? (await queryRepo(client, "")).facts;
}

export function canPush(facts: Facts): boolean {
  return ["ADMIN", "MAINTAIN", "WRITE"].includes(facts.viewerPermission ?? "");
}
