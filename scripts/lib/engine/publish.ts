/** Pushes the commit that passed the gate, and no other. Every step can be repeated. */
import { type Remote, remoteHeads } from "../git/mirror.ts";
import { pullOfRun } from "../rules/classify.ts";
import { Failure, Rejected, rejectedAs } from "../rules/errors.ts";
import type { PullRequest } from "../rules/issue.ts";
import { KINDS, type Row } from "../rules/run.ts";
import { liveBase, ownerOf } from "../rules/stacks.ts";
import { repoState } from "../rules/state.ts";
import { firstRunFiles, readBrief, readOutbox, readProgress, type Verdict } from "../session/contract.ts";
import { pullBody, pullTitle } from "../text/posts.ts";
import type { Engine } from "./engine.ts";
import type { Ending } from "./finish.ts";
import { redactorFor, secretIn } from "./secrets.ts";

type Green = Verdict & { outcome: "green" };

function verifiedBy(row: Row, { sha, fields }: Green): Partial<Row> {
  return { ...fields, verified_sha: row.gate === "none" ? null : sha, pushed_sha: sha };
}

/** The verdict speaks only for the head that it names. */
export function successWith(row: Row, pull: PullRequest, verdict: Verdict | null): Ending {
  const green = verdict?.outcome === "green" && verdict.sha === pull.head ? verdict : null;
  const place = { pr: pull.number, pr_url: pull.url, base: pull.base, base_branch: row.base_branch };
  const fields = { ...(green && verifiedBy(row, green)), ...place };
  return { outcome: "success", reason: green ? green.reason : "a pull request from its branch was found", fields };
}

/**
 * A push takes along all that the work was built on. That may be another project's history, if the settings have come to
 * name a new remote, or commits that a force-push was meant to remove. A stack's are on the remote already.
 */
async function whyUnfounded(engine: Engine, row: Row, remote: Remote, tip: string | undefined): Promise<string | null> {
  const mirror = engine.mirror(row.repo);
  if (tip === row.start_sha) return null;
  if (tip) await mirror.obtain(remote, [tip]);
  const shared = tip && (await mirror.git.attempt(["merge-base", tip, row.start_sha])).stdout.trim();
  if (!shared) return `${remote.url} has no ${row.base_branch} that shares history with this work`;
  if (shared === row.start_sha || row.stack.length > 0) return null;
  return `${row.base_branch} was rewritten, and this work would bring back its old commit ${row.start_sha.slice(0, 7)}`;
}

/** False when the remote's branch is not where afk left it. */
async function push(engine: Engine, row: Row, sha: string): Promise<boolean> {
  const { ledger } = engine;
  const secret = await secretIn(engine, row, {
    head: sha,
    known: [row.start_sha, ...(KINDS[row.kind].follows ? [row.lease as string] : [])],
  });
  if (secret) throw new Rejected(`its commits hold the value of ${secret}, so they were not pushed`);
  await ledger.write(({ active }) => (active[row.id] && !row.pushed_sha ? [{ ...row, pushed_sha: sha }] : []));
  const [mirror, remote] = [engine.mirror(row.repo), await (await engine.tracker(row.source)).remote()];
  if (await mirror.push(remote, row.branch, sha, row.lease ?? null)) return true;
  return Boolean(KINDS[row.kind].claims && row.lease) && mirror.push(remote, row.branch, sha, null);
}

