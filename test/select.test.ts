import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { select } from "../scripts/lib/rules/select.ts";
import { emptyState, repoState } from "../scripts/lib/rules/state.ts";
import { forecast } from "../scripts/lib/rules/waves.ts";

const SETTINGS = { name: "web", branch_pattern: "afk/<N>", labels: { ready: "ready" }, stack: true };
/** Blockers that are not among the issues. 105 cannot be read. */
const OUTSIDE = new Map([
  [101, "completed"],
  [102, "merged"],
  [103, "dropped"],
  [104, "open"],
  [106, "missing"],
]);
const DELIVERED = [101, 102];

const graphs = fc.integer({ min: 1, max: 12 }).chain((size) => {
  const ref = fc.oneof(
    { weight: 12, arbitrary: fc.integer({ min: 1, max: size }) },
    { weight: 1, arbitrary: fc.constantFrom(...OUTSIDE.keys(), 105, "acme/api#1") },
  );
  const issue = fc.record({
    blockers: fc.uniqueArray(ref, { maxLength: 2 }),
    ends: fc.constantFrom("open", "open", "open", "open", "merged", "absorbed", "failed", "draft", "red"),
  });
  return fc.array(issue, { minLength: size, maxLength: size });
});

function claimAfter({ ticket, footing }, ends) {
  const issue = ticket.issue.number;
  const stack = footing.parents.map((parent) => ({ issue: parent.issue, head: "" }));
  const hasPull = !["absorbed", "failed"].includes(ends);
  const landed = ends === "merged";
  const pr = {
    state: landed ? "merged" : "open",
    landed,
    draft: ends === "draft",
    ci: ends === "red" ? "red" : "green",
    stack,
  };
  return {
    issue,
    row: { outcome: hasPull ? "success" : ends, stack, branch: `afk/${issue}` },
    pr: hasPull ? pr : null,
  };
}

/** Starts all that is ready, ends it as `endOf` says, and repeats. Returns the first and last choices, and each issue's round. */
function playOut(graph, endOf, settings = SETTINGS) {
  const state = emptyState();
  const rounds = new Map();
  let first;
  for (let round = 1; ; round++) {
    const tickets = graph
      .map(({ blockers }, at) => ({ issue: { number: at + 1 }, blockers, parents: [], paths: [] }))
      .filter(({ issue }) => !rounds.has(issue.number))
      .reverse();
    const states = new Map([...OUTSIDE, ...[...rounds.keys()].map((issue) => [issue, "open"])]);
    const branches = { local: new Set(), remote: new Set() };
    const choices = select({ settings, state, tickets, states, branches, unsettled: new Set() });
    first ??= choices;
    const ready = choices.filter((choice) => choice.state === "ready");
    if (ready.length === 0) return { first, last: choices, rounds };
    for (const choice of ready) {
      const { number } = choice.ticket.issue;
      rounds.set(number, round);
      repoState(state, "web").claims[number] = claimAfter(choice, endOf(number));
    }
  }
}

/** The round by definition: one after its last blocker's, and never if one of them cannot deliver. */
function roundOf(graph, delivers, issue, path = []) {
  if (DELIVERED.includes(issue)) return 0;
  if (!graph[issue - 1] || path.includes(issue) || (path.length > 0 && !delivers(issue))) return Infinity;
  return 1 + Math.max(0, ...graph[issue - 1].blockers.map((ref) => roundOf(graph, delivers, ref, [...path, issue])));
}

test("no issue starts before its blockers, all that can run do, and the rest say why", () => {
  let stacked = 0;
  fc.assert(
    fc.property(graphs, fc.boolean(), (graph, stack) => {
      const endOf = (issue) => (!stack && graph[issue - 1].ends === "absorbed" ? "merged" : graph[issue - 1].ends);
      const delivers = (issue) => (stack ? ["open", "merged", "absorbed"] : ["merged"]).includes(endOf(issue));
      const { last, rounds } = playOut(graph, endOf, { ...SETTINGS, stack });
      expect(graph.map((_, at) => rounds.get(at + 1) ?? Infinity)).toEqual(
        graph.map((_, at) => roundOf(graph, delivers, at + 1)),
      );
      expect(last.filter(({ state, reason }) => state !== "waiting" || !reason)).toEqual([]);
      stacked += [...rounds.values()].filter((round) => round > 2).length;
    }),
    { seed: 4, numRuns: 1000 },
  );
  expect(stacked).toBeGreaterThan(30);
});

test("the waves are the rounds of a night that goes green, and a named cycle is a real one", () => {
  let cycles = 0;
  fc.assert(
    fc.property(graphs, (graph) => {
      const { first, rounds } = playOut(graph, () => "open");
      const forecasts = forecast(first);
      expect(first.map(({ ticket }) => ticket.issue.number)).toEqual(graph.map((_, at) => at + 1));
      expect(graph.map((_, at) => forecasts.get(at + 1).wave)).toEqual(
        graph.map((_, at) => rounds.get(at + 1) ?? null),
      );
      for (const { wave, reason } of forecasts.values()) {
        expect(wave === 1).toBe(reason === null);
        const cycle = reason?.includes("cycle") ? reason.match(/\d+/g).map(Number) : [];
        expect(cycle[0]).toBe(cycle.at(-1));
        for (const [at, next] of cycle.slice(1).entries()) expect(graph[cycle[at] - 1].blockers).toContain(next);
        if (cycle.length > 0) cycles++;
      }
    }),
    { seed: 4, numRuns: 500 },
  );
  expect(cycles).toBeGreaterThan(30);
});

test.each([
  ["chain", (n) => (n > 1 ? [n - 1] : [])],
  ["chain numbered backwards", (n, size) => (n < size ? [n + 1] : [])],
  ["cycle", (n, size) => [(n % size) + 1]],
  ["star", (n) => (n > 1 ? [1] : [])],
])("ten times the issues are looked at ten times as often: a %s", (_, blockersOf) => {
  function looks(size) {
    let count = 0;
    const counted = (object) => new Proxy(object, { get: (...args) => ++count && Reflect.get(...args) });
    const tickets = Array.from({ length: size }, (_, at) =>
      counted({ issue: { number: at + 1 }, blockers: blockersOf(at + 1, size), parents: [] }),
    );
    const branches = { local: new Set(), remote: new Set() };
    const choices = select({
      settings: SETTINGS,
      state: emptyState(),
      tickets,
      states: OUTSIDE,
      branches,
      unsettled: new Set(),
    });
    expect(forecast(choices.map(counted)).size).toBe(size);
    return count;
  }
  expect(looks(10_000)).toBeLessThan(11 * looks(1000));
});
