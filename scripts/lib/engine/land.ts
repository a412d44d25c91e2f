/** Moves the base branch to a merge that has passed the gate. Every step can be repeated. */
import { remoteHeads } from "../git/mirror.ts";
import { Failure, Refusal, Rejected } from "../rules/errors.ts";
import { reservationAbout, whyNoLanding } from "../rules/landing.ts";
import type { Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { claimOn, hasOpenPull, repoState } from "../rules/state.ts";
import { readBrief } from "../session/contract.ts";
import { type Engine, repoNamed } from "./engine.ts";
import type { Ending } from "./finish.ts";
import { refreshPulls } from "./watch.ts";

export async function refuseUnlessLanding(engine: Engine, repo: RepoSettings): Promise<void> {
  const heads = repo.base_branch ? await remoteHeads(await (await engine.tracker(repo)).remote()) : null;
  const why = whyNoLanding(repo, repo.base_branch, heads?.defaultBranch ?? null);
  if (why) throw new Refusal(why);
}

/** A gate takes a while, and a person may have used that time. */
async function whatChanged(engine: Engine, repo: RepoSettings, row: Row): Promise<string | null> {
  const claimNow = () => claimOn(engine.ledger.read(), row.repo, row.issue);
  const [seen] = await refreshPulls(engine, repo, [claimNow() ?? []].flat(), "live");
  const claim = claimNow();
  if (!claim || !hasOpenPull(claim)) return "the pull request is no longer open";
  if (!seen) throw new Failure(`cannot read ${row.pr_url}, so its merge waits`);
  if (seen.head !== row.merges) return "the pull request changed meanwhile";
  return reservationAbout(repoState(engine.ledger.read(), row.repo), claim, row.base)?.why ?? null;
}

export async function land(engine: Engine, row: Row, sha: string): Promise<Ending> {
  const [mirror, remote] = [engine.mirror(row.repo), await (await engine.tracker(row.source)).remote()];
  const fields = { verified_sha: sha, pushed_sha: sha };
  const landed: Ending = { outcome: "success", reason: `it landed on ${row.base}`, fields };
  const moved: Ending = { outcome: "deferred", reason: `${row.base} moved meanwhile` };
  const { tips, defaultBranch } = await remoteHeads(remote);
  const tip = tips.get(row.base);
  if (!tip) throw new Rejected(`the remote no longer has ${row.base}`);
  if (tip !== row.start_sha) {
    // An earlier reap may have been killed after its push.
    await mirror.obtain(remote, [tip]);
    return (await mirror.contains(tip, sha)) ? landed : moved;
  }
  // The settings of its launch, so that a broken config does not keep it active.
  const repo = readBrief(engine.home, row.id)?.settings ?? repoNamed(engine, row.repo);
  const refusal = whyNoLanding(repo, row.base, defaultBranch);
  if (refusal) throw new Rejected(refusal);
  const change = await whatChanged(engine, repo, row);
  if (change) return { outcome: "deferred", reason: change };
  return (await mirror.push(remote, row.base, sha, row.start_sha)) ? landed : moved;
}