async function openPull(engine: Engine, begun: Row, green: Green): Promise<Ending> {
  const tracker = await engine.tracker(begun.source);
  const remote = await tracker.remote();
  const { tips, defaultBranch } = await remoteHeads(remote);
  // The base branch may have been renamed since the run began.
  const today = engine.config.repos.find(({ name }) => name === begun.repo)?.base_branch ?? defaultBranch;
  const row = { ...begun, base_branch: tips.has(begun.base_branch) || !today ? begun.base_branch : today };
  const unfounded = await whyUnfounded(engine, row, remote, tips.get(row.base_branch));
  if (unfounded) return { outcome: "needs_input", reason: `${unfounded}, so it was not pushed` };
  if (!(await push(engine, row, green.sha))) {
    const pull = pullOfRun(await tracker.pullsFrom(row.branch), row.started_at);
    if (pull) return successWith(row, pull, green);
    throw new Rejected(`${row.branch} on the remote holds commits that afk did not push`);
  }
  const redact = await redactorFor(engine, row);
  const outbox = readOutbox(firstRunFiles(engine.home, row).outbox);
  const worded = outbox.findLast(({ type }) => type === "pr");
  const body = pullBody(
    { ...row, ...verifiedBy(row, green), reason: green.reason && redact(green.reason) },
    {
      body: redact(worded?.text ?? ""),
      notes: outbox.filter(({ type }) => type === "note").map(({ text }) => redact(text)),
      gate: redact(readBrief(engine.home, row.id)?.settings.verify_cmd ?? ""),
    },
  );
  const wanted = {
    head: row.branch,
    title: pullTitle(redact(worded?.title.trim() || row.title)),
    body,
    draft: Boolean(green.fields?.draft_why),
  };
  // Its parent may have been merged since the run began. The janitor then restacks it.
  const own = repoState(engine.ledger.read(), row.repo);
  const base = ownerOf(own, row.base) ? liveBase(own, row.base) : row.base_branch;
  const pull = await tracker.openPull({ ...wanted, base }).catch((error) => {
    if (!(error instanceof Rejected) || base === row.base_branch) throw error;
    return tracker.openPull({ ...wanted, base: row.base_branch });
  });
  return successWith(row, pull, green);
}

/** Whoever merged or closed the pull request may think that the fix is in it. */
async function tooLate({ ledger, home }: Engine, row: Row, green: Green, pull: PullRequest): Promise<Ending> {
  const reason = `the pull request was ${pull.state} meanwhile`;
  const comment = `afk did not push its fix, since ${reason}. The work is commit ${green.sha}, saved in afk's mirror.`;
  const update = { issue: row.issue as number, pr: pull.number, comments: [comment] };
  if (readProgress(home, row.id)?.fields.attempts)
    await ledger.write(() => [{ type: "owe", repo: row.repo, key: `${row.id}-late`, update }]);
  return { outcome: "stopped", reason };
}

async function updatePull(engine: Engine, row: Row, green: Green): Promise<Ending> {
  const [tracker, mirror] = [await engine.tracker(row.source), engine.mirror(row.repo)];
  const [pull] = await tracker.watch([row.pr as number], "live");
  if (!pull) throw new Failure(`cannot read ${row.pr_url}, so the fix waits`);
  if (row.pushed_sha) await mirror.obtain(await tracker.remote(), [pull.head]);
  const arrived = row.pushed_sha && (await mirror.tip(pull.head)) && (await mirror.contains(pull.head, green.sha));
  if (!arrived && pull.state !== "open") return tooLate(engine, row, green, pull);
  if (!arrived && !(await push(engine, row, green.sha)))
    return { outcome: "deferred", reason: "someone changed the branch meanwhile" };

  await mirror.setRef(`refs/heads/${row.branch}`, green.sha);
  const work = readBrief(engine.home, row.id)?.work;
  const moves = work?.do === "fix" && work.move && pull.state === "open" && pull.base !== row.base;
  const base =
    moves && (await tracker.retarget(pull.number, row.base).then(() => true, rejectedAs(false))) ? row.base : pull.base;
  return { outcome: "success", reason: green.reason, fields: { ...verifiedBy(row, green), base } };
}

/** Throws while the result is unknown, which leaves the run active for the next reap. */
export async function publish(engine: Engine, row: Row, green: Green): Promise<Ending> {
  try {
    if (KINDS[row.kind].lands) return await (await import("./land.ts")).land(engine, row, green.sha);
    return await (KINDS[row.kind].follows ? updatePull : openPull)(engine, row, green);
  } catch (error) {
    if (!(error instanceof Rejected)) throw error;
    return {
      outcome: "push_refused",
      reason: error.message,
      fields: { verified_sha: verifiedBy(row, green).verified_sha },
    };
  }
}
