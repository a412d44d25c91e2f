import type { WatchedPull } from "./issue.ts";
import type { FixCause, RepoSettings } from "./settings.ts";
import { asStack, type Footing, footingUnder, ownerOf, parentsFirst, stackKey, whyUnfit } from "./stacks.ts";
import {
  activeOn,
  type Ci,
  type Claim,
  hasOpenPull,
  type OpenClaim,
  type Pull,
  type RepoState,
  repoState,
  type Sighting,
  type State,
} from "./state.ts";
import { iso, MINUTE } from "./time.ts";

/** Checks take a moment to register, and the tracker a moment to show a push. */
const GRACE = 2 * MINUTE;

function ciOf(before: Pull, seen: WatchedPull, waited: number, settings: RepoSettings): Ci {
  const { state } = seen.checks;
  if (state === "green" || state === "red") return state;
  if (state === "unknown" && seen.head === before.head && before.ci !== "pending") return before.ci;
  const grace = settings.github ? Math.min(GRACE, settings.ci_timeout) : 0;
  if (state === "none" && !before.has_ci && waited >= grace) return "none";
  return waited >= settings.ci_timeout ? "no_verdict" : "pending";
}

/** What to record of a watched pull request; null when nothing changed, or the tracker still shows the old head. */
export function sight(
  before: Pull,
  seen: WatchedPull,
  landed: boolean,
  settings: RepoSettings,
  now: number,
): Sighting | null {
  if (seen.state === "open" && seen.head === before.replaced && now - Date.parse(before.since) < GRACE) return null;
  const sameHead = seen.head === before.head;
  // Checks that are run again get a whole `ci_timeout` of their own.
  const rerun = seen.checks.state === "pending" && !["pending", "no_verdict"].includes(before.ci);
  const since = sameHead && !rerun ? before.since : iso(now);
  const ci = seen.state === "open" ? ciOf(before, seen, now - Date.parse(since), settings) : before.ci;
  // The number and address change when a pull request takes the place of a lost one.
  const sighting: Sighting & Pick<Pull, "number" | "url"> = {
    number: seen.number,
    url: seen.url,
    state: seen.state,
    draft: seen.draft,
    head: seen.head,
    base: seen.base,
    since,
    ci,
    failing: ci !== "red" ? [] : seen.checks.state === "red" ? seen.checks.failing : before.failing,
    has_ci: before.has_ci || !["none", "unknown"].includes(seen.checks.state),
    conflicting: seen.conflicting ?? (sameHead && before.conflicting),
    asks: seen.asks.map(({ id }) => id),
    reviews: seen.changesRequested.map(({ id }) => id),
    merge_commit: seen.mergeCommit,
    landed,
  };
  return JSON.stringify({ ...before, ...sighting }) === JSON.stringify(before) ? null : sighting;
}

/** Its gate was the issue's own, and CI, the only full check, gave no verdict. */
export function isUnproven(gate: Claim["row"]["gate"], ci: Ci | undefined): boolean {
  return gate === "issue" && ci === "no_verdict";
}

/** `key` names the occasion, so that it is acted on once. `restack` needs no agent, and `ask` is a person's. */
export type Trigger = { key: string; cause: FixCause | "ask" | "restack" };

export type Fix = {
  claim: OpenClaim;
  triggers: Trigger[];
  /** Where to move the branch first; null leaves it where it is. */
  onto: Footing | null;
  /** `always` has something to tell an agent, `if needed` calls one only where git or the gate fails. */
  agent: "always" | "if needed" | "never";
};

/** The green pull requests that this one clashed with in the last integration, and should be stacked on. */
function clashesOf(repo: RepoState, claim: OpenClaim): number[] {
  const result = repo.integration?.result;
  if (whyUnfit(claim) || !result?.tried.some(({ issue, head }) => issue === claim.issue && head === claim.pr.head))
    return [];
  return result.clashes.flatMap(({ earlier, later }) => {
    const other = later === claim.issue && earlier !== null ? repo.claims[earlier] : undefined;
    return other && hasOpenPull(other) && !whyUnfit(other) ? [other.issue] : [];
  });
}

/** What is wrong with the pull request as it stands, whether or not `fix_on` covers it. */
function troublesOf({ pr }: OpenClaim): (Trigger & { cause: FixCause })[] {
  return [
    ...pr.reviews.map((id) => ({ key: `review:${id}`, cause: "review" as const })),
    ...(pr.ci === "red" ? [{ key: `ci:${pr.head}`, cause: "ci" as const }] : []),
    ...(pr.conflicting ? [{ key: `conflict:${pr.head}`, cause: "conflict" as const }] : []),
  ];
}

