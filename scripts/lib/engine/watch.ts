/** Reads what became of the pull requests, in one batch a repo, and does what follows from that with no agent. */
import { rejectedAs } from "../rules/errors.ts";
import { fixesDue, leftToPerson, sight } from "../rules/followup.ts";
import type { WatchedPull } from "../rules/issue.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { carrierOf, dependantsOf } from "../rules/stacks.ts";
import {
  activeIn,
  activeOn,
  type Claim,
  claimOn,
  claimsOf,
  hasOpenPull,
  isDeferred,
  isOwed,
  repoState,
  type Update,
} from "../rules/state.ts";
import type { Freshness } from "../tracker/tracker.ts";
import { attempt, type Engine, forEach } from "./engine.ts";

/** Merged into the base branch, or into a branch that was then merged there with this work in it. */
async function hasLanded(engine: Engine, repo: RepoSettings, claim: Claim, seen: WatchedPull): Promise<boolean> {
  if (seen.state !== "merged") return false;
  if (seen.base === claim.row.base_branch || seen.base === repo.base_branch) return true;
  const carrier = claimsOf(engine.ledger.read(), repo.name).find(({ row }) => row.branch === seen.base)?.pr;
  if (!carrier?.landed || !seen.mergeCommit) return false;
  if (carrier.head === seen.mergeCommit) return true;
  const mirror = engine.mirror(repo.name);
  const commits = [carrier.head, seen.mergeCommit] as const;
  await mirror.obtain(await (await engine.tracker(repo)).remote(), [...commits]);
  return !(await Promise.all(commits.map(mirror.tip))).includes(null) && mirror.contains(...commits);
}

/** Records what has changed about these claims' pull requests, and returns them as they were seen. */
export async function refreshPulls(
  engine: Engine,
  repo: RepoSettings,
  claims: Claim[],
  freshness: Freshness,
): Promise<WatchedPull[]> {
  const watched = claims.flatMap((claim) =>
    claim.pr ? [{ claim, number: claim.pr.number, pushed: claim.pr.pushed }] : [],
  );
  if (watched.length === 0) return [];
  const pulls = await (await engine.tracker(repo)).watch(
    watched.map(({ number }) => number),
    freshness,
  );
  for (const { claim, number, pushed } of watched) {
    const seen = pulls.find((pull) => pull.number === number);
    if (!seen) continue;
    const landed = await hasLanded(engine, repo, claim, seen);
    const change = (): ReturnType<typeof sight> => {
      const pr = claimOn(engine.ledger.read(), repo.name, claim.issue)?.pr;
      // A push since the read has outdated it.
      return pr?.number === number && pr.pushed === pushed ? sight(pr, seen, landed, repo, Date.now()) : null;
    };
    if (!change()) continue;
    await engine.ledger.write(() =>
      [change() ?? []]
        .flat()
        .map((now) => ({ type: "pr", repo: repo.name, issue: claim.issue, pr: number, seen: now })),
    );
  }
  return pulls;
}

/** Deleting a merged branch would close the pull requests that target it. */
async function retargetOrphans(engine: Engine, repo: RepoSettings): Promise<void> {
  const state = repoState(engine.ledger.read(), repo.name);
  for (const claim of Object.values(state.claims).filter(hasOpenPull)) {
    const merged = carrierOf(state, claim)?.pr;
    if (merged?.state !== "merged") continue;
    await (await engine.tracker(repo)).retarget(claim.pr.number, merged.base).catch(rejectedAs(null));
    await refreshPulls(engine, repo, [claim], "live");
  }
}

function owe(engine: Engine, repo: RepoSettings, update: Update, told: string | null): Promise<void> {
  const key = `${repo.name}-${update.issue}-${crypto.randomUUID().slice(0, 8)}`;
  return engine.ledger.write((state) =>
    claimOn(state, repo.name, update.issue)?.told === told ? [] : [{ type: "owe", repo: repo.name, key, update, told }],
  );
}

/** Hands an issue to a person when no fix is going to deal with its pull request, and takes it back once that is mended. */
async function flagTroubles(engine: Engine, repo: RepoSettings): Promise<void> {
  const state = engine.ledger.read();
  const due = new Set(
    fixesDue(state, repo).flatMap(({ claim, agent }) => (agent === "always" && repo.auto ? claim.issue : [])),
  );
  for (const claim of claimsOf(state, repo.name).filter(hasOpenPull)) {
    const { issue, pr, told } = claim;
    if (due.has(issue) || activeOn(state, repo.name, issue)) continue;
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
    if (!trouble && told && pr.ci !== "pending") await owe(engine, repo, { issue, label: "review" }, null);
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
  if (claims.length === 0) return;
  const states = await (await engine.tracker(repo)).states(
    claims.map(({ issue }) => issue),
    "polled",
  );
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
      await refreshPulls(
        engine,
        repo,
        claimsOf(engine.ledger.read(), repo.name).filter(({ pr }) => !pr?.landed),
        "polled",
      );
      await retargetOrphans(engine, repo);
      await flagTroubles(engine, repo);
      await closeFinished(engine, repo);
    },
  );
}
