import { expect, test } from "bun:test";
import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTrackers } from "./rig/long.ts";
import { git, scratch, writeFiles } from "./rig/scratch.ts";
import { stackWorld } from "./rig/stacks.ts";

const CRITERIA = "## Acceptance criteria\n\n- [ ] It works\n";

/** A trial merge may touch an object that git already has, so objects count by name. */
function disk(w) {
  const stamp = (path) => (path.includes("/objects/") ? "" : statSync(join(w.root, path)).mtimeMs);
  return Object.fromEntries(readdirSync(w.root, { recursive: true }).map((path) => [path, stamp(path)]));
}

async function planByIssue(w, ...args) {
  return Object.fromEntries((await w.json("plan", ...args)).map((entry) => [entry.issue, entry]));
}

onTrackers("the plan shows waves, bases, limits and warnings, and writes nothing", "github", async (tracker) => {
  await using w = await stackWorld({ tracker, settings: { model: "sonnet" } });
  await w.addIssues(
    { body: `Edit src/a.ts\n\nVerify: make quick\nModel: opus\nEffort: High\nTimeout: 1h30m\n\n${CRITERIA}` },
    { body: "Edit src/a.ts too\n\nTimeout: soon" },
    { after: [1], body: `Edit src/a.ts later\n\n${CRITERIA}${"- [ ] More\n".repeat(20)}` },
    [5],
    [4],
    { body: "Blocked by acme/api#7" },
    { body: "Blocked by the login work" },
    [99],
    [8],
    { body: "The whole spec" },
    { body: "## Parent\n\n#10" },
  );
  const before = disk(w);
  const [plan, text] = [await planByIssue(w), await w.ok("plan", "web")];
  expect(disk(w)).toEqual(before);
  expect(
    w.github?.requests.filter(
      ({ method, path, query }) => method !== "GET" && !/upload-pack/.test(path) && !/^\s*query/.test(query),
    ) ?? [],
  ).toEqual([]);

  expect(plan[1]).toEqual({
    repo: "web",
    issue: 1,
    title: "Add a widget",
    state: "ready",
    reason: null,
    blockers: [],
    base: "main",
    wave: 1,
    warnings: ["src/a.ts is also named by #2 in the same wave"],
    stack: [],
    gate: "make quick",
    model: "opus",
    effort: "high",
    attempt_timeout: "1h30m",
    budget: expect.any(String),
  });
  expect(plan[2]).toMatchObject({ gate: "test ! -e red", model: "sonnet", attempt_timeout: "45m", budget: "3h" });
  expect(plan[2].warnings.join("\n")).toMatch(/Timeout.*\nno acceptance criteria.*\nsrc\/a.ts is also named by #1/);
  expect(plan[3]).toMatchObject({ state: "waiting", wave: 2, base: "afk/1", stack: [1], blockers: [1] });
  expect(plan[3].warnings).toEqual([expect.stringContaining("oversized")]);
  const reasons = {
    4: "#4 → #5 → #4",
    5: "cycle",
    6: "acme/api#7 is in another repo",
    7: "login work",
    8: "#99 does not exist",
    9: "#8, which cannot run",
  };
  for (const [issue, reason] of Object.entries(reasons))
    expect(plan[issue]).toMatchObject({ state: "waiting", wave: null, reason: expect.stringContaining(reason) });
  expect([plan[6].blockers, plan[10].state, plan[11].state]).toEqual([["acme/api#7"], "skipped", "ready"]);

  expect(text.match(/^\S.*/gm)).toEqual(["web: 4 at a time", "wave 1", "wave 2", "waiting", "skipped"]);
  expect(text).toContain("base afk/1 (stacked on #1), gate test ! -e red, model sonnet, 45m an attempt, 3h in all");
  expect(text).toContain("warning: src/a.ts is also named by #2");
});

test("the launch does what the plan said, also where a blocker has the higher number or blockers conflict", async () => {
  await using w = await stackWorld();
  const clash = { agent: "echo $AFK_TICKET > same.txt; commit" };
  await w.addIssues([2], [], [1, 2], clash, clash, [4, 5], [6], []);
  git(w.remote, "branch", "afk/8", "main");
  const planned = await w.json("plan", "web", 1, 2, 3);
  await w.night();
  expect(planned.map(({ base }) => base)).toEqual(["afk/2", "main", "afk/1"]);
  expect(w.bases()).toEqual({ "afk/1": "afk/2", "afk/2": "main", "afk/3": "afk/1", "afk/4": "main", "afk/5": "main" });

  const before = disk(w);
  const left = await planByIssue(w, "web", 2, 6, 7, 8);
  expect(disk(w)).toEqual(before);
  expect(left).toMatchObject({
    2: { state: "skipped", reason: expect.stringContaining("label") },
    6: { state: "waiting", wave: null, reason: "the work for #4, #5 conflicts in same.txt" },
    7: { state: "waiting", wave: null },
    8: { state: "skipped", reason: expect.stringContaining("afk/8 exists on the remote") },
  });
  expect(await w.afk("start", "web", 6)).toMatchObject({ code: 3, stderr: expect.stringContaining(left[6].reason) });
  expect((await w.afk("plan", "web", 99)).code).toBe(1);
});

test("native links and the body count together, and a blocker that is not planned or cannot be read holds", async () => {
  await using w = await stackWorld({ tracker: "github" });
  await w.addIssues([], [], [1], [1], []);
  w.repo.close(1);
  w.repo.close(2, "not_planned");
  w.repo.addBlocker(3, 2);
  w.repo.addSubIssue(5, 4);
  expect(await planByIssue(w)).toMatchObject({
    3: { state: "waiting", blockers: [2, 1], reason: expect.stringContaining("not planned") },
    4: { state: "ready", base: "main" },
    5: { state: "skipped" },
  });
  w.github.fault("status", { status: 502, on: "issueOrPullRequest" });
  expect(JSON.parse((await w.afk("plan", "--json")).stdout)[1].reason).toBe(
    "the state of its blocker #1 could not be read",
  );
  await w.night();
  expect(w.rows()).toEqual([]);
});

test("with stack: false a dependant waits for the merge, and the plan warns of a merged blocker that is still open", async () => {
  await using w = await stackWorld({ tracker: "github", settings: { stack: false } });
  await w.addIssues([], [1]);
  await w.night();
  expect(await w.json("plan")).toMatchObject([
    { issue: 2, base: "main", reason: "it waits for #1 to merge (stack: false)" },
  ]);
  w.repo.edit(w.pull(1), { body: "No keyword." });
  await w.merge(1);
  expect((await planByIssue(w))[2].warnings).toContain("its blocker #1 is merged but still open; close it");
  await w.settle();
  expect([w.issue(1).open, w.bases(), w.filesOn("afk/2").includes("issue-1.txt")]).toEqual([
    false,
    { "afk/2": "main" },
    true,
  ]);
});

onTrackers("a red blocker's dependants wait, say why, and go on after a requeue", "builtin", async (tracker) => {
  await using w = await stackWorld({ tracker, settings: { max_attempts: 1 } });
  await w.addIssues({ agent: 'touch one; test -e "$SHARED/mended" || touch red; commit' }, [1], [2]);
  await w.night();
  expect(w.finals()).toMatchObject([{ issue: 1, outcome: "failed" }]);
  expect(await w.json("plan")).toMatchObject([
    { issue: 2, state: "waiting", wave: null, reason: "it is blocked: #1 is parked (failed)" },
    { issue: 3, state: "waiting", wave: null, reason: "it waits for #2, which cannot run yet" },
  ]);
  expect(await w.ok("status")).toContain("#1 is parked (failed)");
  w.signal("mended");
  await w.ok("requeue", "web", 1);
  await w.night();
  expect(w.bases()).toEqual({ "afk/1": "main", "afk/2": "afk/1", "afk/3": "afk/2" });
});

test("an issue that a lagging list still shows as ready is judged by what it says now", async () => {
  await using w = await stackWorld({ tracker: "github" });
  await w.addIssues([], [], []);
  await w.ok("pause", "web");
  expect((await w.json("plan"))[0]).toMatchObject({ state: "waiting", reason: expect.stringContaining("paused") });
  await w.ok("reset", "web");
  for (const issue of [1, 2, 3]) git(w.remote, "branch", `afk/${issue}`, "main");
  await w.night();
  for (const issue of [1, 2, 3]) git(w.remote, "branch", "-D", `afk/${issue}`);
  w.repo.lagLists();
  w.repo.close(1);
  w.repo.addBlocker(2, 3);
  await w.night();
  expect(w.finals().map(({ issue, base }) => [issue, base])).toEqual([
    [3, "main"],
    [2, "afk/3"],
  ]);
});

test("planning 50 GitHub issues with blockers in their bodies takes at most three requests", async () => {
  await using w = await stackWorld({ tracker: "github" });
  for (let issue = 1; issue <= 50; issue++) w.repo.close(w.repo.addIssue());
  for (let issue = 1; issue <= 50; issue++) await w.addIssues([issue, issue + 49]);
  const plan = await w.json("plan");
  expect(plan.map(({ wave }) => wave)).toEqual(Array.from({ length: 50 }, (_, at) => at + 1));
  expect(w.github.counted.length).toBeLessThanOrEqual(3);
});

test("ready issues that cannot start cost a launch tick no more git for being many", async () => {
  await using w = await stackWorld();
  const clash = { agent: "echo $AFK_TICKET > same.txt; commit" };
  await w.addIssues(clash, clash, [1, 2]);
  await w.night();
  const bin = scratch();
  writeFiles(bin, { git: `#!/bin/sh\nprintf . >> "$0.calls"\nexec ${Bun.which("git")} "$@"\n` });
  symlinkSync(process.execPath, join(bin, "bun"));
  w.configure({ vars: { PATH: `${bin}:/usr/bin:/bin` } });
  async function calls() {
    writeFiles(bin, { "git.calls": "" });
    expect((await w.tick("launch")).code).toBe(0);
    return Bun.file(join(bin, "git.calls")).size;
  }
  const forOne = await calls();
  await w.addIssues(...Array(40).fill([1, 2]));
  expect(forOne).toBeGreaterThan(0);
  expect([await calls(), w.finals().length]).toEqual([forOne, 2]);
});
