import { withLock } from "../host/lock.ts";
import { renderBranch } from "../rules/branch.ts";
import { Failure, Refusal } from "../rules/errors.ts";
import { idPrefix, nameOf } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { activeOn, claimOn, hasOpenPull } from "../rules/state.ts";
import { whyUntrusted } from "../rules/trust.ts";
import { deliverTo } from "./deliver.ts";
import { attempt, type Engine } from "./engine.ts";
import { readGround } from "./footing.ts";
import { dropBranch, release } from "./release.ts";
import { refreshPulls } from "./watch.ts";

async function checkApproval(engine: Engine, repo: RepoSettings, number: number): Promise<void> {
  const issue = await (await engine.tracker(repo)).issue(number);
  if (!issue?.open) throw new Refusal(`${repo.name} #${number} is not an open issue. Next: afk status`);
  // afk adds the label as the token's user, which would approve a text that nobody has read. Only the owner
  // can write the built-in tracker's files.
  const untrusted = repo.github && whyUntrusted(issue);
  if (untrusted) throw new Refusal(`${repo.name} #${number} cannot be requeued: ${untrusted}`);
}

/** A branch that someone else has pushed to is not afk's to delete, yet it still claims the issue. */
async function checkRemoteBranch(engine: Engine, repo: RepoSettings, issue: number): Promise<void> {
  const branch = renderBranch(repo.branch_pattern, issue);
  if ((await readGround(engine, repo)).tips.has(branch))
    throw new Failure(`#${issue} cannot start while ${branch} is on the remote. Next: delete or rename that branch`);
}

/** Saves what the claim holds, ends it, and gives the issue its ready label back. */
export async function requeue(engine: Engine, repo: RepoSettings, issue: number): Promise<void> {
  const { name } = repo;
  const listed = claimOn(engine.ledger.read(), name, issue);
  await refreshPulls(engine, repo, listed ? [listed] : [], "live");
  await checkApproval(engine, repo, issue);
  await withLock(engine.home, "launch", async () => {
    const state = engine.ledger.read();
    const [claim, running] = [claimOn(state, name, issue), activeOn(state, name, issue)];
    if (running) throw new Refusal(`${nameOf(running)} is running. Next: afk stop ${name} ${issue}`);
    if (claim && hasOpenPull(claim))
      throw new Refusal(
        `${name} #${issue} has an open pull request. Next: close ${claim.pr.url}, or comment /afk there`,
      );
    if (claim) {
      const key = `${claim.row.id}-requeue`;
      return release(engine, claim, [{ type: "owe", repo: name, key, update: { issue, label: "ready" } }]);
    }
    // A branch that the logs do not know of is a claim all the same.
    const branch = renderBranch(repo.branch_pattern, issue);
    if (!(await engine.mirror(name).tip(`refs/heads/${branch}`)))
      throw new Refusal(`${name} #${issue} is not claimed. Next: afk plan ${name} ${issue}`);
    await dropBranch(engine, name, branch, `${idPrefix(name, issue)}-branch`, []);
  });
  await attempt(engine, name, () => deliverTo(engine, name, issue));
  await attempt(engine, name, () => checkRemoteBranch(engine, repo, issue));
}
