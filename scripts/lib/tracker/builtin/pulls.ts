import { openMirror } from "../../git/mirror.ts";
import type { Home } from "../../host/home.ts";
import { Failure, Rejected } from "../../rules/errors.ts";
import type { PullRequest, WatchedPull } from "../../rules/issue.ts";
import type { Source } from "../../rules/settings.ts";
import type { NewPull } from "../tracker.ts";
import type { ChangeRequest } from "./change-file.ts";
import { changesOf } from "./changes.ts";
import type { Note } from "./notes.ts";
import { remoteOf, sync } from "./sync.ts";

function asPull({ number, url, state, draft, head, base, createdAt, mergeCommit }: ChangeRequest): PullRequest {
  return { number, url, state, draft, head, base, createdAt, mergeCommit };
}

function asWatched(change: ChangeRequest): WatchedPull {
  const pick = (wanted: (note: Note) => boolean): WatchedPull["asks"] =>
    change.notes.filter(wanted).map(({ id, body }) => ({ id, body }));
  return {
    ...asPull(change),
    conflicting: change.conflicting,
    checks: { state: "none", failing: [] },
    asks: pick(({ kind, body }) => kind !== "afk" && /^\s*\/afk(?![\w/-])/i.test(body)),
    changesRequested: pick(({ kind }) => kind === "review"),
  };
}

/** These requests as they stand on the remote, which is not asked when all are settled. Unknown ones are left out. */
export async function refreshed(home: Home, source: Source, changes: ChangeRequest[]): Promise<ChangeRequest[]> {
  if (changes.every(({ settled }) => settled)) return changes;
  const now = (await sync(home, source)).changes;
  const files = changesOf(home, source);
  return changes.flatMap(({ number }) => {
    const change = files.view(number);
    if (change.settled) return change;
    const seen = now.get(number);
    return seen?.base === change.base ? seen : seen ? change : [];
  });
}

export async function watch(home: Home, source: Source, numbers: number[]): Promise<WatchedPull[]> {
  const wanted = new Set(numbers);
  const { changes } = changesOf(home, source).list(({ number }) => wanted.has(number));
  return (await refreshed(home, source, changes)).map(asWatched);
}

export async function pullsFrom(home: Home, source: Source, branch: string): Promise<PullRequest[]> {
  const listed = changesOf(home, source).from(branch);
  const changes = await refreshed(home, source, listed);
  if (changes.length < listed.length) throw new Failure(`cannot compare ${branch} with its base on ${source.git}`);
  return changes.map(asPull);
}

export async function openPull(home: Home, source: Source, pull: NewPull): Promise<PullRequest> {
  const files = changesOf(home, source);
  const { heads } = await sync(home, source);
  const open = files.from(pull.head).find(({ state }) => state === "open");
  if (open) return asPull(open);

  const [head, from] = [heads.tips.get(pull.head), heads.tips.get(pull.base)];
  if (!head || !from) throw new Rejected(`${source.git} has no branch ${head ? pull.base : pull.head}`);
  const mirror = openMirror(home, source.name);
  await mirror.obtain(remoteOf(source), [head, from]);
  if (await mirror.contains(from, head)) throw new Rejected(`${pull.head} has no commits that ${pull.base} lacks`);
  return asPull(files.view(await files.add(pull, { head, from })));
}
