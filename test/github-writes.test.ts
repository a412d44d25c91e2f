import { expect, test } from "bun:test";
import { Rejected } from "../scripts/lib/rules/errors.ts";
import { failureOf, trackedRepos } from "./rig/github/tracked.ts";

const setUp = trackedRepos();
const FIRST = { key: "run 1 --> ended", again: false };
const AGAIN = { ...FIRST, again: true };
const LOST = ["write then 502", "cut body"];

test("setting a label creates it, removes afk's other two and keeps the rest", async () => {
  const { repo, tracker } = setUp();
  const issue = repo.addIssue({ labels: ["Ready-For-Agent", "bug"] });
  for (const [role, name] of Object.entries({
    review: "in-review",
    human: "ready-for-human",
    ready: "Ready-For-Agent",
  })) {
    await tracker().setLabel(1, role);
    await tracker().setLabel(1, role);
    expect(issue.labels).toEqual(["bug", name]);
  }
});

test.each([
  ["the wanted one is deleted", (repo) => repo.deleteLabel("in-review")],
  ["another is deleted", (repo) => repo.deleteLabel("ready-for-agent")],
  ["another is made and added", (repo) => repo.label(1, "ready-for-human")],
])("labels end right when, after the issue was read, %s", async (_, change) => {
  const { repo, tracker } = setUp();
  const issue = repo.addIssue();
  repo.addLabel("in-review");
  await tracker().issue(1);
  change(repo);
  await tracker().setLabel(1, "review");
  expect(issue.labels).toEqual(["in-review"]);
});

test("two ticks that both find a label missing both succeed", async () => {
  const { repo, tracker } = setUp();
  const issues = [repo.addIssue(), repo.addIssue()];
  await Promise.all(issues.map(({ number }) => tracker().setLabel(number, "human")));
  expect(issues.map(({ labels }) => labels)).toEqual(Array(2).fill(["ready-for-human"]));
});

test.each(LOST)("a comment whose reply is lost (%s) is posted once, on an issue or a PR", async (fault) => {
  const { github, repo, tracker, branch } = setUp();
  const targets = { comment: repo.addIssue(), commentOnPull: repo.openPull({ branch: branch("afk/1") }) };
  for (const [method, item] of Object.entries(targets)) {
    for (let n = 0; n < 120; n++) repo.comment(item, "Noise");
    github.fault(fault, { on: "POST .*/comments$", times: 1 });
    expect(await failureOf(tracker()[method](item.number, "Done", FIRST))).not.toBeInstanceOf(Rejected);
    await tracker()[method](item.number, "Done", AGAIN);
    expect(item.comments.filter(({ body }) => body.startsWith("Done"))).toHaveLength(1);
  }
});

test("a comment that never landed is posted by the next try", async () => {
  const { github, repo, tracker } = setUp();
  const issue = repo.addIssue();
  await tracker().comment(1, "Earlier", { key: "another", again: false });
  github.fault("down", { times: 1 });
  await failureOf(tracker().comment(1, "Done", FIRST));
  await tracker().comment(1, "Done", AGAIN);
  expect(issue.comments.map(({ body }) => body.split("\n")[0])).toEqual(["Earlier", "Done"]);
});

test("a marker counts only from the token's own user, and only as the last line", async () => {
  const { repo, tracker } = setUp();
  const [model, issue] = [repo.addIssue(), repo.addIssue()];
  await tracker().comment(1, "Done", FIRST);
  const { body } = model.comments[0];
  repo.comment(issue, body, "stranger");
  repo.comment(issue, body, "maintainer");
  repo.comment(issue, `${body}\n\nI disagree`, "owner");
  await tracker().comment(2, body, { key: "quotes it", again: false });

  await tracker().comment(2, "Done", AGAIN);

  expect(issue.comments).toHaveLength(5);
  expect((await tracker().issue(2)).comments.map(({ by }) => by.login)).toEqual(["stranger", "maintainer", "owner"]);
});

test("text past GitHub's limits is cut, and keeps its end and its marker", async () => {
  const { repo, tracker } = setUp();
  const long = `x${"🙂".repeat(50_000)}The end`;
  await tracker().createIssue(long, long, FIRST);
  await tracker().comment(1, long, FIRST);
  await tracker().comment(1, long, AGAIN);
  const { title, body, comments } = repo.get(1);
  expect(comments).toHaveLength(1);
  expect([title, body, comments[0].body].every((text) => text.isWellFormed())).toBe(true);
  for (const text of [body, comments[0].body]) expect(text).toContain("The end");
});

test.each(LOST)("an issue whose reply is lost (%s) is filed once, even if closed meanwhile", async (fault) => {
  const { github, repo, tracker } = setUp();
  github.fault(fault, { on: "POST .*/issues$", times: 1 });
  expect(await failureOf(tracker().createIssue("Next", "Do it", FIRST))).not.toBeInstanceOf(Rejected);
  repo.close(1);
  expect(await tracker().createIssue("Next", "Do it", AGAIN)).toBe(1);
  expect(repo.issues).toHaveLength(1);
  expect(await tracker().issue(1)).toMatchObject({ title: "Next", body: "Do it", labels: ["ready-for-agent"] });
});

test("a stranger's issue with afk's marker is not taken for afk's", async () => {
  const { repo, tracker } = setUp();
  await tracker().createIssue("Next", "Do it", FIRST);
  repo.get(1).author = "stranger";
  expect(await tracker().createIssue("Next", "Do it", AGAIN)).toBe(2);
});

test("closing marks an issue completed, and no stored answer outlives it", async () => {
  const { repo, tracker } = setUp();
  repo.addIssue();
  await Promise.all([tracker().readyIssues("polled"), tracker().states([1], "polled")]);
  await tracker().closeIssue(1);
  expect((await tracker().states([1], 60_000)).get(1)).toBe("completed");
  expect(await tracker().readyIssues(60_000)).toEqual([]);
});

test("a write to a missing issue, or without write access, is a definite no", async () => {
  const { repo, tracker } = setUp();
  repo.addIssue();
  repo.addLabel("in-review");
  const writesTo = (number) => [
    () => tracker().setLabel(number, "review"),
    () => tracker().setLabel(number, "human"),
    () => tracker().comment(number, "Done", FIRST),
    () => tracker().comment(number, "Done", AGAIN),
    () => tracker().closeIssue(number),
  ];
  for (const write of writesTo(99)) expect(await failureOf(write())).toBeInstanceOf(Rejected);
  repo.hasIssues = false;
  expect(await failureOf(tracker().createIssue("Next", "", FIRST))).toBeInstanceOf(Rejected);
  repo.permissions.owner = "read";
  for (const write of writesTo(1)) expect(await failureOf(write())).toBeInstanceOf(Rejected);
});
