/** Runs each criterion's own command on the base branch. Nothing else makes a criterion met. */
import type { Criterion } from "../rules/proposals.ts";
import { inTurn, runCommand } from "./command.ts";
import { criterionLog, type Verdict } from "./contract.ts";
import { openWorkplace, setUp } from "./prepare.ts";
import type { Run } from "./run.ts";

export async function checkCriteria(run: Run, wanted: Criterion[]): Promise<Verdict> {
  await openWorkplace(run);
  const broken = await setUp(run);
  if (broken) return { outcome: "failed", reason: broken.reason };
  const criteria = [];
  for (const { id, command } of wanted) {
    const red = await inTurn(run, () => runCommand(run, "gate", criterionLog(id), command));
    criteria.push({ id, met: !red });
    // What one command leaves behind must not decide the next.
    if ((await run.tree.status()).dirty) await run.tree.clean();
  }
  const reason = `${criteria.filter(({ met }) => met).length} of ${criteria.length} criteria are met`;
  return { outcome: "success", reason, fields: { criteria } };
}
