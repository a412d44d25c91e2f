/** Reads what became of the pull requests, in one batch a repo, and does what follows from that with no agent. */
import { rejectedAs } from "../rules/errors.ts";
import { fixesDue, isAsked, leftToPerson, sight } from "../rules/followup.ts";
import type { Ref, RefState, WatchedPull } from "../rules/issue.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { claimsBelow, dependantsOf, liveBase } from "../rules/stacks.ts";
import {
  activeIn,
  activeOn,
  type Claim,
  claimOn,
  claimsOf,
  type Event,
  hasOpenPull,
  isDeferred,
  isOwed,
  type OpenClaim,
  repoState,
  type Update,
} from "../rules/state.ts";
import type { Freshness, Tracker } from "../tracker/tracker.ts";
import { attempt, type Engine, forEach } from "./engine.ts";
import { fateOf, replacePull, whyLost } from "./fate.ts";

/** Owes the issue an update, unless `told` is what it was told last. */
export function owe(engine: Engine, repo: RepoSettings, update: Update, told: string | null): Promise<void> {
  const key = `${repo.name}-${update.issue}-${crypto.randomUUID().slice(0, 8)}`;
  return engine.ledger.write((state) =>
    claimOn(state, repo.name, update.issue)?.told === told ? [] : [{ type: "owe", repo: repo.name, key, update, told }],
  );
}

/**
 * A number means something only on the tracker where its claim was made, and the settings may name another by now.
 * One that they no longer name must not stop the rest.
 */
async function byTracker<C extends Claim>(
  engine: Engine,
  repo: RepoSettings,
  claims: C[],
  step: (tracker: Tracker, claims: C[]) => Promise<void>,
): Promise<void> {
  for (const [github, own] of Map.groupBy(claims, ({ row }) => row.source.github)) {
    const ask = async (): Promise<void> => step(await engine.tracker((own[0] as C).row.source), own);
    await (github === repo.github ? ask() : attempt(engine, repo.name, ask));
  }
}

/** `before` is what was known when the read began: a push since then has outdated it. */
async function record(
  engine: Engine,
  repo: RepoSettings,
  before: OpenClaim,
  seen: WatchedPull,
  landed = false,
): Promise<void> {
  const { issue } = before;
  const events = (): Event[] => {
    const pr = claimOn(engine.ledger.read(), repo.name, issue)?.pr;
    const isCurrent = pr?.number === before.pr.number && pr.pushed === before.pr.pushed;
    const now = isCurrent && sight(pr, seen, landed, repo, Date.now());
    return now ? [{ type: "pr", repo: repo.name, issue, pr: seen.number, seen: now }] : [];
  };
  if (events().length > 0) await engine.ledger.write(events);
}

/** A lost pull request gets a successor. Where it cannot, it counts as closed, which parks the claim. */
async function rescue(engine: Engine, repo: RepoSettings, claim: OpenClaim, lost: WatchedPull): Promise<void> {
  const { issue, pr } = claim;
  if (pr.state === "closed" || activeOn(engine.ledger.read(), repo.name, issue)) return;
  const successor = await replacePull(engine, repo, claim, lost);
  const unseen = {
    conflicting: false,
    checks: { state: "unknown" as const, failing: [] },
    asks: [],
    changesRequested: [],
  };
  if (successor) return record(engine, repo, claim, { ...successor, ...unseen });
  const comment = `The work in ${lost.url} has not landed. ${whyLost(lost)} Next: \`afk publish ${repo.name} ${issue}\``;
  await owe(engine, repo, { issue, label: "human", comments: [comment] }, "lost");
  await record(engine, repo, claim, { ...lost, state: "closed" });
}

/**
 * Records what has changed about these claims' pull requests and those below them, and returns them as they were seen.
 * A lost one is left to `onLost`.
 */
