import { expect, setSystemTime, test } from "bun:test";
import { DAY, MINUTE } from "../scripts/lib/rules/time.ts";
import { failureOf, numbers, trackedRepos } from "./rig/github/tracked.ts";

const setUp = trackedRepos();
const repeat = (count, act) => Array.from({ length: count }, (_, n) => act(n));

test.each(["live", "polled"])("a %s list has the open ready issues, lowest first, and no PRs", async (freshness) => {
  const { repo, tracker, branch } = setUp({ labels: { ready: "Go & run #1", review: "r", human: "h" } });
  const labels = ["go & RUN #1"];
  repeat(105, () => repo.addIssue({ labels }));
  repo.close(2);
  repo.unlabel(3, labels[0]);
  repo.label(repo.openPull({ branch: branch("feature") }), labels[0]);
  expect(numbers(await tracker().readyIssues(freshness))).toEqual([1, ...repeat(102, (n) => n + 4)]);
});

test("an issue is read with its labeller, edits, comments and links", async () => {
  const { github, repo, tracker } = setUp();
  const issue = repo.addIssue({ title: "Old", body: "First", author: "stranger", labelledBy: "maintainer" });
  const comment = repo.comment(issue, "Hello", "maintainer");
  repo.edit(issue, { body: "Second" }, "stranger");
  repo.edit(issue, { title: "New" }, "maintainer");
  repo.addBlocker(issue, repo.addIssue());
  repo.addBlocker(issue, github.addRepo("acme/parts").addIssue());
  repo.close(2);
  repo.addSubIssue(issue, 2);
  const stranger = { login: "stranger", trusted: false };
  const maintainer = { login: "maintainer", trusted: true };

  expect(await tracker().issue(1)).toEqual({
    number: 1,
    title: "New",
    body: "Second",
    url: issue.url,
    open: true,
    labels: ["ready-for-agent"],
    author: stranger,
    labelled: { id: issue.events[0].nodeId, by: maintainer, at: issue.events[0].createdAt },
    edits: [
      { by: stranger, at: issue.edits[0].at },
      { by: maintainer, at: issue.events[1].createdAt },
    ],
    comments: [{ id: comment.nodeId, by: maintainer, at: comment.createdAt, body: "Hello", edits: [] }],
    links: [2, "acme/parts#1"],
    hasSubIssues: true,
  });
});

test("a number that names no issue is null, and a repo that cannot be seen is an error", async () => {
  const { repo, tracker, branch } = setUp();
  const pull = repo.openPull({ branch: branch("feature") });
  for (const number of [pull.number, 99, 0, -1, 1.5, 2 ** 31]) expect(await tracker().issue(number)).toBeNull();
  expect((await failureOf(tracker({ github: "acme/nothing" }).issue(1))).message).toContain("acme/nothing");
});

test("a lagging list nominates, and the read by number is current", async () => {
  const { repo, tracker } = setUp();
  repo.addIssue();
  repo.lagLists();
  repo.close(1);
  expect(numbers(await tracker().readyIssues("live"))).toEqual([1]);
  expect(await tracker().readyIssues("polled")).toEqual([]);
  expect((await tracker().issue(1)).open).toBe(false);
});

test("long histories are read whole, so many later edits cannot bury a stranger's", async () => {
  const { repo, tracker } = setUp();
  const issue = repo.addIssue({ author: "stranger", labels: repeat(60, (n) => `area-${n}`) });
  repo.label(issue, "ready-for-agent", "maintainer");
  const comment = repo.comment(issue, "First");
  for (const post of [issue, comment]) {
    repeat(150, (n) => repo.edit(post, { body: `${n}` }, n === 0 ? "stranger" : "owner"));
  }
  repeat(170, (n) => repo.comment(issue, `${n}`));

  const read = await tracker().issue(1);

  expect([read.labels.length, read.comments.length, read.labelled.by.login]).toEqual([61, 171, "maintainer"]);
  for (const { edits } of [read, read.comments[0]]) {
    expect(edits.map(({ by }) => by.trusted)).toEqual([false, ...Array(149).fill(true)]);
  }
});

test("the latest labelling counts, and has an id of its own", async () => {
  const { repo, tracker } = setUp();
  repo.addIssue({ author: "stranger", labelledBy: "stranger" });
  const byTemplate = (await tracker().issue(1)).labelled;
  repo.unlabel(1, "ready-for-agent");
  repo.label(1, "ready-for-agent", "maintainer");
  repo.label(1, "bug", "stranger");
  const again = (await tracker().issue(1)).labelled;
  expect([byTemplate.by.trusted, again.by.trusted]).toEqual([false, true]);
  expect(again.id).not.toBe(byTemplate.id);
});

test("an edit in the label's own second is kept, with a time that compares as text", async () => {
  const { github, repo, tracker } = setUp();
  github.wholeSeconds = true;
  setSystemTime(new Date("2030-01-01T00:00:00Z"));
  repo.edit(repo.addIssue({ author: "stranger" }), { body: "Changed" }, "stranger");
  const { edits, labelled } = await tracker().issue(1);
  expect([labelled.at, ...edits.map(({ at }) => at)]).toEqual(Array(2).fill("2030-01-01T00:00:00.000Z"));
});