function isMove({ cause }: Trigger): boolean {
  return cause === "restack" || cause === "conflict";
}

export function isAsked({ triggers }: Pick<Fix, "triggers">): boolean {
  return triggers.some(({ cause }) => cause === "ask");
}

/** What of a fix can be done while its branch cannot be moved. */
export function inPlace(fix: Fix): Fix | null {
  const triggers = fix.triggers.filter((trigger) => !isMove(trigger));
  return triggers.length > 0 ? { ...fix, triggers, onto: null } : null;
}

function fixFor(repo: RepoState, claim: OpenClaim, settings: RepoSettings): Fix | null {
  const { pr, acted, row } = claim;
  const isNew = ({ key }: Trigger): boolean => !acted.includes(key);
  const allowed = claim.fixes < settings.max_fixes ? settings.fix_on : [];
  const mends = allowed.includes("conflict");

  const clashes = mends && !acted.includes(`clash:${pr.head}`) ? clashesOf(repo, claim) : [];
  const footing = footingUnder(repo, claim, clashes);
  // A person who has pointed it at a branch of their own has decided where it belongs.
  const movable =
    !footing.stuck && ([row.base_branch, settings.base_branch].includes(pr.base) || !!ownerOf(repo, pr.base));
  const wanted = stackKey(asStack(footing.parents));
  const misplaced = movable && wanted !== stackKey(pr.stack);
  const key = clashes.length ? `clash:${pr.head}` : `restack:${pr.head}:${wanted}`;
  const restacks = (misplaced ? [{ key, cause: "restack" as const }] : []).filter(isNew);
  // What CI said before a restack is out of date, and may have been the parent's fault.
  const applies = ({ cause }: Trigger): boolean =>
    cause === "ci" ? restacks.length === 0 : cause !== "conflict" || movable;
  const triggers: Trigger[] = [
    ...pr.asks.map((id) => ({ key: `ask:${id}`, cause: "ask" as const })),
    ...troublesOf(claim).filter((trouble) => allowed.includes(trouble.cause) && applies(trouble)),
    ...restacks,
  ].filter(isNew);
  if (triggers.length === 0) return null;

  // A person who asks also gets a conflict, or a restack that failed, out of the way.
  const moves = triggers.some(isMove) || (isAsked({ triggers }) && (misplaced || (movable && pr.conflicting)));
  const agent = triggers.every(isMove) ? (mends ? "if needed" : "never") : "always";
  return { claim, triggers, onto: moves ? footing : null, agent };
}

/**
 * Every fix that present state calls for. `waits` is true while a pull request below it is still to change. That may
 * take a person, so what one has asked for goes ahead in place.
 */
export function fixesDue(state: State, settings: RepoSettings): (Fix & { waits: boolean })[] {
  const repo = repoState(state, settings.name);
  const unsettled = new Set<number>();
  return parentsFirst(repo).flatMap((claim) => {
    const fix = fixFor(repo, claim, settings);
    const isRunning = Boolean(activeOn(state, settings.name, claim.issue));
    const { parents } = fix?.onto ?? footingUnder(repo, claim);
    const waits = parents.some(({ issue }) => unsettled.has(issue) || activeOn(state, settings.name, issue));
    if (fix || isRunning || waits) unsettled.add(claim.issue);
    if (!fix || isRunning) return [];
    return waits && isAsked(fix) ? { ...(inPlace(fix) as Fix), waits: false } : { ...fix, waits };
  });
}

/** The trouble that no fix is going to deal with: red CI always, and the rest once `fix_on` has had its tries. */
export function leftToPerson(claim: OpenClaim, settings: RepoSettings): (Trigger & { cause: FixCause }) | undefined {
  return troublesOf(claim).find(({ key, cause }) => {
    if (!settings.fix_on.includes(cause)) return cause === "ci";
    // A review stays "changes requested" after its fix, until the reviewer looks again.
    return claim.acted.includes(key) ? cause === "ci" : claim.fixes >= settings.max_fixes;
  });
}

/** Names the present set of open pull requests, or is null when there are too few to integrate. */
export function integrationTrigger(open: OpenClaim[]): string | null {
  return open.length < 2 ? null : stackKey(asStack(open).sort((a, b) => a.issue - b.issue));
}