export async function refreshPulls(
  engine: Engine,
  repo: RepoSettings,
  claims: Claim[],
  freshness: Freshness,
  onLost?: typeof rescue,
): Promise<WatchedPull[]> {
  const state = repoState(engine.ledger.read(), repo.name);
  const lowestFirst = new Set(claims.flatMap((claim) => [...claimsBelow(state, claim).reverse(), claim]));
  const watched = [...lowestFirst].flatMap((claim) =>
    claim.pr && !claim.pr.landed ? { ...claim, pr: { ...claim.pr } } : [],
  );
  const all: WatchedPull[] = [];
  await byTracker(engine, repo, watched, async (tracker, own) => {
    const numbers = own.map(({ pr }) => pr.number);
    const pulls = await tracker.watch(numbers, freshness);
    all.push(...pulls);
    for (const claim of own) {
      const seen = pulls.find(({ number }) => number === claim.pr.number);
      if (!seen) continue;
      await attempt(engine, repo.name, async () => {
        const fate = await fateOf(engine, repo, claim, seen);
        await (fate === "lost"
          ? onLost?.(engine, repo, claim, seen)
          : record(engine, repo, claim, seen, fate === "landed"));
      });
    }
  });
  return all;
}

/** Deleting a merged branch would close the pull requests that target it. */
async function retargetOrphans(engine: Engine, repo: RepoSettings): Promise<void> {
  const state = repoState(engine.ledger.read(), repo.name);
  const orphans = Object.values(state.claims)
    .filter(hasOpenPull)
    .filter(({ pr }) => liveBase(state, pr.base) !== pr.base);
  for (const { pr, row } of orphans)
    await (await engine.tracker(row.source)).retarget(pr.number, liveBase(state, pr.base)).catch(rejectedAs(null));
  await refreshPulls(engine, repo, orphans, "live");
}

/** Hands an issue to a person when no fix is going to deal with its pull request, and takes it back once that is mended. */
async function flagTroubles(engine: Engine, repo: RepoSettings): Promise<void> {
  const state = engine.ledger.read();
  const due = new Map(fixesDue(state, repo).map((fix) => [fix.claim.issue, fix]));
  for (const claim of claimsOf(state, repo.name).filter(hasOpenPull)) {
    const { issue, pr, told } = claim;
    const fix = due.get(issue);
    const isInHand = fix?.agent === "always" && (repo.auto || isAsked(fix));
    if (isInHand || activeOn(state, repo.name, issue)) continue;
    const trouble = leftToPerson(claim, repo);
    if (trouble && trouble.key !== told) {
      const { troubleComment } = await import("../text/posts.ts");
      await owe(
        engine,
        repo,
        { issue, label: "human", comments: [troubleComment(trouble.cause, pr, claim.fixes)] },
        trouble.key,
      );
    }
    if (!trouble && !fix && told && pr.ci !== "pending") await owe(engine, repo, { issue, label: "review" }, null);
  }
}

/** A claim is kept until its issue closes, and for as long as anything builds on it. */
async function closeFinished(engine: Engine, repo: RepoSettings): Promise<void> {
  const { ledger } = engine;
  const isIdle = ({ issue }: Claim): boolean =>
    !activeOn(ledger.read(), repo.name, issue) && !isOwed(ledger.read(), repo.name, issue);
  const claims = claimsOf(ledger.read(), repo.name).filter(
    (claim) => !hasOpenPull(claim) && !isDeferred(claim) && isIdle(claim),
  );
  const states = new Map<Ref, RefState>();
  await byTracker(engine, repo, claims, async (tracker, own) => {
    const numbers = own.map(({ issue }) => issue);
    for (const [issue, state] of await tracker.states(numbers, "polled")) states.set(issue, state);
  });
  for (const claim of claims) {
    const { issue, pr, told } = claim;
    const state = states.get(issue);
    // Once only: a person who opens it again means it.
    if (state === "open" && pr?.landed && told !== "landed") {
      await owe(engine, repo, { issue, close: true }, "landed");
      await (await import("./deliver.ts")).deliverTo(engine, repo.name, issue);
    } else if (!state || (state === "open" && told !== "landed")) continue;
    if (dependantsOf(repoState(ledger.read(), repo.name), activeIn(ledger.read(), repo.name), claim).length > 0)
      continue;
    await attempt(engine, repo.name, async () => (await import("./release.ts")).release(engine, claim));
  }
}

export async function watchPulls(engine: Engine, repos: RepoSettings[]): Promise<void> {
  const claimed = repos.filter(({ name }) => claimsOf(engine.ledger.read(), name).length > 0);
  await forEach(
    engine,
    claimed,
    ({ name }) => name,
    async (repo) => {
      await refreshPulls(engine, repo, claimsOf(engine.ledger.read(), repo.name), "polled", rescue);
      await retargetOrphans(engine, repo);
      await flagTroubles(engine, repo);
      await closeFinished(engine, repo);
    },
  );
}
