import { type Mirror, openMirror, type Remote, type RemoteHeads, remoteHeads } from "../../git/mirror.ts";
import { readJson, writeCache } from "../../host/files.ts";
import type { Home } from "../../host/home.ts";
import { Failure } from "../../rules/errors.ts";
import type { Source } from "../../rules/settings.ts";
import type { ChangeRequest } from "./change-file.ts";
import { changesOf } from "./changes.ts";
import { Unreadable } from "./page.ts";

export type Synced = {
  heads: RemoteHeads;
  /** Those that were not settled before, as they stand now. One whose state cannot be told is left out. */
  changes: Map<number, ChangeRequest>;
};

export function remoteOf(source: Source): Remote {
  return { url: source.git as string, env: {} };
}

/** The commit with which `base` took in `head`: `head` itself after a fast-forward. */
async function mergeCommitOf(mirror: Mirror, head: string, base: string): Promise<string> {
  const after = await mirror.git.run(["rev-list", "--ancestry-path", `${head}..${base}`]);
  const mainline = await mirror.git.run(["rev-list", "--first-parent", "--parents", `${head}..${base}`]);
  const descendants = new Set(after.split("\n"));
  const commits = mainline.split("\n").map((line) => line.split(" "));
  const [commit, parent] = commits.findLast(([sha]) => descendants.has(sha as string)) ?? [];
  return commit && parent !== head ? commit : head;
}

/** What git says of an open request. `tip` is missing when its branch is gone, and `base` when its base is. */
async function judge(mirror: Mirror, change: ChangeRequest, tip?: string, base?: string): Promise<ChangeRequest> {
  const head = tip ?? change.head;
  const now = { ...change, head };
  const holds = async (commit: string | null, ancestor: string | null): Promise<boolean> =>
    Boolean(commit && ancestor && (await mirror.tip(commit)) && (await mirror.tip(ancestor))) &&
    mirror.contains(commit as string, ancestor as string);

  if (!base) return tip ? now : { ...now, state: "closed" };
  if (await holds(base, change.merging)) return { ...change, state: "merged", mergeCommit: change.merging };
  if (await holds(base, head)) {
    // A branch that was reset to where it began is in its base too, though nothing was merged.
    if (await holds(change.from, head)) return { ...now, state: "closed" };
    return { ...now, state: "merged", mergeCommit: await mergeCommitOf(mirror, head, base) };
  }
  if (!tip && !(head && (await mirror.tip(head)))) return { ...now, state: "closed" };

  const { sha } = await mirror.merge(base, head, "Trial merge");
  if (tip) return { ...now, conflicting: !sha };
  // Squashed or rebased by hand, and then deleted: merging it again would change nothing.
  const isInBase = sha && (await mirror.changedPaths(base, sha)).length === 0;
  return isInBase ? { ...now, state: "merged", mergeCommit: base } : { ...now, state: "closed" };
}

/**
 * Brings every open change request in line with the remote, as a forge would on a push. That takes one `git ls-remote`;
 * only a branch that has moved costs more.
 */
export async function sync(home: Home, source: Source): Promise<Synced> {
  const files = changesOf(home, source);
  const [mirror, remote] = [openMirror(home, source.name), remoteOf(source)];
  // Files first: a request opened after the branches were listed would read as deleted.
  const unsettled = files.list(({ archived }) => !archived).changes;
  const heads = await remoteHeads(remote);
  if (heads.tips.size === 0) throw new Failure(`${remote.url} has no branches. Check git in config/repos.yaml`);

  const cache = home.cache("conflicts", `${source.name}.json`);
  const known = readJson<Record<string, boolean>>(cache) ?? {};
  const conflicts: Record<string, boolean> = {};

  async function look(change: ChangeRequest): Promise<ChangeRequest> {
    if (change.state !== "open") return change;
    const [tip, base] = [heads.tips.get(change.branch), heads.tips.get(change.base)];
    const pair = `${tip} ${base}`;
    let now: ChangeRequest = { ...change, head: tip ?? change.head, conflicting: known[pair] ?? null };
    if (now.conflicting === null) {
      await mirror.obtain(remote, [tip ?? [], base ?? []].flat());
      now = await judge(mirror, change, tip, base);
    }
    if (now.conflicting !== null) conflicts[pair] = now.conflicting;
    return now;
  }

  const changes = new Map<number, ChangeRequest>();
  let retargeted = false;
  for (const listed of unsettled) {
    const change: ChangeRequest = retargeted ? files.view(listed.number) : listed;
    const now = await look(change).catch(() => null);
    if (!now) continue;
    changes.set(now.number, now);
    if (now.state === "merged") {
      retargeted = true;
      // It is merged even while its issue's file cannot be read; the next pass tries to close that again.
      await files.settleMerged(now, heads.defaultBranch).catch((error) => {
        if (!(error instanceof Unreadable)) throw error;
      });
    } else if (now.state === "closed") await files.archive(now);
    else if (now.head !== change.head) await files.set(now.number, { head: now.head });
  }
  if (!Bun.deepEquals(known, conflicts)) writeCache(cache, JSON.stringify(conflicts));
  return { heads, changes };
}
