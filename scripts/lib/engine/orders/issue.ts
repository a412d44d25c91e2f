/** Orders for an issue's first run, and for the runs that go on from a deferred one. */

import { readJson } from "../../host/files.ts";
import { renderBranch } from "../../rules/branch.ts";
import { effectiveSettings, gateOf, mayMendBase } from "../../rules/effective.ts";
import type { Ticket } from "../../rules/issue.ts";
import type { Row } from "../../rules/run.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { footingOf } from "../../rules/stacks.ts";
import { type Claim, claimOn, claimsOf, isDeferred, type OpenClaim, repoState } from "../../rules/state.ts";
import { outsiderOf } from "../../rules/trust.ts";
import { runFiles, type Snapshot } from "../../session/contract.ts";
import { type Inherited, issueBrief } from "../../text/brief.ts";
import { attempt, type Engine } from "../engine.ts";
import { type Ground, obtainStart, type Start } from "../footing.ts";
import type { Order } from "../launch.ts";
import type { Wish } from "../schedule.ts";
import { ticketsOf } from "../survey.ts";

/** Enough for an agent to look around, and a launch costs the same however long the queue is. */
const NEIGHBOURS = 50;

/** The issues as this claim's agent was shown them, its own first. */
export function snapshotOfClaim({ home }: Engine, { row, issue }: Claim): Snapshot {
  return readJson<Snapshot>(runFiles(home, row.id).snapshot) ?? [{ number: issue, title: row.title, text: "" }];
}

async function snapshotFor(engine: Engine, repo: RepoSettings, ticket: Ticket, listed: Ticket[]): Promise<Snapshot> {
  const tracker = await engine.tracker(repo);
  const specs = await Promise.all(
    ticket.parents.slice(0, 3).map((number) => attempt(engine, repo.name, () => tracker.issue(number))),
  );
  // No label has approved a spec, so only one that writers alone wrote is shown.
  const shown = await ticketsOf(
    repo,
    specs.flatMap((spec) => (spec && !outsiderOf(spec) ? spec : [])),
  );
  const neighbours = listed.filter(({ untrusted }) => !untrusted).slice(0, NEIGHBOURS);
  const blockers = claimsOf(engine.ledger.read(), repo.name).filter(({ issue }) => ticket.blockers.includes(issue));
  const all = [
    ...[ticket, ...shown, ...neighbours].map(({ issue, text }) => ({ number: issue.number, title: issue.title, text })),
    ...blockers.flatMap((claim) => snapshotOfClaim(engine, claim).slice(0, 1)),
  ];
  return all.filter(({ number }, at) => all.findIndex((other) => other.number === number) === at);
}

/** Everything under a stack that has not landed, however deep. */
async function inheritedBy(engine: Engine, repo: string, stack: Row["stack"]): Promise<Inherited[]> {
  const state = repoState(engine.ledger.read(), repo);
  const below = (parents: Row["stack"]): OpenClaim[] =>
    footingOf(
      state,
      parents.map(({ issue }) => issue),
    ).parents;
  const claims = new Set(below(stack));
  const inherited: Inherited[] = [];
  for (const { issue, row, pr } of claims) {
    for (const claim of below(pr.stack)) claims.add(claim);
    const paths = await engine
      .mirror(repo)
      .changedPaths(pr.start, pr.head)
      .catch(() => []);
    inherited.unshift({ issue, title: row.title, paths });
  }
  return inherited;
}

type Grounds = Pick<Order, "despite"> & { repo: RepoSettings; wish: Wish; ticket: Ticket; listed: Ticket[] };

export async function issueOrder(
  engine: Engine,
  { repo, wish, ticket, listed, despite }: Grounds,
  start: Start,
  continued = false,
): Promise<Order> {
  const { issue, lines, blockers, parents } = ticket;
  const settings = effectiveSettings(repo, lines, wish.flags);
  const [inherited, snapshot] = await Promise.all([
    inheritedBy(engine, repo.name, start.row.stack),
    snapshotFor(engine, repo, ticket, listed),
  ]);
  return {
    settings,
    work: { do: "build", gateBase: settings.verify_base && !mayMendBase(wish.numbers, lines) },
    head: start.row.start_sha,
    branches: start.branches,
    text: issueBrief(ticket, settings, inherited, continued),
    snapshot,
    maxUsd: settings.max_usd_per_run,
    despite,
    isWanted: (state) => !claimOn(state, repo.name, issue.number),
    row: {
      ...start.row,
      kind: "issue",
      issue: issue.number,
      title: issue.title,
      started_by: wish.by,
      branch: renderBranch(repo.branch_pattern, issue.number),
      gate: gateOf(settings, lines),
      blockers,
      specs: parents,
      lines,
      flags: wish.flags,
      label_id: issue.labelled?.id,
    },
  };
}

/** Where a claim's run stood, for a later run in the same worktree. */
export function startOf({ base, base_branch, start_sha, stack }: Row, ground: Ground): Start {
  return { row: { base, base_branch, start_sha, stack }, branches: { [base]: start_sha, [ground.base]: ground.tip } };
}

/** A string says why it must wait. Where no agent has worked yet it starts afresh, since the base may have been mended. */
export async function continuationOrder(
  engine: Engine,
  grounds: Grounds,
  ground: Ground,
  claim: Claim,
): Promise<Order | string> {
  const { row: before } = claim;
  const mirror = engine.mirror(before.repo);
  const begun = claim.deferrals > 0 || Boolean(before.resumed);
  const footing = footingOf(
    repoState(engine.ledger.read(), before.repo),
    grounds.ticket.blockers.filter((ref) => typeof ref === "number"),
  );
  const fresh = await obtainStart(mirror, ground, begun ? { parents: [], landed: true, stuck: null } : footing);
  const start = begun ? startOf(before, ground) : (footing.stuck ?? fresh);
  if (typeof start === "string") return start;

  const wish = { ...grounds.wish, flags: { ...before.flags, ...grounds.wish.flags } };
  const order = await issueOrder(engine, { ...grounds, wish }, start, begun);
  const head = begun ? ((await mirror.tip(`refs/heads/${before.branch}`)) ?? before.start_sha) : order.head;
  const { ms = order.settings.budget, usd = order.maxUsd } = begun ? (before.left ?? {}) : {};
  return {
    ...order,
    head,
    settings: { ...order.settings, budget: ms },
    maxUsd: usd,
    isWanted(state) {
      const now = claimOn(state, before.repo, claim.issue);
      return now?.row.id === before.id && isDeferred(now);
    },
    row: {
      ...order.row,
      branch: before.branch,
      continues: before.id,
      ...(begun && { worktree: before.worktree, resumed: true }),
    },
  };
}
