import type { RepoSettings } from "../../rules/settings.ts";
import { activeOn, type OpenClaim } from "../../rules/state.ts";
import { disarmed, oneLine } from "../../text/safe.ts";
import { type Ground, onBase } from "../footing.ts";
import type { Order } from "../launch.ts";

export function mergeMessage({ pr, row }: OpenClaim): string {
  return disarmed(`Merge pull request #${pr.number} from ${row.branch}\n\n${oneLine(row.title)}\n`);
}

/** A person's run on the base branch that needs no agent, and so does not wait for an agent's slot in its repo. */
export function agentless(repo: RepoSettings, ground: Ground) {
  const { row, branches } = onBase(ground);
  return {
    settings: { ...repo, jobs: Number.MAX_SAFE_INTEGER },
    head: ground.tip,
    branches,
    text: "",
    maxUsd: 0,
    despite: ["base" as const],
    row: { ...row, started_by: "person" as const },
  };
}

/** Gates `merge`, which joins the base branch and this pull request. Its row names the issue, so no fix starts beside it. */
export function mergeOrder(repo: RepoSettings, ground: Ground, { issue, row, pr }: OpenClaim, merge: string): Order {
  const order = agentless({ ...repo, verify_cmd: repo.integration_verify_cmd }, ground);
  return {
    ...order,
    work: { do: "merge" },
    head: merge,
    isWanted: (state) => !activeOn(state, repo.name, issue),
    row: { ...order.row, kind: "merge", issue, title: row.title, pr: pr.number, pr_url: pr.url, merges: pr.head },
  };
}
