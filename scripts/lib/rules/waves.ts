import { type Choice, numbers } from "./select.ts";

/** A cycle is named by this many of its issues at most. */
const CYCLE_SHOWN = 12;

/** `wave` is null for an issue that will not run without a person. `reason` then says what stops it. */
export type Forecast = { wave: number | null; reason: string | null };

/** Walks from an issue that never came free, along blockers that never did, until the walk meets itself. */
function nameCycles(unplaced: Map<number, Choice>, forecasts: Map<number, Forecast>): void {
  for (const first of unplaced.keys()) {
    const path = new Set<number>();
    let at = first;
    while (!path.has(at) && !forecasts.has(at)) {
      path.add(at);
      at = unplaced.get(at)?.after.find((blocker) => unplaced.has(blocker)) as number;
    }
    const walked = [...path];
    const cycle = path.has(at) ? walked.slice(walked.indexOf(at)) : [];
    const shown = cycle.slice(0, CYCLE_SHOWN).map((issue) => `#${issue}`);
    const loop = [...shown, ...(cycle.length > CYCLE_SHOWN ? ["…"] : []), `#${at}`].join(" → ");
    const reason = forecasts.get(at)?.reason ?? `its blockers form a cycle: ${loop}. Next: remove one of those links`;
    for (const issue of walked) forecasts.set(issue, { wave: null, reason });
  }
}

/** When each issue would start if every run went green: wave 1 now, wave 2 once those are done, and so on. */
export function forecast(choices: Choice[]): Map<number, Forecast> {
  const unplaced = new Map(choices.map((choice) => [choice.ticket.issue.number, choice]));
  const dependants = new Map<number, number[]>([...unplaced.keys()].map((issue) => [issue, []]));
  const pending = new Map<number, number>();
  for (const [issue, { after }] of unplaced) {
    const listed = after.filter((blocker) => unplaced.has(blocker));
    for (const blocker of listed) dependants.get(blocker)?.push(issue);
    pending.set(issue, listed.length);
  }

  const forecasts = new Map<number, Forecast>();
  const stopped = new Set<number>();
  const free = [...unplaced.keys()].filter((issue) => pending.get(issue) === 0);
  for (const issue of free) {
    const { state, after, underway, reason } = unplaced.get(issue) as Choice;
    unplaced.delete(issue);
    const stoppers = after.filter((blocker) => stopped.has(blocker));
    if (!underway || stoppers.length) stopped.add(issue);
    const latest = after.reduce((wave, blocker) => Math.max(wave, forecasts.get(blocker)?.wave ?? 1), 0);
    forecasts.set(issue, {
      wave: stopped.has(issue) || state === "skipped" ? null : latest + 1,
      reason: underway && stoppers.length ? `it waits for ${numbers(stoppers)}, which cannot run yet` : reason,
    });
    for (const dependant of dependants.get(issue) ?? []) {
      pending.set(dependant, (pending.get(dependant) as number) - 1);
      if (pending.get(dependant) === 0) free.push(dependant);
    }
  }
  nameCycles(unplaced, forecasts);
  return forecasts;
}

/**
 * The one of these issues that a dependant's pull request will target, as in a launch: the highest that is not under
 * another. `under` gives what an issue is stacked on, and `waveOf` keeps the search from going deeper than it must.
 */
export function topOf(
  issues: number[],
  under: (issue: number) => number[],
  waveOf: (issue: number) => number,
): number | undefined {
  return issues.findLast((candidate) => {
    const above = new Set(issues.filter((issue) => issue !== candidate));
    for (const issue of above) {
      for (const next of waveOf(issue) >= waveOf(candidate) ? under(issue) : []) above.add(next);
      if (above.has(candidate)) return false;
    }
    return true;
  });
}

/** Issues of one wave run side by side, so two that name the same file are likely to clash. */
export function overlapWarnings(choices: Choice[], forecasts: Map<number, Forecast>): Map<number, string[]> {
  const namers = new Map<string, { path: string; issues: number[] }>();
  for (const { ticket } of choices) {
    const wave = forecasts.get(ticket.issue.number)?.wave;
    for (const path of wave ? ticket.paths : []) {
      const key = `${wave} ${path}`;
      if (!namers.has(key)) namers.set(key, { path, issues: [] });
      namers.get(key)?.issues.push(ticket.issue.number);
    }
  }
  const warnings = new Map<number, string[]>();
  for (const { path, issues } of namers.values()) {
    for (const issue of issues.length > 1 ? issues : []) {
      const others = issues
        .slice(0, 4)
        .filter((other) => other !== issue)
        .slice(0, 3);
      const more = issues.length - 1 - others.length;
      const warning = `${path} is also named by ${numbers(others)}${more ? ` and ${more} more` : ""} in the same wave`;
      warnings.set(issue, [...(warnings.get(issue) ?? []), warning]);
    }
  }
  return warnings;
}
