/** The planner: an agent that reads the base branch and proposes issues. Nothing that it commits is pushed. */
import { join } from "node:path";
import { writeJson } from "../host/files.ts";
import { orderWave, parseProposal } from "../rules/proposals.ts";
import { PLANNER_PROMPT, refusedWaveNote } from "../text/wave.ts";
import { type Attempted, attempt, moneyLeft } from "./agent.ts";
import { OPEN_CRITERIA, type Verdict } from "./contract.ts";
import { openWorkplace } from "./prepare.ts";
import type { Run } from "./run.ts";

/** A verdict, or why this attempt's wave cannot be filed. */
function judge({ ending, said }: Attempted, open: string[]): Verdict | string {
  if (ending.kind === "held") return { outcome: "deferred", reason: ending.obstacle.reason, obstacle: ending.obstacle };
  // Half a plan may lack the very issues that the rest needs.
  if (ending.kind !== "normal") return { outcome: "failed", reason: `the planner did not finish: ${ending.reason}` };
  const blocked = said.findLast(({ type }) => type === "blocked");
  if (blocked) return { outcome: "needs_input", reason: blocked.text || "the planner did not say what it lacks" };
  const all = said.flatMap(({ type, text }) => (type === "proposal" && parseProposal(text)) || []);
  const proposals = orderWave([...new Map(all.map((proposal) => [proposal.key, proposal])).values()], open);
  if (typeof proposals === "string") return proposals;
  return { outcome: "success", reason: `it proposed ${proposals.map(({ key }) => key).join(", ")}`, proposals };
}

export async function planWave(run: Run, open: string[]): Promise<Verdict> {
  await openWorkplace(run);
  writeJson(join(run.files.tools, OPEN_CRITERIA), open);
  for (let note = "", number = 1; ; number++) {
    const judged = judge(await attempt({ ...run, text: run.text + note }, null, PLANNER_PROMPT), open);
    if (typeof judged !== "string") return judged;
    if (number >= run.settings.max_attempts || (moneyLeft(run) ?? 1) <= 0)
      return { outcome: "failed", reason: `its wave was refused: ${judged}` };
    note = refusedWaveNote(judged);
  }
}
