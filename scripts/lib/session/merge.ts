/** Gates a merge that the engine has made. The reaper pushes it. */
import type { Verdict } from "./contract.ts";
import { gateCommit } from "./gate.ts";
import { openWorkplace, setUp } from "./prepare.ts";
import type { Run } from "./run.ts";

export async function gateMerge(run: Run): Promise<Verdict> {
  const { head, row } = run;
  await openWorkplace(run);
  const red = (await setUp(run)) ?? (await gateCommit(run, { head, ignored: [] }));
  if (red) return { outcome: "failed", reason: `${red.reason} on its merge with ${row.base}` };
  return { outcome: "green", sha: head, reason: null };
}
