import { type Client, digest } from "./client.ts";
import { jsonOf, send } from "./http.ts";

/** What was kept of a reply, with the ETag that makes asking again free. */
export type Tagged<T> = { url: string; etag: string | null; next: string | null; value: T };

const PAGE_SIZE = 100;

/** Returns `stored` itself when GitHub says that nothing changed. */
export async function revalidate<Body, T>(
  client: Client,
  url: string,
  stored: Tagged<T> | null | undefined,
  keep: (body: Body) => T,
): Promise<Tagged<T>> {
  const etag = stored?.url === url && stored.etag;
  const reply = await send(client, url, { headers: etag ? { "if-none-match": etag } : {} });
  if (reply.status === 304 && stored) return stored;
  const next = reply.headers.get("link")?.match(/<([^<>]+)>;\s*rel="next"/)?.[1] ?? null;
  return { url, etag: reply.headers.get("etag"), next, value: keep(jsonOf<Body>(client, reply)) };
}

/**
 * Every page of a list, by its Link headers. An ETag does not cover that header, so a full last page is fetched afresh:
 * it may have gained a successor. A list that `growsAtFront` cannot do so while its first page stays the same.
 *
 * An ETag is a digest of the reply, so lists that are `oftenEmpty` share the one for `[]`, and even the first look at
 * such a list is free. A server that makes its ETags otherwise just answers in full.
 */
export async function list<Body, Row>(
  client: Client,
  path: string,
  rowsOf: (body: Body) => Row[],
  { growsAtFront = false, oftenEmpty = false } = {},
): Promise<Row[]> {
  const first = `${path}${path.includes("?") ? "&" : "?"}per_page=${PAGE_SIZE}`;
  const name = `list-${digest(first)}`;
  const etag = oftenEmpty ? client.cache.read<string>("empty") : null;
  const stored =
    client.cache.read<Tagged<Row[]>[]>(name) ?? (etag ? [{ url: first, etag, next: null, value: [] }] : []);
  const read = (url: string, page: Tagged<Row[]> | undefined, mayHaveGrown: boolean): Promise<Tagged<Row[]>> => {
    const isFullAndLast = page?.next === null && page.value.length === PAGE_SIZE;
    return revalidate(client, url, isFullAndLast && mayHaveGrown ? null : page, rowsOf);
  };

  const front = await read(first, stored[0], !growsAtFront);
  if (oftenEmpty && front.value.length === 0 && front.etag !== etag) client.cache.write("empty", front.etag);
  // With the first page unchanged the others most likely are too, so they are asked for together.
  const known = front === stored[0] ? stored.slice(1) : [];
  const ahead = await Promise.all(known.map((page) => read(page.url, page, !growsAtFront)));
  const pages = [front];
  for (let url = front.next; url; ) {
    const early = ahead[pages.length - 1];
    const page = early?.url === url ? early : await read(url, stored[pages.length], true);
    pages.push(page);
    url = page.next;
  }
  if (pages.some((page, index) => page !== stored[index])) client.cache.write(name, pages);
  return pages.flatMap((page) => page.value);
}
