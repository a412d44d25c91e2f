/** The one way in which a claim ends: its work is saved, and then its worktree and branches go. */
import { basename } from "node:path";
import { preserve } from "../git/history.ts";
import { remoteHeads } from "../git/mirror.ts";
import { withLock } from "../host/lock.ts";
import { Refusal, rejectedAs } from "../rules/errors.ts";
import { nameOf } from "../rules/run.ts";
import { dependantsOf } from "../rules/stacks.ts";
import { activeIn, activeOn, type Claim, claimOn, type Event, repoState } from "../rules/state.ts";
import { attempt, type Engine } from "./engine.ts";
import { reapLock } from "./reap.ts";
import { tearDown } from "./teardown.ts";

/** Only a branch that is where afk pushed it, or that was merged as it is, is afk's to delete. */
async function deleteRemoteBranch(engine: Engine, { row, pr }: Claim): Promise<void> {
  const ours = [pr?.pushed, row.pushed_sha, row.lease, pr?.state === "merged" && pr.head].filter(Boolean);
  if (ours.length === 0) return;
  const tracker = await engine.tracker(row.source);
  const remote = await tracker.remote();
  const tip = (await remoteHeads(remote)).tips.get(row.branch);
  if (!tip || !ours.includes(tip) || (await tracker.pullsInto(row.branch)).length > 0) return;
  if (pr?.state !== "merged" && (await tracker.pullsFrom(row.branch)).some(({ state }) => state === "open")) return;
  await engine.mirror(row.repo).push(remote, row.branch, null, tip).catch(rejectedAs(false));
}

/** Saves a branch of the mirror, unless `known` holds its work, and deletes it. */
export async function dropBranch(
  engine: Engine,
  repo: string,
  branch: string,
  name: string,
  known: string[],
): Promise<void> {
  const mirror = engine.mirror(repo);
  const tip = await mirror.tip(`refs/heads/${branch}`);
  if (!tip) return;
  await preserve(mirror, name, [tip], known);
  await mirror.setRef(`refs/heads/${branch}`, null);
}

/** `also` is written along with the decision. Killed halfway, the next launch or janitor tick finishes the job. */
export async function release(engine: Engine, { row, issue }: Claim, also: Event[] = []): Promise<void> {
  const { ledger } = engine;
  const { repo } = row;
  await withLock(engine.home, reapLock(row), async () => {
    if (claimOn(ledger.read(), repo, issue)?.row.id !== row.id) return;
    await ledger.write((state) => {
      const claim = claimOn(state, repo, issue) as Claim;
      const running = activeOn(state, repo, issue);
      if (running) throw new Refusal(`${nameOf(running)} is running. Next: afk stop ${repo} ${issue}`);
      if (claim.releasing) return also;
      const dependants = dependantsOf(repoState(state, repo), activeIn(state, repo), claim);
      if (dependants.length > 0)
        throw new Refusal(`${dependants.join(", ")} still builds on #${issue}. Next: close or stop that first`);
      return [...also, { type: "requeue", repo, issue }];
    });
    const claim = claimOn(ledger.read(), repo, issue) as Claim;
    // A worktree that cannot be saved stays where it is, and is in nobody's way.
    await attempt(engine, repo, () => tearDown(engine, row.worktree));
    const merged = claim.pr?.state === "merged" ? [claim.pr.head] : [];
    await dropBranch(engine, repo, row.branch, basename(row.worktree), [row.start_sha, ...merged]);
    await deleteRemoteBranch(engine, claim);
    await ledger.write(() => [{ type: "released", repo, issue }]);
  });
}
