/** Reads what selection needs. `afk plan` and every launch go through here. */
import { fixesDue } from "../rules/followup.ts";
import type { Issue, Ref, Ticket } from "../rules/issue.ts";
import { type Branches, type Choice, select, type World } from "../rules/select.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { activeIn } from "../rules/state.ts";
import type { Freshness } from "../tracker/tracker.ts";
import { attempt, type Engine } from "./engine.ts";
import type { Ground } from "./footing.ts";

export type Survey = Pick<World, "tickets" | "states">;

/** For a first look that costs no git: whoever passes it is then checked against the real branches. */
export const NO_BRANCHES: Branches = { local: new Set(), remote: new Set() };

export async function ticketsOf(repo: RepoSettings, issues: Issue[]): Promise<Ticket[]> {
  if (issues.length === 0) return [];
  const { readTicket } = await import("../text/ticket/index.ts");
  return issues.map((issue) => readTicket(issue, repo.github));
}

export function isReady(repo: RepoSettings, issue: Issue | null): issue is Issue & { open: true } {
  return Boolean(issue?.open && issue.labels.some((label) => label.toLowerCase() === repo.labels.ready.toLowerCase()));
}

export function whyUnlisted({ labels }: RepoSettings): string {
  return `it is not an open issue with the label ${labels.ready}`;
}

/** The states of these blockers, but for those that are `listed`. One that cannot be read is left out. */
async function blockerStates(
  engine: Engine,
  repo: RepoSettings,
  blockers: Ref[],
  listed: Ticket[],
  freshness: Freshness,
): Promise<World["states"]> {
  const known = new Set<Ref>(listed.map(({ issue }) => issue.number));
  const refs = [...new Set(blockers)].filter((ref) => typeof ref === "number" && !known.has(ref));
  if (refs.length === 0) return new Map();
  return (
    (await attempt(engine, repo.name, async () => (await engine.tracker(repo)).states(refs, freshness))) ?? new Map()
  );
}

export async function survey(engine: Engine, repo: RepoSettings, freshness: Freshness): Promise<Survey> {
  const tickets = await ticketsOf(repo, await (await engine.tracker(repo)).readyIssues(freshness));
  return {
    tickets,
    states: await blockerStates(
      engine,
      repo,
      tickets.flatMap(({ blockers }) => blockers),
      tickets,
      freshness,
    ),
  };
}

/** Reads one issue by number, and puts the result in the list's place. */
export async function reread(engine: Engine, repo: RepoSettings, seen: Survey, number: number): Promise<Issue | null> {
  const issue = await (await engine.tracker(repo)).issue(number);
  const fresh = await ticketsOf(repo, isReady(repo, issue) ? [issue] : []);
  seen.tickets = [...seen.tickets.filter((ticket) => ticket.issue.number !== number), ...fresh];
  const unknown = fresh.flatMap(({ blockers }) => blockers.filter((ref) => !seen.states.has(ref)));
  for (const [ref, state] of await blockerStates(engine, repo, unknown, seen.tickets, "live"))
    seen.states.set(ref, state);
  return issue;
}

export async function branchesOf(engine: Engine, repo: RepoSettings, ground: Ground): Promise<Branches> {
  return { local: new Set(await engine.mirror(repo.name).branches()), remote: new Set(ground.tips.keys()) };
}

export function choose(engine: Engine, settings: RepoSettings, seen: Survey, branches: World["branches"]): Choice[] {
  const state = engine.ledger.read();
  const changing = [...fixesDue(state, settings).map(({ claim }) => claim), ...activeIn(state, settings.name)];
  return select({
    ...seen,
    settings,
    state,
    branches,
    unsettled: new Set(changing.flatMap(({ issue }) => issue ?? [])),
  });
}
