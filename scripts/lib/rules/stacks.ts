import { nameOf, type Parent, type Row } from "./run.ts";
import { type Claim, hasOpenPull, isDeferred, type OpenClaim, type RepoState } from "./state.ts";

/** Where some issues' work is now: in these open pull requests and, when `landed`, in the base branch. */
export type Footing = { parents: OpenClaim[]; landed: boolean; stuck: string | null };

export function ownerOf(repo: RepoState, branch: string | undefined): Claim | undefined {
  return Object.values(repo.claims).find(({ row }) => row.branch === branch);
}

/** The claim whose branch this one's pull request targets, the claim under that one, and so on. */
export function claimsBelow(repo: RepoState, claim: Claim): Claim[] {
  const chain = new Set([claim]);
  for (const { pr } of chain) chain.add(ownerOf(repo, pr?.base) ?? claim);
  return [...chain].slice(1);
}

/** This branch, or, once its pull request has merged, the branch that its work has gone on to. */
export function liveBase(repo: RepoState, branch: string): string {
  const owner = ownerOf(repo, branch);
  let base = branch;
  for (const { pr } of owner ? [owner, ...claimsBelow(repo, owner)] : []) {
    if (pr?.state !== "merged") break;
    base = pr.base;
  }
  return base;
}

function whyStuck(claim: Claim): string {
  const name = `#${claim.issue}`;
  if (claim.releasing) return `${name} is being requeued`;
  if (isDeferred(claim)) return `${name} is deferred`;
  if (claim.pr?.state === "merged")
    return `${name} was merged into ${claim.pr.base}, and has not reached ${claim.row.base_branch}`;
  return `${name} is parked (${claim.pr ? "its pull request was closed" : claim.row.outcome})`;
}

/** Follows each issue's work through merges and absorptions to where it is. An issue with no claim has landed. */
export function footingOf(repo: RepoState, issues: number[]): Footing {
  const footing: Footing = { parents: [], landed: false, stuck: null };
  const queue = new Set(issues);
  for (const issue of queue) {
    const claim = repo.claims[issue];
    if (!claim || claim.pr?.landed) footing.landed = true;
    else if (hasOpenPull(claim) && !claim.releasing) footing.parents.push(claim);
    else if (claim.row.outcome === "absorbed" && !claim.releasing) {
      footing.landed ||= claim.row.stack.length === 0;
      for (const parent of claim.row.stack) queue.add(parent.issue);
    } else {
      const carrier = claim.pr?.state === "merged" ? ownerOf(repo, claim.pr.base) : undefined;
      if (carrier?.pr && !carrier.pr.landed) queue.add(carrier.issue);
      else footing.stuck ??= whyStuck(claim);
    }
  }
  footing.parents.sort((a, b) => a.issue - b.issue);
  return footing;
}

/** Where the work that a pull request is stacked on is now. */
export function footingUnder(repo: RepoState, { pr }: OpenClaim, more: number[] = []): Footing {
  return footingOf(repo, [...pr.stack.map(({ issue }) => issue), ...more]);
}

export function asStack(parents: OpenClaim[]): Parent[] {
  return parents.map(({ issue, pr }) => ({ issue, head: pr.head }));
}

export function stackKey(stack: Parent[]): string {
  return stack.map(({ issue, head }) => `${issue}@${head.slice(0, 12)}`).join("+");
}

export function stackOf(claim: Claim): Parent[] {
  return claim.pr?.stack ?? claim.row.stack;
}

/** Why nothing new may stack on this pull request, or null. */
export function whyUnfit({ issue, pr }: OpenClaim): string | null {
  if (pr.draft) return `the pull request of #${issue} is a draft`;
  return pr.ci === "red" ? `CI is red on the pull request of #${issue}` : null;
}

/** The runs and open pull requests that build on this claim, by name. It must outlive them. */
export function dependantsOf(repo: RepoState, active: Row[], claim: Claim): string[] {
  const builds = (stack: Parent[]): boolean => stack.some(({ issue }) => issue === claim.issue);
  const isCarried = ({ pr }: Claim): boolean => pr?.state === "merged" && !pr.landed && pr.base === claim.row.branch;
  const claims = Object.values(repo.claims).filter(
    (other) => isCarried(other) || ((hasOpenPull(other) || isDeferred(other)) && builds(stackOf(other))),
  );
  return [...claims.map((other) => other.row), ...active.filter((row) => builds(row.stack))].map(nameOf);
}

/** Open pull requests, each after those that it is stacked on, and otherwise by issue number. */
export function parentsFirst(repo: RepoState): OpenClaim[] {
  const seen = new Set<number>();
  const visit = (claim: OpenClaim): OpenClaim[] => {
    if (seen.has(claim.issue)) return [];
    seen.add(claim.issue);
    return [...footingUnder(repo, claim).parents.flatMap(visit), claim];
  };
  return Object.values(repo.claims).filter(hasOpenPull).flatMap(visit);
}
