import { renderBranch } from "./branch.ts";
import type { Ref, RefState, Ticket } from "./issue.ts";
import type { Row } from "./run.ts";
import type { RepoSettings } from "./settings.ts";
import { type Footing, footingOf, whyUnfit } from "./stacks.ts";
import { type Claim, isDeferred, isOwed, isParked, type RepoState, repoState, type State } from "./state.ts";
import { SECOND } from "./time.ts";

export type Branches = { local: Set<string>; remote: Set<string> };

/** What selection looks at. `branches` is null when the remote could not be read. */
export type World = {
  settings: RepoSettings;
  state: State;
  tickets: Ticket[];
  /** Of blockers that are not among the tickets. One that could not be read is missing. */
  states: Map<Ref, RefState>;
  branches: Branches | null;
  /** Issues whose pull requests are about to change, so that nothing should stack on them yet. */
  unsettled: Set<number>;
};

export type Choice = {
  ticket: Ticket;
  state: "ready" | "waiting" | "skipped";
  reason: string | null;
  /** Of a ready issue: what it starts from. */
  footing: Footing | null;
  /** Of a waiting issue: its blockers that are yet to run or to finish. */
  after: number[];
  /** It waits for nothing but `after`, or is already running, so it needs no person. */
  underway: boolean;
  /** A parked claim whose ready label was added again: it is released first. */
  relabelled: boolean;
};

export const UNDECIDED: Omit<Choice, "ticket"> = {
  state: "waiting",
  reason: null,
  footing: null,
  after: [],
  underway: false,
  relabelled: false,
};

function isRelabelled(claim: Claim, { issue, untrusted }: Ticket): boolean {
  if (!isParked(claim) || untrusted || !issue.labelled || issue.labelled.id === claim.row.label_id) return false;
  // Trackers round their times down to the second.
  return Date.parse(issue.labelled.at) + SECOND > Date.parse(claim.row.ended_at);
}

const UNDELIVERED: Partial<Record<RefState, string>> = {
  dropped: "was closed as not planned, so its work was never delivered",
  unmerged: "is a pull request that was closed unmerged",
  missing: "does not exist",
};

type Lookups = {
  world: World;
  repo: RepoState;
  listed: Map<number, Ticket>;
  running: Set<number | null>;
  specs: Set<number>;
};

/** A blocker is delivered, or has a claim to look at, or is still to come; otherwise this says why it stands in the way. */
function readBlocker(
  { world, repo, listed, running }: Lookups,
  ref: Ref,
): "delivered" | "claimed" | "coming" | { why: string } {
  if (typeof ref === "string")
    return { why: `its blocker ${ref} is in another repo. Next: remove it once it is delivered` };
  const state = listed.has(ref) ? "open" : world.states.get(ref);
  const claim = repo.claims[ref];
  if (claim?.pr?.landed || state === "completed" || state === "merged") return "delivered";
  if (state === undefined) return { why: `the state of its blocker #${ref} could not be read` };
  if (UNDELIVERED[state])
    return { why: `its blocker #${ref} ${UNDELIVERED[state]}. Next: remove it from the blockers` };
  if (running.has(ref) || world.unsettled.has(ref) || (claim && isDeferred(claim))) return "coming";
  const ticket = listed.get(ref);
  if (claim && !claim.releasing && !(ticket && isRelabelled(claim, ticket))) return "claimed";
  return ticket ? "coming" : { why: `its blocker #${ref} is open and not labelled ${world.settings.labels.ready}` };
}

function weighBlockers(lookups: Lookups, ticket: Ticket): Partial<Choice> {
  const { settings } = lookups.world;
  const readings = ticket.blockers.map((ref) => ({ ref, reading: readBlocker(lookups, ref) }));
  const those = (kind: string): number[] =>
    readings.filter(({ reading }) => reading === kind).map(({ ref }) => ref as number);
  const after = those("coming");
  for (const { reading } of readings) if (typeof reading === "object") return { reason: reading.why, after };

  const footing = footingOf(lookups.repo, those("claimed"));
  footing.landed ||= those("delivered").length > 0;
  const unfit = footing.stuck ?? footing.parents.map(whyUnfit).find(Boolean);
  if (unfit) return { reason: `it is blocked: ${unfit}`, after };
  const unmerged = [...after, ...footing.parents.map(({ issue }) => issue)];
  if (!settings.stack && unmerged.length)
    return { reason: `it waits for ${numbers(unmerged)} to merge (stack: false)`, after };
  if (after.length) return { reason: `it waits for ${numbers(after)}`, after, underway: true };
  return { state: "ready", footing, underway: true };
}

