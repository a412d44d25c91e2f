import { expect, test } from "bun:test";
import { reservationAbout, whyNoLanding } from "../scripts/lib/rules/landing.ts";
import { emptyState, repoState } from "../scripts/lib/rules/state.ts";
import { appWorld } from "./rig/app.ts";
import { git, pushFiles, writeFiles } from "./rig/scratch.ts";
import { until } from "./rig/world.ts";

/** Stops in the gate of a merge until the test lets it go on. */
const SLOW_GATE = 'touch "$SHARED/gating"; until [ -e "$SHARED/go" ]; do sleep 0.02; done';

async function withPulls(issues, options) {
  const w = await appWorld(options);
  for (const issue of issues) await w.addIssue(issue);
  await w.ok("run", "web");
  return w;
}

async function merge(w) {
  const { code, stdout } = await w.afk("merge", "web", "--json");
  return { code, ...JSON.parse(stdout) };
}

test.concurrent("it refuses without a base branch of its own", async () => {
  await using w = await appWorld();
  for (const [base_branch, why] of [
    [undefined, "has no base_branch"],
    ["main", "main is the default branch"],
  ]) {
    w.configure({ settings: { base_branch } });
    for (const command of ["merge", "app"])
      expect(await w.afk(command, "web")).toMatchObject({ code: 3, stderr: expect.stringContaining(why) });
  }
  expect(whyNoLanding({ name: "web", integration_verify_cmd: "make" }, "app", null)).toContain("may be it");
  expect(whyNoLanding({ name: "web", integration_verify_cmd: null }, "app", "main")).toContain("has no gate");
});

test.concurrent("blockers land first, children are retargeted, issues close, and red CI is left alone", async () => {
  const issues = [
    { title: "Child", body: "Blocked by #2", agent: "touch child" },
    { title: "Parent, closes #3", agent: "touch parent" },
    { title: "Red", agent: "touch other" },
  ];
  await using w = await withPulls(issues, { tracker: "github" });
  const main = w.tip("main");
  w.repo.setChecks(w.tip("afk/3"), [{ name: "lint", conclusion: "failure" }]);
  const left = [{ issue: 3, why: expect.stringContaining("its CI is red (lint)"), failed: false }];
  const merged = await merge(w);
  expect(merged).toMatchObject({ code: 0, landed: [{ issue: 2 }, { issue: 1, sha: w.tip("app") }], left });
  expect(w.landedFiles()).toEqual(["child", "parent"]);
  expect(w.repo.pulls.find(({ branch }) => branch === "afk/1")).toMatchObject({ state: "merged", base: "app" });
  expect(await w.openIssues()).toEqual(["Red"]);
  expect(git(w.remote, "log", "--merges", "--format=%B", "app")).not.toContain("closes #3");
  expect(w.tip("main")).toBe(main);
  expect(await merge(w)).toMatchObject({ code: 0, landed: [], left });
});

test.concurrent("a merge whose gate is red is not pushed, nor is one that conflicts", async () => {
  const issues = [{ agent: "echo 1 > a" }, { agent: "touch b" }, { agent: "echo 3 > a" }];
  await using w = await withPulls(issues, { settings: { verify_cmd: "! test -e a -a -e b", jobs: 3 } });
  const { code, landed, left } = await merge(w);
  expect([code, landed.map(({ sha }) => sha)]).toEqual([1, [w.tip("app")]]);
  expect(left[0].why).toMatch(/^the gate was red \(exit 1\) on its merge with app \(log: .*\.log\)\. Next: /);
  expect(left[1].why).toStartWith("it conflicts with app in a. Next: ");
  expect(w.landedFiles()).toEqual(["a"]);
  expect(w.state().repos.web.strikes).toBe(0);
  expect(await w.openIssues()).toHaveLength(2);
});

test.concurrent("a push to the base during the gate is kept, and the merge is gated again, even across a kill", async () => {
  await using w = await withPulls([{ agent: "touch a" }], { settings: { integration_verify_cmd: SLOW_GATE } });
  const first = w.spawn("afk.ts", "merge", "web");
  await w.reached("gating");
  first.child.kill("SIGKILL");
  await first.child.exited;
  pushFiles(w.remote, "app", { theirs: "" });
  const second = merge(w);
  w.signal("go");
  expect((await second).code).toBe(0);
  expect(w.runsOf("merge").map(({ outcome }) => outcome)).toEqual(["deferred", "success"]);
  expect(w.landedFiles()).toEqual(["a", "theirs"]);
  expect(await w.openIssues()).toEqual([]);
});

test.concurrent("a pull request that is pushed to during the gate does not land", async () => {
  await using w = await withPulls([{ agent: "touch a" }], { settings: { integration_verify_cmd: SLOW_GATE } });
  const merging = merge(w);
  await w.reached("gating");
  pushFiles(w.remote, "afk/1", { unchecked: "" });
  w.signal("go");
  expect(await merging).toMatchObject({
    landed: [],
    left: [{ why: expect.stringContaining("has not passed its head") }],
  });
  expect(w.tip("app")).toBe(w.tip("main"));
});

test.concurrent("a push that the remote refuses is reported with its words", async () => {
  await using w = await withPulls([{ agent: "touch a" }]);
  writeFiles(w.remote, { "hooks/update": "#!/bin/sh\necho app is protected; exit 1\n" });
  expect(await merge(w)).toMatchObject({ code: 1, left: [{ why: expect.stringContaining("app is protected") }] });
});

test.concurrent("a push whose reply was lost counts once", async () => {
  await using w = await withPulls([{ agent: "touch a" }], { tracker: "github" });
  w.github.fault("write then 502", { on: "POST .*git-receive-pack", times: 1 });
  const merging = merge(w);
  await until(() => w.github.requests.some(({ status }) => status === 502));
  await w.tick("reap");
  expect((await merging).landed).toMatchObject([{ sha: w.tip("app") }]);
  expect(w.runsOf("merge").map(({ outcome }) => outcome)).toEqual(["success"]);
});

function claimWith(issue, { gate = "repo", acted = [], ...pr } = {}) {
  const green = { state: "open", head: "abc", pushed: "abc", base: "app", ci: "green", failing: [], stack: [] };
  return {
    issue,
    acted,
    row: { repo: "web", gate, outcome: "success" },
    pr: { ...green, asks: [], reviews: [], ...pr },
  };
}

test.each([
  [{}, null],
  [{ ci: "none", gate: "issue" }, null],
  [{ ci: "no_verdict" }, null],
  [{ asks: ["7"], acted: ["ask:7"] }, null],
  [{ draft: true }, "it is a draft"],
  [{ gate: "none" }, "it is unverified"],
  [{ ci: "no_verdict", gate: "issue" }, "it is unproven"],
  [{ ci: "pending" }, "its CI is pending"],
  [{ pushed: null }, "the gate has not passed its head"],
  [{ reviews: ["1"] }, "a reviewer has asked for changes"],
  [{ asks: ["7"] }, "an /afk comment is yet to be answered"],
  [{ base: "main" }, "it targets main"],
  [{ stack: [{ issue: 2 }] }, "it is stacked on #2"],
  [{ stack: [{ issue: 3 }] }, "it is blocked: #3 is parked"],
])("a pull request with %j is left because: %p", (changes, why) => {
  const state = repoState(emptyState(), "web");
  state.claims = { 1: claimWith(1, changes), 2: claimWith(2), 3: claimWith(3, { state: "closed" }) };
  expect(reservationAbout(state, state.claims[1], "app")?.why ?? null).toEqual(why && expect.stringContaining(why));
});
