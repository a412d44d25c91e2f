/** Orders that only a person gives: `afk open` and `afk publish`. */
import { effectiveSettings, gateOf } from "../../rules/effective.ts";
import { Refusal } from "../../rules/errors.ts";
import type { Flags } from "../../rules/run.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { type Claim, claimOn, isParked, type State } from "../../rules/state.ts";
import { readBrief } from "../../session/contract.ts";
import type { Engine } from "../engine.ts";
import { obtain, onBase, readGround } from "../footing.ts";
import type { Order } from "../launch.ts";
import { snapshotOfClaim } from "./issue.ts";

function parkedClaim(state: State, repo: string, issue: number): Claim {
  const claim = claimOn(state, repo, issue);
  if (claim && isParked(claim)) return claim;
  throw new Refusal(`${repo} #${issue} is not parked, so it has no worktree that waits for you. Next: afk status`);
}

/** A run in a parked claim's worktree. It needs neither the tracker nor the remote. */
async function inWorktreeOf(
  engine: Engine,
  repo: RepoSettings,
  claim: Claim,
  flags?: Flags,
): Promise<Omit<Order, "work" | "maxUsd">> {
  const { issue, title, branch, worktree, base, base_branch, start_sha, stack, lines, id } = claim.row;
  const settings = effectiveSettings(repo, lines, flags);
  return {
    settings,
    head: (await engine.mirror(repo.name).tip(`refs/heads/${branch}`)) ?? start_sha,
    branches: readBrief(engine.home, id)?.branches ?? {},
    text: "",
    snapshot: snapshotOfClaim(engine, claim),
    isWanted: (state) => parkedClaim(state, repo.name, claim.issue).row.id === id,
    row: {
      kind: "manual",
      started_by: "person",
      issue,
      title,
      branch,
      worktree,
      base,
      base_branch,
      start_sha,
      stack,
      lines,
      gate: gateOf(settings, lines),
      resumed: true,
    },
  };
}

export async function manualOrder(
  engine: Engine,
  repo: RepoSettings,
  issue: number | undefined,
  flags: Flags,
): Promise<Order> {
  if (issue !== undefined) {
    const claim = parkedClaim(engine.ledger.read(), repo.name, issue);
    return {
      ...(await inWorktreeOf(engine, repo, claim, flags)),
      work: { do: "attend", resume: claim.row.resume ?? null },
      maxUsd: null,
    };
  }
  const ground = await readGround(engine, repo);
  await obtain(engine.mirror(repo.name), ground);
  const { row, branches } = onBase(ground);
  return {
    settings: effectiveSettings(repo, {}, flags),
    work: { do: "attend", resume: null },
    head: ground.tip,
    branches,
    text: "",
    maxUsd: null,
    row: { ...row, kind: "manual", started_by: "person", issue: null, title: "Work by hand", gate: "none" },
  };
}

export async function publishOrder(engine: Engine, repo: RepoSettings, issue: number): Promise<Order> {
  const claim = parkedClaim(engine.ledger.read(), repo.name, issue);
  const { id, label_id, blockers, resume, pushed_sha, lease } = claim.row;
  const order = await inWorktreeOf(engine, repo, claim);
  const pushed = claim.pr?.pushed ?? pushed_sha ?? lease;
  const row = { ...order.row, kind: "issue" as const, continues: id, label_id, blockers, resume, lease: pushed };
  return { ...order, row, work: { do: "regate" }, maxUsd: 0, despite: ["base"] };
}
