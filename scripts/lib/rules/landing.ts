/** Which pull requests `afk merge` may land. */
import { isUnproven } from "./followup.ts";
import { numbers } from "./select.ts";
import type { RepoSettings } from "./settings.ts";
import { footingOf } from "./stacks.ts";
import type { OpenClaim, RepoState } from "./state.ts";

/** Why a pull request stays open, ending with what to do. `passing`: time alone may change that. */
export type Reservation = { why: string; passing?: boolean };

/** Why afk must not merge in this repo at all, or null. */
export function whyNoLanding(repo: RepoSettings, base: string | null, defaultBranch: string | null): string | null {
  const next = `Next: push a branch for afk to land on, and set repos.${repo.name}.base_branch to it`;
  if (!base) return `${repo.name} has no base_branch, and afk never merges into the default branch. ${next}`;
  if (base === defaultBranch) return `${base} is the default branch of ${repo.name}, where afk never merges. ${next}`;
  if (!defaultBranch)
    return `the remote of ${repo.name} names no default branch, so ${base} may be it. Next: point the remote's HEAD at one`;
  if (!repo.integration_verify_cmd)
    return `${repo.name} has no gate for a merge to pass. Next: set repos.${repo.name}.verify_cmd`;
  return null;
}

/** Null for a pull request that is proven green, and whose blockers have landed. */
export function reservationAbout(state: RepoState, claim: OpenClaim, base: string): Reservation | null {
  const { issue, row, pr, acted } = claim;
  const ask = 'Next: comment "/afk" and what to do on the pull request';
  if (claim.releasing) return { why: "it is being requeued. Next: afk status" };
  if (pr.draft) return { why: "it is a draft. Next: review it, and mark it ready" };
  if (row.gate === "none")
    return { why: `it is unverified: it had no gate. Next: merge it yourself, or afk requeue ${row.repo} ${issue}` };
  if (pr.head !== pr.pushed)
    return { why: `the gate has not passed its head, ${pr.head.slice(0, 7)}. Next: review it, and merge it yourself` };
  if (pr.ci === "red") return { why: `its CI is red (${pr.failing.join(", ")}). ${ask}` };
  if (pr.reviews.length > 0) return { why: "a reviewer has asked for changes. Next: get that review approved" };
  if (pr.asks.some((id) => !acted.includes(`ask:${id}`)))
    return { why: `an /afk comment is yet to be answered. Next: afk run ${row.repo}` };
  if (isUnproven(row.gate, pr.ci))
    return { why: "it is unproven: it had a gate of its own, and CI gave no verdict. Next: run its CI again" };

  const { parents, stuck } = footingOf(
    state,
    pr.stack.map((parent) => parent.issue),
  );
  if (stuck) return { why: `it is blocked: ${stuck}. Next: afk status` };
  if (parents.length > 0)
    return { why: `it is stacked on ${numbers(parents.map((parent) => parent.issue))}. Next: land that first` };
  if (pr.base !== base) return { why: `it targets ${pr.base}. Next: retarget it to ${base}` };
  return pr.ci === "pending" ? { why: `its CI is pending. Next: afk merge ${row.repo}, later`, passing: true } : null;
}
