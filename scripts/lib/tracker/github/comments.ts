import type { Comment, Edit } from "../../rules/issue.ts";
import { iso } from "../../rules/time.ts";
import { allOf, type Connection, graphql, inBatches, type Listing, page, whole } from "./api.ts";
import { type Client, digest } from "./client.ts";
import type { Written } from "./marker.ts";
import { AUTHOR, type Author, actorOf } from "./trust.ts";

/** What issues, comments and reviews have in common. */
export type Post = Written & {
  id: string;
  author: Author;
  createdAt: string;
  lastEditedAt: string | null;
  editor: Author;
};

export const POST = `id body viewerDidAuthor createdAt lastEditedAt author ${AUTHOR} editor ${AUTHOR}`;

export type Revision = { editedAt: string; editor: Author };

export const REVISIONS: Listing = { on: "Comment", field: "userContentEdits", select: `editedAt editor ${AUTHOR}` };

export function commentsOn(on: string): Listing {
  return { on, field: "comments", select: POST };
}

/** GitHub leaves out the milliseconds, and the two forms do not sort together as text. */
export function timeOf(text: string): string {
  return iso(Date.parse(text));
}

export function editOf(by: Author, at: string): Edit {
  return { by: actorOf(by), at: timeOf(at) };
}

export function byTime(a: { at: string }, b: { at: string }): number {
  return Date.parse(a.at) - Date.parse(b.at);
}

/** Oldest first. GitHub's history starts with the text as first written, which is no edit. */
export async function editsOf(client: Client, post: Post, first: Connection<Revision> | null): Promise<Edit[]> {
  if (!post.lastEditedAt) return [];
  const revisions = await allOf(client, post.id, REVISIONS, first ?? undefined);
  const original = revisions.findLast(
    ({ editedAt, editor }) => editedAt === post.createdAt && editor?.login === post.author?.login,
  );
  const edits = revisions.filter((one) => one !== original).map(({ editor, editedAt }) => editOf(editor, editedAt));
  return edits.length > 0 ? edits.reverse().sort(byTime) : [editOf(post.editor, post.lastEditedAt)];
}

/** Edit histories are read apart, and only for edited posts: nested in a list they would cost a hundred times more. */
export async function withEdits(client: Client, posts: Post[]): Promise<Map<Post, Comment>> {
  const entry = ({ id, lastEditedAt, editor, body }: Post): string =>
    `edits-${digest([id, lastEditedAt, editor, body])}`;
  const edits = new Map(posts.map((post) => [post, post.lastEditedAt ? client.cache.read<Edit[]>(entry(post)) : []]));
  const unread = posts.filter((post) => !edits.get(post));
  await inBatches(unread, 100, async (batch) => {
    const query = `query($ids: [ID!]!) { nodes(ids: $ids) { ... on Comment { ${page(REVISIONS, 100)} } } }`;
    type Data = { nodes: { userContentEdits: Connection<Revision> | null }[] };
    const { nodes } = whole(client, await graphql<Data>(client, query, { ids: batch.map(({ id }) => id) }));
    for (const [index, post] of batch.entries()) {
      edits.set(post, await editsOf(client, post, nodes[index]?.userContentEdits ?? null));
      client.cache.write(entry(post), edits.get(post));
    }
    return [];
  });
  return new Map(
    posts.map((post) => [
      post,
      { id: post.id, ...editOf(post.author, post.createdAt), body: post.body, edits: edits.get(post) ?? [] },
    ]),
  );
}
