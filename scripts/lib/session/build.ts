/** An issue's run: from a fresh worktree, or on from what an earlier run left. */
import { putBack } from "./aside.ts";
import { check, green, workUntilGreen } from "./attempts.ts";
import type { Red } from "./command.ts";
import { type Committed, commitWork } from "./commit.ts";
import type { Verdict } from "./contract.ts";
import { noteFurniture } from "./furniture.ts";
import { gateBase } from "./gate.ts";
import { openWorkplace, requireInstallers, setUp } from "./prepare.ts";
import type { Run } from "./run.ts";

/** A red base is the repo's trouble. A red stack is this issue's, since only it needs those branches together. */
function blameBase({ row }: Run, red: Red): Verdict {
  if (row.stack.length > 0) {
    return { outcome: "needs_input", reason: `${red.reason} on its blockers' work, before any agent ran` };
  }
  const reason = `${red.reason} on ${row.base_branch} itself, at ${row.start_sha.slice(0, 7)}`;
  return { outcome: "deferred", reason, obstacle: { cause: "base", reason } };
}

/** The setup would drop uncommitted changes, so they are committed first. */
function takeOver(run: Run): Promise<Committed> {
  run.meter.enter("setup");
  putBack(run);
  return commitWork(run, [run.row.start_sha]);
}

export async function build(run: Run, withBase: boolean): Promise<Verdict> {
  const isNew = await openWorkplace(run);
  const earlier = run.row.resumed ? await takeOver(run) : null;
  if (!earlier) requireInstallers(run);
  const broken = await setUp(run);
  // A setup that the earlier agent broke is for the next one to mend.
  if (broken && !earlier?.worked) return { outcome: "failed", reason: broken.reason };
  await noteFurniture(run, isNew);
  const red = !earlier && withBase && (await gateBase(run));
  return red ? blameBase(run, red) : workUntilGreen(run, [run.row.start_sha], broken);
}

/** `afk publish`: the worktree as it is, with no agent. */
export async function regate(run: Run): Promise<Verdict> {
  await openWorkplace(run);
  const committed = await takeOver(run);
  if (!committed.worked) return { outcome: "stopped", reason: "the worktree holds no work" };
  const red = (await setUp(run)) ?? (await check(run, committed));
  return red ? { outcome: "failed", reason: red.reason } : green(committed);
}
