/** Lands pull requests one at a time, each gated together with all that landed before it. */
import type { Engine } from "../engine/engine.ts";
import { runToEnd } from "../engine/follow.ts";
import { obtain, readGround } from "../engine/footing.ts";
import { mergeMessage, mergeOrder } from "../engine/orders/merge.ts";
import { refreshPulls, watchPulls } from "../engine/watch.ts";
import { type Reservation, reservationAbout } from "../rules/landing.ts";
import { type EndedRow, KINDS, nameOf } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { parentsFirst } from "../rules/stacks.ts";
import { activeOn, claimOn, claimsOf, type OpenClaim, repoState } from "../rules/state.ts";
import { backoff, outwait, PATIENCE, type Watcher } from "./waiting.ts";

/** `failed`: it was fit to land, and its merge was not. */
export type Left = Reservation & { issue: number; pr: number; pr_url: string; failed?: boolean; conflicts?: string[] };

export type Landing = { landed: EndedRow[]; left: Left[] };

/** `failures` remembers each merge that went wrong, so that the same one is not gated twice. */
export type Lander = Watcher & {
  engine: Engine;
  repo: RepoSettings;
  failures: Map<string, string>;
  beforeEach?(): void;
};

type Result = EndedRow | Pick<Left, "why" | "passing" | "failed" | "conflicts">;

/** Each try loses only to a push, to the base branch or to the pull request. */
const TRIES = 3;

async function tryToLand(lander: Lander, claim: OpenClaim): Promise<Result> {
  const { engine, repo, failures, signal } = lander;
  const { issue, pr } = claim;
  const [mirror, ground] = [engine.mirror(repo.name), await readGround(engine, repo)];
  await obtain(mirror, ground, [pr.head]);
  if (await mirror.contains(ground.tip, pr.head))
    return { why: `${ground.base} holds it, and the tracker is yet to show that. Next: afk merge ${repo.name}, later` };
  const { sha, conflicts } = await mirror.merge(ground.tip, pr.head, mergeMessage(claim));
  const ask = (what: string): string => `Next: comment "/afk ${what}" on the pull request`;
  if (conflicts)
    return {
      why: `it conflicts with ${ground.base} in ${conflicts.join(", ")}. ${ask("resolve the conflict")}`,
      failed: true,
      conflicts,
    };

  const pair = `${ground.tip} ${pr.head}`;
  if (!failures.has(pair)) {
    const row = await runToEnd(engine, async () => mergeOrder(repo, ground, claim, sha), signal);
    lander.onRow(row);
    signal.throwIfAborted();
    if (row.outcome === "success" || row.outcome === "deferred") return row;
    const isRed = row.outcome === "failed";
    const next = isRed
      ? ask(`merge origin/${ground.base} and make the gate pass`)
      : `Next: afk logs ${repo.name} ${issue}`;
    failures.set(pair, `${row.reason}${isRed ? ` (log: ${row.log})` : ""}. ${next}`);
  }
  return { why: failures.get(pair) as string, failed: true };
}

/** Judges the pull request as it is this moment, and again whenever something moved during its gate. */
async function landOne(lander: Lander, issue: number): Promise<Result | null> {
  const { engine, repo } = lander;
  const claimNow = () => claimOn(engine.ledger.read(), repo.name, issue);
  for (let tries = 1; ; tries++) {
    lander.signal.throwIfAborted();
    lander.beforeEach?.();
    const [seen] = await refreshPulls(engine, repo, [claimNow() ?? []].flat(), "live");
    const state = engine.ledger.read();
    const claim = parentsFirst(repoState(state, repo.name)).find((open) => open.issue === issue);
    const running = activeOn(state, repo.name, issue);
    const later = `Next: afk merge ${repo.name}, later`;
    if (!claim) return null;
    if (!seen) return { why: `it cannot be read. ${later}`, failed: true };
    if (running) return { why: `${nameOf(running)} is running. ${later}`, passing: !KINDS[running.kind].attended };
    if (seen.head !== claim.pr.head)
      return { why: `the tracker is yet to show its last push. ${later}`, passing: true };
    const reservation = reservationAbout(repoState(state, repo.name), claim, repo.base_branch as string);
    const result = reservation ?? (await tryToLand(lander, claim));
    if ("why" in result || result.outcome === "success") return result;
    if (tries === TRIES) return { why: `${result.reason}, ${TRIES} times. ${later}`, failed: true };
  }
}

/** GitHub takes a moment to see that a push has merged a pull request. The janitor's own step then retargets the children and closes the issue. */
async function followUp(lander: Lander, issue: number): Promise<void> {
  const { engine, repo } = lander;
  const unseen = () =>
    claimsOf(engine.ledger.read(), repo.name).filter((claim) => claim.issue === issue && !claim.pr?.landed);
  for (let looks = 0, wait = backoff(lander); looks <= PATIENCE && unseen().length > 0; looks++) {
    if (looks > 0) await wait();
    await refreshPulls(engine, repo, unseen(), "live");
  }
  await watchPulls(engine, [repo]);
}

export async function landAll(lander: Lander): Promise<Landing> {
  const { engine, repo } = lander;
  await outwait(engine, repo, lander, ({ kind }) => KINDS[kind].lands);
  // A killed merge may have pushed, and done no more.
  await watchPulls(engine, [repo]);
  const landing: Landing = { landed: [], left: [] };
  for (const { issue, pr } of parentsFirst(repoState(engine.ledger.read(), repo.name))) {
    const result = await landOne(lander, issue);
    if (result && "why" in result) landing.left.push({ issue, pr: pr.number, pr_url: pr.url, ...result });
    else if (result) landing.landed.push(result);
    if (!result || !("why" in result)) await followUp(lander, issue);
  }
  return landing;
}

export function describeLeft({ issue, why }: Left): string {
  return `#${issue} is left open: ${why}`;
}
