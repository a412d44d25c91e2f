import { expect, test } from "bun:test";
import { Rejected } from "../scripts/lib/rules/errors.ts";
import { failureOf, numbers, trackedRepos } from "./rig/github/tracked.ts";
import { git, pushFiles } from "./rig/scratch.ts";

const setUp = trackedRepos();
const NEW = { head: "afk/1", base: "main", title: "Add a widget", body: "Closes #1", draft: false };

test("a PR is opened once, however often it is asked for", async () => {
  const { repo, tracker, branch } = setUp();
  branch("afk/1");
  const opened = await tracker().openPull({ ...NEW, draft: true });
  const [{ url, createdAt }] = repo.pulls;
  const head = git(repo.bare, "rev-parse", "afk/1");
  expect(opened).toEqual({
    number: 1,
    url,
    state: "open",
    draft: true,
    head,
    base: "main",
    createdAt,
    mergeCommit: null,
  });
  expect(await tracker().openPull(NEW)).toEqual(opened);
  expect(repo.pulls).toMatchObject([{ title: NEW.title, body: NEW.body }]);
});

test.each(["write then 502", "cut body"])("a PR whose reply is lost (%s) is found", async (fault) => {
  const { github, repo, tracker, branch } = setUp();
  branch("afk/1");
  github.fault(fault, { on: "POST .*/pulls$" });
  expect((await tracker().openPull(NEW)).number).toBe(1);
  expect(repo.pulls).toHaveLength(1);
});

test("a PR that exists but is not listed yet is unknown, not refused", async () => {
  const { repo, tracker, branch } = setUp();
  const catchUp = repo.lagLists();
  repo.openPull({ branch: branch("afk/1") });
  expect(await failureOf(tracker().openPull(NEW))).not.toBeInstanceOf(Rejected);
  catchUp();
  expect((await tracker().openPull(NEW)).number).toBe(1);
});

test("where drafts are not supported the PR is opened ready, and a long body keeps its closing line", async () => {
  const { repo, tracker, branch } = setUp();
  branch("afk/1");
  repo.drafts = false;
  const pull = { ...NEW, draft: true, title: "t".repeat(300), body: `${"b".repeat(70_000)}\nCloses #1` };
  expect((await tracker().openPull(pull)).draft).toBe(false);
  expect(repo.pulls[0].body).toEndWith("\nCloses #1");
});

test("a PR with no commits or no base is refused with GitHub's reason; an outage is no refusal", async () => {
  const { github, repo, tracker, branch } = setUp();
  git(repo.bare, "branch", "empty", "main");
  branch("afk/1");
  for (const [reason, change] of Object.entries({
    "No commits": { head: "empty" },
    "base invalid": { base: "gone" },
  })) {
    const error = await failureOf(tracker().openPull({ ...NEW, ...change }));
    expect(error).toBeInstanceOf(Rejected);
    expect(error.message).toContain(reason);
  }
  github.fault("down", { on: "POST .*/pulls$" });
  expect(await failureOf(tracker().openPull(NEW))).not.toBeInstanceOf(Rejected);
});

test("PRs from a branch come in every state, newest first, and never from a fork", async () => {
  const { repo, tracker, branch } = setUp();
  const name = branch("afk/1+a&b#c");
  repo.closePull(repo.openPull({ branch: name }));
  const mergeCommit = repo.merge(repo.openPull({ branch: name }), "squash");
  repo.openPull({ branch: name });
  for (const fork of ["stranger/widgets", "acme/widgets-fork"]) repo.openPull({ branch: name, fork });
  repo.openPull({ branch: branch("afk/2") });
  expect(await tracker().pullsFrom(name)).toMatchObject([
    { number: 3, state: "open", mergeCommit: null },
    { number: 2, state: "merged", mergeCommit },
    { number: 1, state: "closed", mergeCommit: null },
  ]);
});

test("a full last page that answers 304 can still have gained a successor", async () => {
  const { repo, tracker, branch } = setUp();
  const oldest = repo.openPull({ branch: branch("afk/2"), base: branch("afk/1") });
  const model = repo.openPull({ branch: branch("afk/3") });
  for (let n = 0; n < 99; n++)
    repo.file("PullRequest", "owner", "More", "", { branch: "x", base: "main", sha: model.sha });
  expect(await tracker().pullsInto("main")).toHaveLength(100);
  await tracker().retarget(oldest.number, "main");
  expect(await tracker().pullsInto("main")).toHaveLength(101);
});

