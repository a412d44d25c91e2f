/** Work on issues: deferred claims, and then those that are ready. */
import type { HoldCause } from "../../rules/attempt.ts";
import { type Branches, type Choice, whyParked, whyTaken } from "../../rules/select.ts";
import { activeOn, claimOn, claimsOf, isDeferred, isParked } from "../../rules/state.ts";
import { type Ground, obtainStart, oncePerFooting, type Start } from "../footing.ts";
import { branchesOf, choose, isReady, NO_BRANCHES, reread, ticketsOf, whyUnlisted } from "../survey.ts";
import type { Prospect, Round } from "./round.ts";

export async function* continuations(round: Round): AsyncGenerator<Prospect> {
  const { engine, repo, wish } = round;
  for (const claim of claimsOf(engine.ledger.read(), repo.name).filter(isDeferred)) {
    if (!round.isWished(claim.issue) || activeOn(engine.ledger.read(), repo.name, claim.issue)) continue;
    const despite = await round.holdsPassed(claim.row.lines);
    if (!(await round.admits("issue", claim.row.left?.usd ?? repo.max_usd_per_run, despite))) continue;
    yield round.prospect(async (ground) => {
      const issue = await (await engine.tracker(repo)).issue(claim.issue);
      const [ticket] = await ticketsOf(repo, isReady(repo, issue) ? [issue] : []);
      if (!ticket) return round.release(claim).then(() => null);
      if (ticket.untrusted) return round.cannotStart(claim.issue, ticket.untrusted);
      const grounds = { repo, wish, ticket, listed: round.seen.tickets, despite };
      return (await import("../orders/issue.ts")).continuationOrder(engine, grounds, ground, claim);
    });
  }
}

/** A first look that costs no git. Of an issue that was asked for by number, the reason for a no is kept. */
async function candidates(round: Round): Promise<Choice[]> {
  const { engine, repo, wish, seen } = round;
  // A list can lag behind a label that a person has just added.
  for (const number of wish.numbers ?? []) {
    const isListed = seen.tickets.some(({ issue }) => issue.number === number);
    if (isListed || isReady(repo, await reread(engine, repo, seen, number))) continue;
    const claim = claimOn(engine.ledger.read(), repo.name, number);
    round.refusal = round.cannotStart(number, claim && isParked(claim) ? whyParked(claim) : whyUnlisted(repo));
  }
  const wished = choose(engine, repo, seen, NO_BRANCHES).filter(({ ticket }) => round.isWished(ticket.issue.number));
  const refused = wish.numbers && wished.find(({ state }) => state !== "ready");
  if (refused) round.refusal ??= round.cannotStart(refused.ticket.issue.number, refused.reason);
  round.forgetGround();
  return wished.filter(({ state }) => state === "ready");
}

/** Where a chosen issue starts, or why it cannot. */
type Locate = (choice: Choice) => Promise<Start | string>;

/** Git is asked once for each footing, not for each issue, so many that cannot start cost next to nothing. */
function locator({ engine, repo }: Round, ground: Ground): Locate {
  let branches: Promise<Branches> | undefined;
  const startOf = oncePerFooting((footing) => obtainStart(engine.mirror(repo.name), ground, footing));
  return async ({ ticket, footing, reason, relabelled }) => {
    if (!footing) return reason as string;
    branches ??= branchesOf(engine, repo, ground);
    return (!relabelled && whyTaken(repo, await branches, ticket.issue.number)) || startOf(footing);
  };
}

/** A list only nominates: the issue is read by number, and chosen afresh if it has changed. */
async function orderFor(round: Round, listed: Choice, start: Start, despite: HoldCause[]): Promise<Prospect> {
  const { engine, repo, wish, seen } = round;
  const { number } = listed.ticket.issue;
  if (!isReady(repo, await reread(engine, repo, seen, number))) return round.cannotStart(number, whyUnlisted(repo));
  const isThis = ({ ticket }: Choice): boolean => ticket.issue.number === number;
  const hasChanged = !Bun.deepEquals(seen.tickets.at(-1), listed.ticket);
  const choice = hasChanged ? (choose(engine, repo, seen, NO_BRANCHES).find(isThis) as Choice) : listed;
  if (hasChanged) round.forgetGround();
  const from = hasChanged ? await locator(round, await round.ground())(choice) : start;
  if (typeof from === "string") return round.cannotStart(number, from);

  const parked = choice.relabelled && claimOn(engine.ledger.read(), repo.name, number);
  if (parked) await (await import("../release.ts")).release(engine, parked);
  const grounds = { repo, wish, ticket: choice.ticket, listed: seen.tickets, despite };
  return (await import("../orders/issue.ts")).issueOrder(engine, grounds, from);
}

export async function* issues(round: Round): AsyncGenerator<Prospect> {
  if (!round.takesNewWork || !(await round.admits("issue"))) return;
  let locate: Locate | undefined;
  for (const choice of await candidates(round)) {
    if (!(await round.admits("issue"))) return;
    const despite = await round.holdsPassed(choice.ticket.lines);
    if (despite.length === 0 && !(await round.admits("issue", undefined, despite))) continue;
    yield round.prospect(async (ground) => {
      locate ??= locator(round, ground);
      const start = await locate(choice);
      if (typeof start === "string") return round.cannotStart(choice.ticket.issue.number, start);
      return orderFor(round, choice, start, despite);
    });
  }
}
