import { integrationTrigger } from "../../rules/followup.ts";
import type { Row } from "../../rules/run.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { footingUnder, parentsFirst } from "../../rules/stacks.ts";
import { activeIn, repoState } from "../../rules/state.ts";
import type { Engine } from "../engine.ts";
import { type Ground, obtain, onBase, whyStale } from "../footing.ts";
import type { Order } from "../launch.ts";

/** A string says why it must wait. */
export async function integrationOrder(
  engine: Engine,
  repo: RepoSettings,
  by: Row["started_by"],
  ground: Ground,
): Promise<Order | string> {
  const state = repoState(engine.ledger.read(), repo.name);
  const open = parentsFirst(state);
  const stale = whyStale(ground, open);
  if (stale) return stale;
  const pulls = open.map((claim) => {
    const { number, head, start } = claim.pr;
    return {
      issue: claim.issue,
      pr: number,
      head,
      start,
      parents: footingUnder(state, claim).parents.map(({ issue }) => issue),
    };
  });
  const triggers = [integrationTrigger(open) ?? "asked"];
  await obtain(
    engine.mirror(repo.name),
    ground,
    pulls.map(({ head }) => head),
  );
  const { row, branches } = onBase(ground);
  return {
    settings: { ...repo, verify_cmd: repo.integration_verify_cmd },
    work: { do: "integrate", pulls },
    head: ground.tip,
    branches,
    text: "",
    maxUsd: 0,
    despite: ["base"],
    isWanted: (now) => !activeIn(now, repo.name).some((other) => other.triggers?.[0] === triggers[0]),
    row: {
      ...row,
      kind: "integration",
      issue: null,
      title: `${pulls.length} open pull requests together`,
      started_by: by,
      triggers,
    },
  };
}
