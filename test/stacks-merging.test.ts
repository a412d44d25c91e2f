import { expect, test } from "bun:test";
import { long, onTrackers } from "./rig/long.ts";
import { git } from "./rig/scratch.ts";
import { stackWorld } from "./rig/stacks.ts";
import { until } from "./rig/world.ts";

const work = (...issues) => ["README.md", ...issues.map((issue) => `issue-${issue}.txt`)];

function expectAllLanded(w, issues) {
  expect(w.filesOn("main")).toEqual(work(...issues));
  expect(issues.filter((issue) => w.issue(issue).open)).toEqual([]);
  expect(w.fixes().filter(({ outcome, attempts }) => outcome !== "success" || attempts > 0)).toEqual([]);
  expect(w.branches()).toEqual(["main"]);
  expect(w.state().repos.web.claims).toEqual({});
}

onTrackers("a diamond and a chain of four become stacks, and squash in one by one", "neither", async (tracker) => {
  await using w = await stackWorld({ tracker });
  await w.addIssues([], [1], [1], [2, 3], [], [5], [6], [7]);
  const planned = await w.json("plan");
  await w.night();

  const bases = ["main", "afk/1", "afk/1", "afk/3", "main", "afk/5", "afk/6", "afk/7"];
  expect(planned.map(({ wave }) => wave)).toEqual([1, 2, 2, 3, 1, 2, 3, 4]);
  expect(planned.map(({ base }) => base)).toEqual(bases);
  expect(planned.map(({ issue }) => w.pull(issue).base)).toEqual(bases);
  expect(w.filesOn("afk/4")).toEqual(work(1, 2, 3, 4));
  const inherited = w.briefOf(w.finals().find(({ issue }) => issue === 4)).match(/issue-\d.txt/g);
  expect(inherited.sort()).toEqual(work(1, 2, 3).slice(1));
  expect(w.rows().slice(0, 2)).toMatchObject([1, 5].map((issue) => ({ issue, outcome: "active" })));

  for (const { issue } of planned) {
    expect([w.pull(issue).base, w.diffOf(issue)]).toEqual(["main", [`issue-${issue}.txt`]]);
    await w.merge(issue);
    await w.settle();
  }
  expect(w.allPulls().map(({ state }) => state)).toEqual(Array(8).fill("merged"));
  expect(w.fixes().every((row) => row.verified_sha === row.pushed_sha)).toBe(true);
  expectAllLanded(w, [1, 2, 3, 4, 5, 6, 7, 8]);
});

for (const [tracker, method, deleteBranch, run] of [
  ["github", "merge", "auto", long],
  ["github", "rebase", "auto", test],
  ["builtin", "merge", false, test],
  ["builtin", "rebase", false, long],
]) {
  run(
    `a child that edits its parent's lines follows it (${tracker}, ${method}, branch deleted: ${deleteBranch})`,
    async () => {
      await using w = await stackWorld({ tracker });
      await w.addIssues([], { after: [1], agent: "echo child > issue-1.txt; touch issue-2.txt; commit" });
      await w.night();
      w.push("main", { "README.md": "moved on\n" });
      await w.merge(1, method, { deleteBranch });
      await w.settle();
      expect(git(w.remote, "rev-parse", "afk/2^")).toBe(w.tip("main"));
      expect(w.said(2)).toEqual([expect.stringContaining("afk moved this pull request onto `main`")]);
      await w.merge(2, method, { deleteBranch });
      await w.ticks("janitor");
      expect(w.file("main", "issue-1.txt")).toBe("child");
      expectAllLanded(w, [1, 2]);
    },
  );
}

test("children follow a parent that gains commits, and a person's commit on a child is kept as it is", async () => {
  await using w = await stackWorld();
  await w.addIssues([], { after: [1], agent: "echo child > issue-1.txt; commit" }, [2]);
  await w.night();
  const theirs = w.push("afk/2", { "theirs.txt": "a person's\n" });
  w.push("afk/1", { "more.txt": "more\n" });
  await w.settle();
  expect(w.fixes().map(({ issue }) => issue)).toEqual([2, 3]);
  expect(w.filesOn("afk/3")).toEqual([...work(1, 3), "more.txt", "theirs.txt"]);

  await w.merge(1);
  await w.settle();
  expect(git(w.remote, "rev-list", "afk/2")).toContain(theirs);
  expect([w.diffOf(2), w.diffOf(3)]).toEqual([["issue-1.txt", "theirs.txt"], ["issue-3.txt"]]);
  expect(w.fixes().map(({ outcome, attempts }) => [outcome, attempts])).toEqual(Array(4).fill(["success", 0]));
});

onTrackers("a child merged into its parent lands with it, and its own child moves down", "builtin", async (tracker) => {
  await using w = await stackWorld({ tracker });
  await w.addIssues([], [1], [2]);
  await w.night();
  await w.merge(2);
  await w.settle();
  expect(w.bases()).toEqual({ "afk/1": "main", "afk/3": "afk/1" });
  expect([w.issue(2).open, w.diffOf(3)]).toEqual([true, ["issue-3.txt"]]);

  // The parent's last head is now on no branch, and afk has never fetched it.
  await w.merge(3);
  w.push("afk/1", { "README.md": "one more thing\n" });
  await w.merge(1, "squash", { deleteBranch: true });
  await w.ticks("janitor", "janitor");
  expectAllLanded(w, [1, 2, 3]);
});

test("a parent that merges while its child runs is neither deleted under it nor left in its diff", async () => {
  await using w = await stackWorld({ tracker: "github" });
  await w.addIssues([], { after: [1], agent: "signal working; await go; touch issue-2.txt; commit" });
  await w.tick("launch");
  await w.reached("working");
  await w.merge(1);
  await w.tick("janitor");
  await until(() => w.state().repos.web.claims[1].pr.landed);
  expect(w.tip("afk/1")).not.toBe("");
  w.signal("go");
  await w.quiet();
  await w.ticks("janitor");
  expect([w.bases(), w.diffOf(2), w.tip("afk/1")]).toEqual([{ "afk/2": "main" }, ["issue-2.txt"], ""]);
});
