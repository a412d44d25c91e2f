import type { Actor, Comment, Issue } from "../../rules/issue.ts";
import { MINUTE } from "../../rules/time.ts";
import { type Client, isRecent, sameName } from "./client.ts";
import { revalidate, type Tagged } from "./conditional.ts";
import { hasStatus, unknown } from "./http.ts";
import { canPush, factsOf } from "./repo.ts";

/** How long a person whose access was withdrawn may still be obeyed. */
export const GRANT_LIFE = 3 * MINUTE;

/** `writes` is null after a 404, which has no ETag: asking again would count. */
type Grant = { at: number; writes: Tagged<boolean> | null };

export type Author = { __typename: string; login: string } | null;

export const AUTHOR = "{ __typename login }";

/** GitHub's own name for a deleted account. */
const GHOST = "ghost";

/** GraphQL leaves `[bot]` off an app's login, which a person may have registered as well. */
export function actorOf(author: Author): Actor {
  const isBot = author?.__typename === "Bot" && !author.login.endsWith("[bot]");
  return { login: isBot ? `${author.login}[bot]` : (author?.login ?? GHOST), trusted: null };
}

/** Everyone who had a hand in a comment's text. */
export function writersOf({ by, edits }: Comment): Actor[] {
  return [by, ...edits.map((edit) => edit.by)];
}

export function actorsIn(issue: Issue): Actor[] {
  const acts = issue.labelled ? [issue.labelled, ...issue.edits] : issue.edits;
  return [issue.author, ...acts.map(({ by }) => by), ...issue.comments.flatMap(writersOf)];
}

/** Pull requests are judged side by side, and must share what they learn and what they are still asking. */
const known = new WeakMap<Client, { grants: Map<string, Grant>; asking: Map<string, Promise<Grant | null>> }>();

async function askFor(client: Client, login: string, stored: Grant | undefined): Promise<Grant | null> {
  const url = `${client.path}/collaborators/${encodeURIComponent(login)}/permission`;
  const writes = (body: { permission: string }): boolean => ["admin", "write"].includes(body.permission);
  try {
    return { at: Date.now(), writes: await revalidate(client, url, stored?.writes, writes) };
  } catch (error) {
    return hasStatus(error, 404) ? { at: Date.now(), writes: null } : unknown(error);
  }
}

/**
 * Fills in `trusted`. An answer older than `maxAge` is revalidated, which is free while it stands. A 404 is asked
 * again only if it is from before `activeAt`, the last time that these people may have done something.
 */
export async function judge(client: Client, actors: Actor[], maxAge: number, activeAt: number): Promise<void> {
  if (actors.length === 0) return;
  const facts = await factsOf(client);
  const { grants, asking } = known.get(client) ?? {
    grants: new Map(client.cache.read<[string, Grant][]>("grants")),
    asking: new Map<string, Promise<Grant | null>>(),
  };
  known.set(client, { grants, asking });
  let asked = false;

  async function isTrusted(login: string): Promise<boolean | null> {
    if (client.source.trusted.some((name) => sameName(name, login) || sameName(`${name}[bot]`, login))) return true;
    if (login === GHOST || login.endsWith("[bot]")) return false;
    if (sameName(login, facts.viewer) && facts.viewerPermission) return canPush(facts);
    let grant = grants.get(login);
    if (!grant || (grant.writes ? !isRecent(grant.at, maxAge) : grant.at < activeAt)) {
      const answer = asking.get(login) ?? askFor(client, login, grant).finally(() => asking.delete(login));
      asking.set(login, answer);
      grant = (await answer) ?? undefined;
      if (!grant) return null;
      grants.set(login, grant);
      asked = true;
    }
    return grant.writes?.value ?? false;
  }

  await Promise.all(
    [...Map.groupBy(actors, ({ login }) => login)].map(async ([login, appearances]) => {
      const trusted = await isTrusted(login);
      for (const actor of appearances) actor.trusted = trusted;
    }),
  );
  if (asked) client.cache.write("grants", [...grants]);
}