test("a child that is retargeted first outlives its parent's branch", async () => {
  const { repo, tracker, branch } = setUp();
  const parent = repo.openPull({ branch: branch("afk/1") });
  const [child, left] = ["afk/2", "afk/3"].map((name) => repo.openPull({ branch: branch(name), base: "afk/1" }));
  expect(await tracker().pullsInto("afk/1")).toEqual(numbers([left, child]));
  expect(await failureOf(tracker().retarget(child.number, "gone"))).toBeInstanceOf(Rejected);

  await tracker().retarget(child.number, "main");
  repo.merge(parent, "squash", { deleteBranch: true });

  expect([child, left]).toMatchObject([{ state: "open", base: "main" }, { state: "closed" }]);
  expect(await tracker().pullsInto("afk/1")).toEqual([]);
  expect(await failureOf(tracker().retarget(left.number, "main"))).toBeInstanceOf(Rejected);
});

test("watching gives each PR's state and conflict, and leaves out what is no PR", async () => {
  const { repo, tracker, branch } = setUp();
  const [sha] = ["a", "b"].map((name) => pushFiles(repo.bare, name, { "README.md": name }));
  for (const name of ["a", "b", branch("c"), branch("d")]) repo.openPull({ branch: name });
  const mergeCommit = repo.merge(1);
  repo.closePull(3);
  repo.addIssue();
  expect(await tracker().watch([1, 2, 3, 4, 4, 5, 99, 2 ** 31], "live")).toMatchObject([
    { number: 1, state: "merged", head: sha, mergeCommit },
    { number: 2, state: "open", conflicting: true },
    { number: 3, state: "closed" },
    { number: 4, state: "open", conflicting: false },
  ]);
  repo.computingMergeable = true;
  expect((await tracker().watch([2], "polled"))[0].conflicting).toBeNull();
});

function withPull() {
  const rig = setUp();
  const pull = rig.repo.openPull({ branch: rig.branch("afk/1") });
  return { ...rig, pull, watch: async () => (await rig.tracker().watch([1], "polled"))[0] };
}

const bodies = (posts) => posts.map(({ body }) => body);

test("asks are the trusted /afk comments of all three kinds, oldest first", async () => {
  const { repo, tracker, pull, watch } = withPull();
  repo.addThread(pull, { body: "/afk inline" });
  repo.review(pull, "COMMENTED", "/afk summary");
  for (let n = 0; n < 110; n++) repo.comment(pull, "Noise", "stranger");
  repo.comment(pull, " /AFK plain");
  repo.comment(pull, "/afk from a stranger", "stranger");
  repo.edit(repo.comment(pull, "/afk fine"), { body: "/afk tampered" }, "stranger");
  for (const body of ["/afkward", "/afk/1 is the branch", "try /afk"]) repo.comment(pull, body);
  repo.addThread(pull, { body: "/afk unsent", pending: true });
  await tracker().commentOnPull(1, "/afk is how to ask", { key: "answer", again: false });
  expect(bodies((await watch()).asks)).toEqual(["/afk inline", "/afk summary", " /AFK plain"]);
});

test("changes stay requested until that trusted reviewer approves or is dismissed", async () => {
  const { repo, pull, watch } = withPull();
  Object.assign(repo.permissions, { second: "write", third: "write" });
  for (const by of ["maintainer", "second", "stranger"]) repo.review(pull, "CHANGES_REQUESTED", `by ${by}`, by);
  repo.review(pull, "CHANGES_REQUESTED", "by third", "third").state = "DISMISSED";
  repo.review(pull, "COMMENTED", "One more thing", "maintainer");
  repo.review(pull, "APPROVED", "", "second");
  expect(bodies((await watch()).changesRequested)).toEqual(["by maintainer"]);
});

test("a PR whose feedback cannot be read is left out, not shown as having none", async () => {
  const { github, repo, tracker, pull, watch } = withPull();
  repo.addThread(pull, { body: "/afk rename it", by: "maintainer" });
  const mend = github.fault("down", { on: "/permission" });
  expect(await watch()).toBeUndefined();
  expect((await failureOf(tracker().threads(1))).message).toContain("maintainer");
  mend();
  github.brokenFields = ["reviews"];
  expect(await watch()).toBeUndefined();
});

test("threads are the unresolved ones, with only their trusted and sent comments", async () => {
  const { repo, tracker, pull } = withPull();
  for (let n = 0; n < 100; n++) repo.addThread(pull, { body: "Settled" }).resolved = true;
  repo.addThread(pull, { body: "Only a stranger", by: "stranger" });
  const thread = repo.addThread(pull, { path: "a.ts", line: 7, body: "Rename it", by: "maintainer" });
  for (let n = 0; n < 60; n++) repo.reply(thread, "Noise", "stranger");
  repo.reply(thread, "Agreed");
  repo.reply(thread, "Unsent", "owner", true);
  const comments = [
    { login: "maintainer", body: "Rename it" },
    { login: "owner", body: "Agreed" },
  ];
  expect(await tracker().threads(1)).toEqual([{ path: "a.ts", line: 7, comments }]);
});