test("trust is write access or the trusted setting, and an app is not the person of the same name", async () => {
  const { repo, tracker } = setUp({ trusted: ["Friend", "helper", "other[bot]"] });
  Object.assign(repo.permissions, { a: "admin", m: "maintain", w: "write", t: "triage", r: "read", gone: null });
  const trusted = ["a", "m", "w", "owner", "friend", "helper[bot]", "other[bot]"];
  const others = ["t", "r", "gone", "stranger", "other", "owner[bot]", "w[bot]", null];
  repo.addIssue();
  for (const login of [...trusted, ...others]) repo.comment(1, "Hello", login);
  const { comments } = await tracker().issue(1);
  expect(comments.map(({ by }) => by.trusted)).toEqual([...trusted.map(() => true), ...others.map(() => false)]);
});

test.each([403, 502])("a permission that answers %d is unknown, and is asked for again", async (status) => {
  const { github, repo, tracker } = setUp();
  repo.addIssue({ labelledBy: "maintainer" });
  github.fault("status", { status, on: "/permission", times: 1 });
  expect((await tracker().issue(1)).labelled.by.trusted).toBeNull();
  expect((await tracker().issue(1)).labelled.by.trusted).toBe(true);
});

test.each([4 * MINUTE, -DAY])("withdrawn access is noticed once the clock moves by %d ms", async (step) => {
  const { repo, tracker } = setUp();
  repo.addIssue({ labelledBy: "maintainer" });
  expect((await tracker().issue(1)).labelled.by.trusted).toBe(true);
  repo.permissions.maintainer = "read";
  setSystemTime(Date.now() + step);
  expect((await tracker().issue(1)).labelled.by.trusted).toBe(false);
});

test("a blocker that the token cannot see makes the links unknown", async () => {
  const { github, repo, tracker } = setUp();
  const hidden = github.addRepo("acme/secret", { private: true });
  hidden.permissions = {};
  repo.addBlocker(repo.addIssue(), hidden.addIssue());
  expect((await tracker().issue(1)).links).toBeNull();
});

test.each(["blockedBy", "userContentEdits", "timelineItems", "comments"])(
  "a failed %s fails the read",
  async (field) => {
    const { github, repo, tracker } = setUp();
    repo.addIssue();
    github.brokenFields = [field];
    for (const read of [
      () => tracker().issue(1),
      () => tracker().readyIssues("live"),
      () => tracker().readyIssues(0),
    ]) {
      expect((await failureOf(read())).message).toContain("Something went wrong");
    }
    github.brokenFields = [];
    expect(numbers(await tracker().readyIssues("polled"))).toEqual([1]);
  },
);

test("an Enterprise server without dependencies works, and is found out once", async () => {
  const { github, repo, tracker, cost } = setUp();
  const enterprise = () => tracker({ api_url: `${github.url}/api/v3/` });
  github.oldEnterprise = true;
  repo.addIssue();
  expect(await enterprise().readyIssues("polled")).toMatchObject([{ links: [], hasSubIssues: false }]);
  expect(await cost(() => enterprise().issue(1))).toBe(1);
  await enterprise().comment(1, "Hello", { key: "k", again: false });
  expect(repo.get(1).comments).toHaveLength(1);
  expect(github.requests.filter(({ path }) => !/^\/api\/(graphql$|v3\/repos\/)/.test(path))).toEqual([]);
});

test.each(["live", "polled"])("%s states tell delivered from closed, and omit the unreadable", async (freshness) => {
  const { github, repo, tracker, branch } = setUp();
  repo.addIssue();
  for (const reason of ["completed", "not_planned", "duplicate"]) repo.close(repo.addIssue(), reason);
  repo.merge(repo.openPull({ branch: branch("a") }));
  repo.closePull(repo.openPull({ branch: branch("b") }));
  github.addRepo("acme/parts").addIssue();
  const unreadable = ["acme/nothing#1", 'a/b") { id } #1', "../..#1", 2 ** 31];

  const states = await tracker().states([1, 2, 3, 4, 5, 6, 7, "acme/parts#1", ...unreadable], freshness);

  expect(Object.fromEntries(states)).toEqual({
    ...{ 1: "open", 2: "completed", 3: "dropped", 4: "dropped", 5: "merged", 6: "unmerged", 7: "missing" },
    "acme/parts#1": "open",
  });
});

test("a stored state is not served while GitHub cannot confirm it", async () => {
  const { github, repo, tracker } = setUp();
  repo.close(repo.addIssue());
  expect((await tracker().states([1], "polled")).get(1)).toBe("completed");
  repo.reopen(1);
  const mend = github.fault("down");
  expect((await tracker().states([1], "polled")).size).toBe(0);
  mend();
  expect((await tracker().states([1], "polled")).get(1)).toBe("open");
});
