import { expect, test } from "bun:test";
import { onTrackers } from "./rig/long.ts";
import { git } from "./rig/scratch.ts";
import { stackWorld } from "./rig/stacks.ts";
import { agentBlock } from "./rig/world.ts";

const ask = (script) => `/afk please${agentBlock(script)}`;

async function withPull(tracker, settings = {}, issue = []) {
  const w = await stackWorld({ tracker, settings });
  await w.addIssues(issue);
  await w.night();
  return w;
}

onTrackers(
  "/afk starts one fix on the present head, before new issues and after a pause",
  "builtin",
  async (tracker) => {
    await using w = await withPull(tracker, { jobs: 1 });
    const theirs = w.push("afk/1", { "theirs.txt": "" });
    await w.say(1, "Ask with /afk, not like this.");
    await w.say(1, ask("touch asked; commit; echo '/afk Renamed it.'"));
    if (w.github) {
      await w.say(1, "/afk A stranger's wish.", "stranger");
      w.repo.addThread(w.pull(1), { body: "Still open." });
      w.repo.addThread(w.pull(1), { body: "A stranger's thread.", by: "stranger" });
      w.repo.addThread(w.pull(1), { body: "Settled." }).resolved = true;
    }
    await w.addIssues([]);
    await w.ok("pause", "web");
    await w.settle();
    expect(w.finals()).toHaveLength(1);
    await w.ok("reset", "web");
    await w.night();
    await w.settle();

    const [, fix, ...later] = w.finals();
    expect(later).toMatchObject([{ kind: "issue" }]);
    expect(fix).toMatchObject({ kind: "fix", outcome: "success", verified_sha: w.tip("afk/1") });
    expect(git(w.remote, "rev-parse", "afk/1^")).toBe(theirs);
    expect(w.briefOf(fix).includes("Still open.")).toBe(tracker === "github");
    expect(w.briefOf(fix)).not.toMatch(/stranger|Settled|not like this/);
    expect(w.said(1).at(-1)).toMatch(/^afk updated this pull request[\s\S]*passed on/);
  },
);

test("a fix does not pass the gate by a file that git ignores", async () => {
  await using w = await withPull("builtin", { max_attempts: 1, verify_cmd: "test ! -e asked || test -e needed" });
  await w.say(1, ask("echo needed > .gitignore; touch asked needed; commit"));
  await w.settle();
  expect(w.fixes()).toMatchObject([{ outcome: "failed" }]);
});

test("a fix that fails the gate pushes nothing, says so, and is not repeated", async () => {
  await using w = await withPull("builtin", { max_attempts: 1 });
  const head = w.tip("afk/1");
  w.configure({ settings: { auto: false } });
  await w.say(1, ask("touch red; commit"));
  await w.settle();
  await w.settle();
  expect(w.fixes()).toMatchObject([{ outcome: "failed" }]);
  expect([w.tip("afk/1"), w.issue(1).labels, w.state().repos.web.strikes]).toEqual([head, ["ready-for-human"], 0]);
  expect(w.said(1).at(-1)).toContain("Nothing was pushed");
});

onTrackers("fix_on answers a review once, and then a conflict with the base", "github", async (tracker) => {
  const agent = "echo $RANDOM > README.md; commit";
  await using w = await withPull(tracker, { fix_on: ["review", "conflict"] }, { agent });
  const review = (body) =>
    w.github
      ? w.repo.review(w.pull(1), "CHANGES_REQUESTED", body)
      : w.ok("cr", "comment", "web", 1, "--request-changes", "--body", body);
  await review("Use brass.");
  await w.settle();
  w.push("main", { "README.md": "moved on\n" });
  await w.settle();
  expect(w.fixes().map(({ outcome, triggers }) => `${outcome} ${triggers.map((key) => key.split(":")[0])}`)).toEqual([
    "success review",
    "success conflict",
  ]);
  expect(w.briefOf(w.fixes()[0])).toContain("Use brass.");
  expect(git(w.remote, "merge-base", "main", "afk/1")).toBe(w.tip("main"));

  await review("Still not right.");
  await w.settle();
  expect([w.fixes().length, w.issue(1).labels]).toEqual([2, ["ready-for-human"]]);
});

/** Lets `act` happen while the fix's agent is at work. */
async function duringFix(tracker, act) {
  const w = await withPull(tracker);
  await w.say(1, ask("echo $RANDOM > fixed.txt; commit; signal working; await go"));
  await w.tick("janitor");
  await w.tick("launch");
  await w.reached("working");
  await act(w);
  w.signal("go");
  await w.quiet();
  await w.settle();
  return w;
}

const savedFixes = (w) => w.savedRefs().filter((ref) => git(w.mirror, "ls-tree", ref, "fixed.txt"));

test("a person's push during a fix stays, and the fix is made again on top of it", async () => {
  let theirs;
  await using w = await duringFix("github", (w) => {
    theirs = w.push("afk/1", { "theirs.txt": "" });
  });
  expect(w.fixes().map(({ outcome }) => outcome)).toEqual(["deferred", "success"]);
  expect(git(w.remote, "rev-parse", "afk/1^")).toBe(theirs);
  expect([w.filesOn("afk/1").includes("fixed.txt"), savedFixes(w).length]).toEqual([true, 1]);
});

test.each([
  ["github", "merged", (w) => w.merge(1, "squash", { deleteBranch: true })],
  ["github", "closed", (w) => w.repo.deleteBranch("afk/1")],
  ["builtin", "closed", (w) => w.ok("cr", "close", "web", 1)],
])("a fix whose pull request is gone is saved, and pushed nowhere (%s, %s)", async (tracker, state, act) => {
  await using w = await duringFix(tracker, act);
  expect(w.fixes()).toMatchObject([{ outcome: "stopped", reason: `the pull request was ${state} meanwhile` }]);
  expect(w.tip("afk/1")).toBe(w.github ? "" : w.finals()[0].verified_sha);
  expect(savedFixes(w)).toHaveLength(1);
  expect(w.said(1).at(-1)).toContain(git(w.mirror, "rev-parse", savedFixes(w)[0]));
});
