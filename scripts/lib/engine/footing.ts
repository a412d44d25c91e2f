/** Finds the commit that a run starts from. */
import { type Mirror, type Remote, remoteHeads } from "../git/mirror.ts";
import { Failure } from "../rules/errors.ts";
import type { Row } from "../rules/run.ts";
import { numbers } from "../rules/select.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { asStack, type Footing, stackKey } from "../rules/stacks.ts";
import type { OpenClaim } from "../rules/state.ts";
import type { Brief } from "../session/contract.ts";
import type { Engine } from "./engine.ts";

/** The remote's branches at one moment. */
export type Ground = { remote: Remote; tips: Map<string, string>; base: string; tip: string };

export type Start = Pick<Brief, "branches"> & { row: Pick<Row, "base" | "base_branch" | "start_sha" | "stack"> };

export async function readGround(engine: Engine, repo: RepoSettings): Promise<Ground> {
  const remote = await (await engine.tracker(repo)).remote();
  const { tips, defaultBranch } = await remoteHeads(remote);
  const base = repo.base_branch ?? defaultBranch;
  const tip = tips.get(base ?? "");
  if (base && tip) return { remote, tips, base, tip };
  throw new Failure(
    `${remote.url} has no ${base ? `branch ${base}` : "default branch"}. Next: push one, or set base_branch in config/repos.yaml`,
  );
}

/** Brings the base branch, its submodules and these commits to the mirror. */
export async function obtain(mirror: Mirror, { remote, tip }: Ground, commits: string[] = []): Promise<void> {
  await mirror.obtain(remote, [tip, ...commits]);
  await (await import("../git/submodules.ts")).fetchSubmodules(mirror, remote, tip);
}

export function onBase({ base, tip }: Ground): Start {
  return { row: { base, base_branch: base, start_sha: tip, stack: [] }, branches: { [base]: tip } };
}

export function whyStale({ tips }: Ground, claims: OpenClaim[]): string | null {
  const moved = claims.find(({ row, pr }) => tips.get(row.branch) !== pr.head);
  return moved ? `the pull request of #${moved.issue} has changed, and is yet to be read again` : null;
}

/** The parent that contains the rest, or else their merge. A string says why there is none. The mirror must have them. */
export async function startOn(mirror: Mirror, ground: Ground, { parents, landed }: Footing): Promise<Start | string> {
  if (parents.length === 0) return onBase(ground);
  const stale = whyStale(ground, parents);
  if (stale) return stale;

  const heads = await mirror.independent([...parents.map(({ pr }) => pr.head), ...(landed ? [ground.tip] : [])]);
  const target = parents.findLast(({ pr }) => heads.includes(pr.head))?.row.branch ?? ground.base;
  const what = numbers(parents.map(({ issue }) => issue)) + (landed ? ` and ${ground.base}` : "");
  let start = heads[0] as string;
  for (const head of heads.slice(1)) {
    const merged = await mirror.merge(start, head, `Merge the work for ${what}`);
    if (merged.conflicts) return `the work for ${what} conflicts in ${merged.conflicts.join(", ")}`;
    start = merged.sha;
  }
  const branches = { [ground.base]: ground.tip, [target]: ground.tips.get(target) as string };
  return { row: { base: target, base_branch: ground.base, start_sha: start, stack: asStack(parents) }, branches };
}

/** `startOn`, after fetching what it needs. */
export async function obtainStart(mirror: Mirror, ground: Ground, footing: Footing): Promise<Start | string> {
  await obtain(
    mirror,
    ground,
    footing.parents.flatMap(({ row }) => ground.tips.get(row.branch) ?? []),
  );
  return startOn(mirror, ground, footing);
}

/** Remembers the answer for each footing, since many issues share one. */
export function oncePerFooting<T>(find: (footing: Footing) => T): (footing: Footing) => T {
  const found = new Map<string, T>();
  return (footing) => {
    const key = `${footing.landed} ${stackKey(asStack(footing.parents))}`;
    if (!found.has(key)) found.set(key, find(footing));
    return found.get(key) as T;
  };
}