export function numbers(issues: number[]): string {
  return issues.map((issue) => `#${issue}`).join(", ");
}

export function whyParked({ issue, row, pr }: Claim): string {
  return `it is parked (${pr ? "pull request closed" : row.outcome}). Next: afk requeue ${row.repo} ${issue}`;
}

function isUnder(path: string, folder: string): boolean {
  return path[folder.length] === "/" && path.startsWith(folder);
}

/** A branch is a claim, whoever made it. */
export function whyTaken({ name, branch_pattern }: RepoSettings, branches: Branches, issue: number): string | null {
  const branch = renderBranch(branch_pattern, issue);
  if (branches.local.has(branch)) return `it is claimed: ${branch} exists. Next: afk requeue ${name} ${issue}`;
  const next = "Next: delete or rename that branch";
  if (branches.remote.has(branch)) return `it is claimed: ${branch} exists on the remote. ${next}`;
  // Branches are paths, and none can be a folder of another.
  const inTheWay = branches.remote.values().find((other) => isUnder(branch, other) || isUnder(other, branch));
  return inTheWay
    ? `git cannot push ${branch} beside the remote's ${inTheWay}. ${next}, or change branch_pattern`
    : null;
}

function choose(lookups: Lookups, ticket: Ticket): Partial<Choice> {
  const { world, repo, running, specs } = lookups;
  const { name } = world.settings;
  const { number, hasSubIssues, problem } = ticket.issue;
  const skip = (reason: string, underway = false): Partial<Choice> => ({ state: "skipped", reason, underway });
  const claim = repo.claims[number];

  if (running.has(number)) return skip("it is running", true);
  if (claim && isDeferred(claim)) return skip(`it is deferred, and continues first: ${claim.row.reason}`, true);
  if (claim?.releasing) return { reason: "its last claim is being released", underway: true };
  if (isOwed(world.state, name, number)) return skip("its last run has ended, and the tracker is yet to be told");
  if (claim && isRelabelled(claim, ticket)) return { ...weighBlockers(lookups, ticket), relabelled: true };
  if (claim && isParked(claim)) return skip(whyParked(claim));
  if (claim) return skip(`its pull request is ${claim.pr?.state}: ${claim.pr?.url}`, claim.pr?.state === "open");

  if (problem) return { reason: problem };
  if (hasSubIssues || specs.has(number)) return skip("it is a parent spec, not a piece of work");
  if (ticket.untrusted) return { reason: ticket.untrusted };
  const taken = world.branches && whyTaken(world.settings, world.branches, number);
  if (taken) return skip(taken);
  if (ticket.unreadable) return { reason: ticket.unreadable };
  const choice = weighBlockers(lookups, ticket);
  return choice.state === "ready" && !world.branches ? { reason: "the remote's branches could not be read" } : choice;
}

/** Decides about each nominated issue, lowest number first. `afk plan` and the launch tick both end up here. */
export function select(world: World): Choice[] {
  const { state, settings, tickets } = world;
  const repo = repoState(state, settings.name);
  // An entry that is renamed during a run must not start the same issue again.
  const isHere = ({ repo, source }: Row): boolean =>
    repo === settings.name || (settings.github !== null && source.github === settings.github);
  const lookups: Lookups = {
    world,
    repo,
    listed: new Map(tickets.map((ticket) => [ticket.issue.number, ticket])),
    running: new Set(Object.values(state.active).flatMap((row) => (isHere(row) ? [row.issue] : []))),
    // A stranger's issue must not be able to turn someone else's into a spec.
    specs: new Set([...repo.specs, ...tickets.flatMap((ticket) => (ticket.untrusted ? [] : ticket.parents))]),
  };
  return tickets
    .toSorted((a, b) => a.issue.number - b.issue.number)
    .map((ticket) => ({ ticket, ...UNDECIDED, ...choose(lookups, ticket) }));
}
