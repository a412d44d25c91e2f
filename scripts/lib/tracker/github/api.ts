import type { Octokit } from "octokit";
import { Failure, messageOf, Rejected } from "../../rules/errors.ts";
import type { Client } from "./client.ts";
import { backOff, hasStatus, jsonOf, send } from "./http.ts";

export type QueryError = {
  message: string;
  type?: string;
  path?: (string | number)[];
  extensions?: { code?: string; fieldName?: string };
};

/** GraphQL answers in part: what failed is null in `data` and named in `errors`. */
export type Answer<T> = { data: T; errors: QueryError[] };

export class QueryFailure extends Failure {
  constructor(
    client: Client,
    readonly errors: QueryError[],
  ) {
    super(`GitHub could not answer for ${client.source.github}: ${errors[0]?.message ?? "no data"} Next: afk doctor`);
  }
}

const octokits = new WeakMap<Client, Octokit>();

/** Loaded late, since only REST writes need it. Its retries repeat writes and its throttle sleeps for an hour. */
async function octokitOf(client: Client): Promise<Octokit> {
  const { Octokit } = await import("octokit");
  const fetch = async (url: string, { method, body }: { method: string; body?: string }): Promise<Response> => {
    const reply = await send(client, url, { method, body });
    // Octokit would pass broken JSON on as a string.
    jsonOf(client, reply);
    return new Response(reply.text, reply);
  };
  const off = { enabled: false } as const;
  const octokit =
    octokits.get(client) ?? new Octokit({ baseUrl: client.api, request: { fetch }, retry: off, throttle: off });
  octokits.set(client, octokit);
  return octokit;
}

/** Octokit reports whatever `send` throws as a 500. */
function unwrap(error: Error): never {
  throw error.cause instanceof Failure ? error.cause : error;
}

/** A REST write to a route under the repo, such as `POST /pulls`. */
export async function write<T>(client: Client, route: string, parameters: Record<string, unknown>): Promise<T> {
  const octokit = await octokitOf(client);
  try {
    return (await octokit.request(route.replace(" ", ` ${client.path}`), parameters).catch(unwrap)).data as T;
  } catch (error) {
    throw hasStatus(error, 403, 404, 410, 422) ? new Rejected(messageOf(error)) : error;
  }
}

export async function graphql<T>(client: Client, query: string, variables: object = {}): Promise<Answer<T>> {
  const url = `${client.api.replace(/\/api\/v3$/, "/api")}/graphql`;
  const reply = await send(client, url, { method: "POST", body: JSON.stringify({ query, variables }) });
  const { data, errors = [] } = jsonOf<Partial<Answer<T>> | null>(client, reply) ?? {};
  if (errors.some(({ type }) => type?.startsWith("RATE_LIMIT"))) throw backOff(client, reply.headers);
  if (!data) throw new QueryFailure(client, errors);
  return { data, errors };
}

/** For a query that is of no use in part. */
export function whole<T>(client: Client, { data, errors }: Answer<T>): T {
  if (errors.length > 0) throw new QueryFailure(client, errors);
  return data;
}

/** The errors at or below one field of the repository. */
export function errorsAt(errors: QueryError[], alias: string): QueryError[] {
  return errors.filter(({ path }) => !path || path[1] === alias);
}

export function isNotFound(errors: QueryError[]): boolean {
  return errors.length > 0 && errors.every(({ type }) => type === "NOT_FOUND");
}

export type Connection<T> = { nodes: T[]; pageInfo: { hasNextPage: boolean; endCursor: string | null } };

/** A list field: the type that has it, what to select of each node, and any arguments but the paging ones. */
export type Listing = { on: string; field: string; select: string; args?: string };

export function page({ field, select, args = "" }: Listing, size: number, after = "null"): string {
  return `${field}(first: ${size}, after: ${after} ${args}) { nodes { ${select} } pageInfo { hasNextPage endCursor } }`;
}

/** All the nodes of a list on the object `id`, going on from its first page when that is given. */
export async function allOf<T>(client: Client, id: string, listing: Listing, first?: Connection<T>): Promise<T[]> {
  const nodes = [...(first?.nodes ?? [])];
  for (let last = first; !last || last.pageInfo.hasNextPage; ) {
    const query = `query($id: ID!, $after: String) {
      node(id: $id) { ... on ${listing.on} { list: ${page(listing, 100, "$after")} } }
    }`;
    const answer = await graphql<{ node: { list: Connection<T> } }>(client, query, {
      id,
      after: last?.pageInfo.endCursor,
    });
    last = whole(client, answer).node.list;
    nodes.push(...last.nodes);
  }
  return nodes;
}

/** One batch after another: GitHub limits the CPU time that a token uses in a minute. */
export async function inBatches<T, R>(items: T[], size: number, read: (batch: T[]) => Promise<R[]>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += size) results.push(...(await read(items.slice(at, at + size))));
  return results;
}

/** GraphQL's integers have 32 bits, and one that is larger spoils the whole query. */
export function isIssueNumber(number: number): boolean {
  return Number.isInteger(number) && number > 0 && number < 2 ** 31;
}
