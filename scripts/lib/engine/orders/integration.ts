import { integrationTrigger } from "../../rules/followup.ts";
import type { Row } from "../../rules/run.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { footingOf, parentsFirst } from "../../rules/stacks.ts";
import { activeIn, repoState } from "../../rules/state.ts";
import type { Engine } from "../engine.ts";
import { type Ground, obtain, onBase } from "../footing.ts";
import type { Order } from "../launch.ts";

export async function integrationOrder(
  engine: Engine,
  repo: RepoSettings,
  by: Row["started_by"],
  ground: Ground,
): Promise<Order> {
  const state = repoState(engine.ledger.read(), repo.name);
  const open = parentsFirst(state);
  const pulls = open.map(({ issue, pr }) => {
    const { parents } = footingOf(
      state,
      pr.stack.map((parent) => parent.issue),
    );
    return { issue, pr: pr.number, head: pr.head, start: pr.start, parents: parents.map((parent) => parent.issue) };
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
