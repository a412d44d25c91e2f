/** The issues that a planner proposes. labctl, the session and the engine all judge them by these rules. */

export type Criterion = { id: string; text: string; command: string; milestone: string; line: number };

/** `criteria` must pass once it is done. `after` holds the keys of its blockers. */
export type Proposal = { key: string; title: string; body: string; criteria: string[]; after: string[] };

export const WAVE_ISSUES = 8;
const TITLE_CHARACTERS = 200;
const BODY_CHARACTERS = 10_000;

function isList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((each) => typeof each === "string");
}

/** An agent can write anything to its outbox. Null for what has not the shape of a proposal. */
export function parseProposal(json: string): Proposal | null {
  try {
    const { key, title, body, criteria, after } = JSON.parse(json);
    if (![[key, title, body], criteria, after].every(isList)) return null;
    return { key, title, body, criteria: [...new Set<string>(criteria)], after: [...new Set<string>(after)] };
  } catch {
    return null;
  }
}

/** What is wrong with one proposal by itself, or null. `open` holds the criteria that are not met. */
export function flawOf({ key, title, body, criteria }: Proposal, open: string[]): string | null {
  if (!/^[\w-]{1,40}$/.test(key)) return "a key must be 1 to 40 letters, digits or dashes";
  if (!/[\p{L}\p{N}]/u.test(title) || title.length > TITLE_CHARACTERS)
    return `${key} needs a title of 1 to ${TITLE_CHARACTERS} characters`;
  if (!body.trim() || body.length > BODY_CHARACTERS) return `${key} needs a body of 1 to ${BODY_CHARACTERS} characters`;
  const unknown = criteria.find((id) => !open.includes(id));
  return unknown === undefined
    ? null
    : `${key} names "${unknown.slice(0, 40)}", which is not an open criterion (those are ${open.join(", ")})`;
}

/** The wave with blockers first, or why it cannot be filed. It is taken whole or not at all. */
export function orderWave(proposals: Proposal[], open: string[]): Proposal[] | string {
  if (proposals.length === 0) return "no issue was proposed";
  if (proposals.length > WAVE_ISSUES)
    return `${proposals.length} issues were proposed, and the limit is ${WAVE_ISSUES}`;
  const flaw = proposals.map((proposal) => flawOf(proposal, open)).find(Boolean);
  if (flaw) return flaw;
  for (const proposal of proposals) {
    const { key, criteria, after } = proposal;
    const others = proposals.filter((other) => other !== proposal);
    const stranger = after.find((blocker) => !proposals.some((other) => other.key === blocker));
    if (stranger !== undefined) return `${key} comes after "${stranger.slice(0, 40)}", which is not in this wave`;
    const shared = criteria.find((id) => others.some((other) => other.criteria.includes(id)));
    if (shared) return `criterion ${shared} is in two issues; name it only in the one that completes it`;
    if (criteria.length === 0 && !others.some((other) => other.after.includes(key)))
      return `${key} completes no criterion, and no issue comes after it`;
  }
  const ordered: Proposal[] = [];
  for (let rest = proposals; rest.length > 0; rest = rest.filter((each) => !ordered.includes(each))) {
    const next = rest.find(({ after }) => after.every((blocker) => ordered.some(({ key }) => key === blocker)));
    if (!next) return `the blockers of ${rest.map(({ key }) => key).join(", ")} form a cycle`;
    ordered.push(next);
  }
  return ordered;
}
