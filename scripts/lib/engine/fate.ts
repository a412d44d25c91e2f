/** Follows a merged pull request's work to the base branch, and rescues a stacked one that a merge has cut off. */
import { remoteHeads } from "../git/mirror.ts";
import { rejectedAs } from "../rules/errors.ts";
import type { PullRequest } from "../rules/issue.ts";
import type { RepoSettings, Source } from "../rules/settings.ts";
import { liveBase, ownerOf } from "../rules/stacks.ts";
import { type Claim, repoState } from "../rules/state.ts";
import type { Engine } from "./engine.ts";

/** `lost`: merged into a branch that had been merged already, or closed by that branch's deletion. */
export type Fate = "landed" | "lost" | "under way";

/** A squashed and deleted branch leaves `head` on no branch, so it is fetched by its id. */
async function holds(engine: Engine, repo: Source, head: string, commit: string): Promise<boolean> {
  if (head === commit) return true;
  const mirror = engine.mirror(repo.name);
  if (!(await mirror.tip(head))) {
    const { url, env } = await (await engine.tracker(repo)).remote();
    await mirror.change(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", url, head], { env });
  }
  return (await mirror.tip(commit)) !== null && mirror.contains(head, commit);
}

async function tipsOf(engine: Engine, repo: Source): Promise<Map<string, string>> {
  return (await remoteHeads(await (await engine.tracker(repo)).remote())).tips;
}

/** The pull request of the branch that `seen` targets must have been read first. */
export async function fateOf(engine: Engine, repo: RepoSettings, claim: Claim, seen: PullRequest): Promise<Fate> {
  if (seen.state === "merged" && [claim.row.base_branch, repo.base_branch].includes(seen.base)) return "landed";
  const below = ownerOf(repoState(engine.ledger.read(), repo.name), seen.base)?.pr;
  if (!below && seen.state === "merged" && claim.pr?.state === "closed") return "lost";
  if (seen.state === "open" || below?.state !== "merged") return "under way";
  if (seen.state === "closed") {
    return claim.pr?.state === "open" && !(await tipsOf(engine, claim.row.source)).has(seen.base)
      ? "lost"
      : "under way";
  }
  if (!(await holds(engine, claim.row.source, below.head, seen.mergeCommit ?? seen.head))) return "lost";
  return below.landed ? "landed" : "under way";
}

/** Opens the pull request that takes a lost one's place. Null when its branch is gone too, which afk never brings back. */
export async function replacePull(
  engine: Engine,
  repo: RepoSettings,
  { issue, row }: Claim,
  lost: PullRequest,
): Promise<PullRequest | null> {
  if (!(await tipsOf(engine, row.source)).has(row.branch)) return null;
  const base = liveBase(repoState(engine.ledger.read(), repo.name), lost.base);
  const { pullTitle } = await import("../text/posts.ts");
  const body = `Closes #${issue}\n\nThis takes the place of ${lost.url}, which has the description. ${whyLost(lost)}`;
  const pull = { head: row.branch, base, title: pullTitle(row.title), body, draft: lost.draft };
  return (await engine.tracker(row.source)).openPull(pull).catch(rejectedAs(null));
}

export function whyLost({ state }: PullRequest): string {
  return state === "merged"
    ? "It was merged into its parent's branch, but the parent was merged without it."
    : "It was closed when its merged parent's branch was deleted.";
}
