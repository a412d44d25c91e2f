import type { Ref, RefState } from "../../rules/issue.ts";
import { HOUR } from "../../rules/time.ts";
import type { Freshness } from "../tracker.ts";
import { graphql, inBatches, isIssueNumber, isNotFound } from "./api.ts";
import { type Client, isRecent } from "./client.ts";
import { revalidate, type Tagged } from "./conditional.ts";
import { hasStatus, unknown } from "./http.ts";

type Node = { closed: boolean; merged?: boolean; stateReason?: string | null };

/** `tag` is null when the URL was refused. A refusal counts against the limit, so it is believed for an hour. */
type Probe = { at: number; tag: Tagged<null> | null };

/** What one URL vouches for. A null state could not be read. */
type Group = Probe & { states: Record<string, RefState | null> };

const STATE =
  "fragment state on IssueOrPullRequest { ... on Issue { closed stateReason } ... on PullRequest { closed merged } }";

function placeOf(client: Client, ref: Ref): { owner: string; name: string; number: number } | null {
  const [, owner = client.owner, name = client.name, digits] = /^(?:([\w-]+)\/([\w.-]+)#)?(\d+)$/.exec(`${ref}`) ?? [];
  return isIssueNumber(Number(digits)) ? { owner, name, number: Number(digits) } : null;
}

function stateOf({ closed, merged, stateReason }: Node): RefState {
  if (!closed) return "open";
  if (merged !== undefined) return merged ? "merged" : "unmerged";
  return stateReason === "NOT_PLANNED" || stateReason === "DUPLICATE" ? "dropped" : "completed";
}

/** A repo that the token cannot see looks like one that does not exist, so its refs are unread, not missing. */
function read(client: Client, refs: Ref[]): Promise<[Ref, RefState][]> {
  return inBatches(refs, 200, async (batch) => {
    const fields = batch.map((ref, index) => {
      const { owner, name, number } = placeOf(client, ref) ?? {};
      return `r${index}: repository(owner: "${owner}", name: "${name}") {
        found: issueOrPullRequest(number: ${number}) { ...state }
      }`;
    });
    type Data = Record<string, { found: Node | null } | null>;
    const { data, errors } = await graphql<Data>(client, `query { ${fields.join("\n")} } ${STATE}`);
    return batch.flatMap((ref, index): [Ref, RefState][] => {
      const repo = data[`r${index}`];
      if (repo?.found) return [[ref, stateOf(repo.found)]];
      return repo && isNotFound(errors.filter(({ path }) => path?.[0] === `r${index}`)) ? [[ref, "missing"]] : [];
    });
  });
}

/** Closing anything here moves it to the top of one list. Another repo may be busy, so only its issue is watched. */
function urlToWatch(client: Client, ref: Ref): string {
  if (typeof ref === "number") return `${client.path}/issues?state=all&sort=updated&direction=desc&per_page=20`;
  return `/repos/${ref.replace("#", "/issues/")}`;
}

/** The stored group while it still holds, else an empty one. Null when that could not be found out. */
async function probe(client: Client, url: string, stored: Group | undefined): Promise<Group | null> {
  if (stored && !stored.tag && isRecent(stored.at, HOUR)) return stored;
  try {
    const tag = await revalidate(client, url, stored?.tag, () => null);
    return tag === stored?.tag ? stored : { at: Date.now(), tag, states: {} };
  } catch (error) {
    return hasStatus(error, 403, 404, 410) ? { at: Date.now(), tag: null, states: {} } : unknown(error);
  }
}

async function poll(client: Client, refs: Ref[], maxAge: number): Promise<[Ref, RefState][]> {
  const groups = client.cache.read<Record<string, Group>>("states") ?? {};
  const polled = client.cache.read<Record<string, number>>("states-polled") ?? {};
  const now = Date.now();
  const sure = new Map<Ref, Group>();
  await Promise.all(
    [...Map.groupBy(refs, (ref) => urlToWatch(client, ref))].map(async ([url, members]) => {
      const isFresh = url in groups && isRecent(polled[url], maxAge);
      const group = isFresh ? groups[url] : await probe(client, url, groups[url]);
      if (!group) return;
      groups[url] = group;
      if (!isFresh) polled[url] = now;
      for (const ref of members) sure.set(ref, group);
    }),
  );

  const unread = [...sure].filter(([ref, group]) => group.states[ref] === undefined);
  const found = new Map(
    await read(
      client,
      unread.map(([ref]) => ref),
    ),
  );
  for (const [ref, group] of unread) {
    // A read that failed for no lasting reason is not remembered.
    if (found.has(ref) || !group.tag) group.states[ref] = found.get(ref) ?? null;
  }
  if (unread.length > 0) client.cache.write("states", groups);
  client.cache.write("states-polled", polled);
  return [...sure].flatMap(([ref, { states }]): [Ref, RefState][] => (states[ref] ? [[ref, states[ref]]] : []));
}

export async function states(client: Client, refs: Ref[], freshness: Freshness): Promise<Map<Ref, RefState>> {
  const valid = [...new Set(refs)].filter((ref) => placeOf(client, ref));
  if (valid.length === 0) return new Map();
  if (freshness === "live") return new Map(await read(client, valid));
  return new Map(await poll(client, valid, freshness === "polled" ? 0 : freshness));
}
