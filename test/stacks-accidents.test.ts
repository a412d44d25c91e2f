import { expect, test } from "bun:test";
import { long } from "./rig/long.ts";
import { stackWorld } from "./rig/stacks.ts";

const HUMAN = ["ready-for-human"];

async function stackOf(issues, settings = {}) {
  const w = await stackWorld({ tracker: "github", settings });
  await w.addIssues(...issues);
  await w.night();
  return w;
}

long("work merged into a parent that had just merged gets a new pull request, and lands", async () => {
  await using w = await stackOf([[], [1], [2]]);
  const lost = w.pull(2);
  for (const issue of [1, 2, 3]) await w.merge(issue);
  await w.settle();
  expect(w.bases()).toEqual({ "afk/2": "main" });
  expect(w.pull(2).body).toStartWith(`Closes #2\n\nThis takes the place of ${lost.url}`);
  expect(w.diffOf(2)).toEqual(["issue-2.txt", "issue-3.txt"]);
  expect([1, 2, 3].map((issue) => w.issue(issue).open)).toEqual([false, true, true]);

  await w.merge(2);
  await w.ticks("janitor", "janitor");
  expect(w.repo.issues.map(({ state }) => state)).toEqual(["closed", "closed", "closed"]);
  // The parent's branch has a commit that afk did not push.
  expect(w.branches()).toEqual(["afk/1", "main"]);
});

long(
  "a child closed by the deletion of its merged parent's branch is opened anew, but not one that a person closed",
  async () => {
    await using w = await stackOf([[], [1], [1]]);
    w.repo.closePull(w.pull(3));
    await w.ticks("janitor");
    await w.merge(1, "squash", { deleteBranch: true });
    expect(w.bases()).toEqual({});
    await w.settle();
    expect(w.bases()).toEqual({ "afk/2": "main" });
    expect(w.diffOf(2)).toEqual(["issue-2.txt"]);
    expect(w.tip("afk/1")).toBe("");
  },
);

test("lost work whose branch is gone goes to a person, once, and afk publish brings it back", async () => {
  await using w = await stackOf([[], [1]]);
  await w.merge(1);
  await w.merge(2, "squash", { deleteBranch: true });
  await w.ticks("janitor", "janitor", "janitor");
  expect(w.issue(2)).toEqual({ open: true, labels: HUMAN, comments: [expect.stringContaining("afk publish web 2")] });
  expect(w.tip("afk/2")).toBe("");

  await w.ok("publish", "web", 2);
  await w.quiet();
  await w.settle();
  expect([w.bases(), w.diffOf(2)]).toEqual([{ "afk/2": "main" }, ["issue-2.txt"]]);
});

test("a restack that git or the gate refuses is tried once, starts no agent, and is finished on request", async () => {
  const children = ["echo child > README.md", "touch needs-old"].map((edit) => ({
    after: [1],
    agent: `${edit}; commit`,
  }));
  const settings = { fix_on: ["ci", "review"], verify_cmd: "test ! -e needs-old || test ! -e new" };
  await using w = await stackOf([[], ...children], settings);
  const heads = [w.tip("afk/2"), w.tip("afk/3")];
  w.push("afk/1", { "README.md": "parent\n", new: "" });
  await w.settle();
  await w.settle();
  expect(w.fixes().toSorted((a, b) => a.issue - b.issue)).toMatchObject([
    { outcome: "failed", attempts: 0, reason: "it conflicts with afk/1 in README.md" },
    { outcome: "failed", attempts: 0, reason: expect.stringContaining("gate") },
  ]);
  expect([w.tip("afk/2"), w.tip("afk/3")]).toEqual(heads);
  expect([w.issue(2).labels, w.issue(3).labels]).toEqual([HUMAN, HUMAN]);

  await w.say(3, "/afk\n```agent\nrm needs-old; touch uses-new; commit\n```");
  await w.settle();
  expect(w.filesOn("afk/3")).toContain("new");
  expect([w.diffOf(3), w.issue(3).labels, w.fixes().length]).toEqual([["uses-new"], ["in-review"], 3]);
});

long("a pull request whose parents come to conflict says so once, and still answers /afk", async () => {
  await using w = await stackOf([[], [], [1, 2]]);
  for (const parent of [1, 2]) w.push(`afk/${parent}`, { "README.md": `${parent}\n` });
  await w.ticks("janitor", "launch", "janitor", "launch", "janitor");
  expect(w.fixes()).toEqual([]);
  expect(w.issue(3)).toMatchObject({ labels: HUMAN, comments: [expect.stringContaining("conflicts in README.md")] });

  await w.say(3, "/afk\n```agent\ntouch asked; commit\n```");
  await w.settle();
  expect(w.filesOn("afk/3")).toContain("asked");
});

test("afk deletes no open pull request's base, and leaves one where a person has pointed it", async () => {
  await using w = await stackOf([[], [1]]);
  for (const branch of ["release", "theirs"]) w.push(branch, { [branch]: "" });
  const theirs = w.repo.openPull({ branch: "theirs", base: "afk/1" });
  w.repo.touch(w.pull(2), { base: "release" });
  await w.merge(1);
  await w.settle();
  expect([w.pull(2).base, w.fixes()]).toEqual(["release", []]);

  w.repo.closePull(w.pull(2));
  await w.ticks("janitor");
  expect(w.state().repos.web.claims[1]).toBeUndefined();
  expect([theirs.state, w.branches().includes("afk/1")]).toEqual(["open", true]);
});

test("a parent that merges while its child's restack is being prepared is not dropped from the child", async () => {
  await using w = await stackOf([[], [1]]);
  w.push("afk/1", { later: "" });
  await w.ticks("janitor");
  // Between the launch's first look at the branches and its look at the pull requests.
  const { requests } = w.github;
  const from = requests.length;
  requests.push = (request) => {
    const hasListed = requests.slice(from).some(({ path }) => path.includes(".git/"));
    if (hasListed && request.path.endsWith("/graphql") && w.pull(1).state === "open") w.repo.merge(w.pull(1), "squash");
    return Array.prototype.push.call(requests, request);
  };
  await w.night();
  expect(w.fixes()).toMatchObject([{ outcome: "success", base: "main", start_sha: w.tip("main") }]);
  expect([w.filesOn("afk/2").includes("later"), w.diffOf(2)]).toEqual([true, ["issue-2.txt"]]);
});
