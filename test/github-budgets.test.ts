import { expect, setSystemTime, test } from "bun:test";
import { readdirSync, rmSync } from "node:fs";
import { DAY, MINUTE } from "../scripts/lib/rules/time.ts";
import { numbers, trackedRepos } from "./rig/github/tracked.ts";

const setUp = trackedRepos();

test("planning 50 issues with blockers takes three requests and writes nothing", async () => {
  const { github, repo, home, tracker } = setUp();
  const blockers = Array.from({ length: 50 }, () => repo.addIssue({ labels: [] }).number);
  for (const n of blockers) repo.addIssue({ body: `Blocked by #${n}`, author: "maintainer", labelledBy: "maintainer" });
  const planner = tracker();

  const issues = await planner.readyIssues("live");
  expect(await planner.about()).toEqual({ defaultBranch: "main", public: true });
  const states = await planner.states(blockers, "live");

  expect(issues.filter(({ labelled }) => labelled.by.trusted)).toHaveLength(50);
  expect([...states.values()]).toEqual(Array(50).fill("open"));
  expect(github.requests).toHaveLength(3);
  expect(readdirSync(home.root)).toEqual([]);
});

test.each([0, 3, 100, 200])("idling over %d ready issues is free, however long", async (count) => {
  const { github, repo, tracker, cost } = setUp();
  const blocker = repo.addIssue({ labels: [] });
  github.addRepo("acme/parts").addIssue();
  repo.permissions.gone = null;
  for (let n = 0; n < count; n++) repo.comment(repo.addIssue({ labelledBy: "maintainer" }), "Me too", "gone");
  const tick = async () => {
    const idle = tracker();
    const states = await idle.states([blocker.number, 999, "acme/parts#1"], "polled");
    return [await idle.readyIssues("polled"), states, await idle.about(), await idle.remote()];
  };
  const first = await tick();
  expect(first[0]).toHaveLength(count);

  for (const wait of [MINUTE, 20 * MINUTE, 40 * DAY]) {
    setSystemTime(Date.now() + wait);
    expect(await cost(async () => expect(await tick()).toEqual(first))).toBe(0);
  }
});

test("polling sees every kind of change, and agrees with a live read and with an empty cache", async () => {
  const { repo, home, tracker } = setUp();
  const [issue, other] = [repo.addIssue({ labelledBy: "maintainer" }), repo.addIssue({ labels: [] })];
  let comment;
  const changes = [
    () => (comment = repo.comment(issue, "First")),
    () => repo.edit(comment, { body: "Second" }, "stranger"),
    () => repo.edit(issue, { body: "Changed" }),
    () => repo.edit(issue, { title: "Renamed" }),
    () => repo.addBlocker(issue, other),
    () => repo.removeBlocker(issue, other),
    () => repo.addSubIssue(issue, other),
    () => issue.comments.pop(),
    () => repo.label(other, "Ready-For-Agent"),
    () => repo.unlabel(other, "ready-for-agent"),
    () => {
      repo.permissions.maintainer = "read";
      setSystemTime(Date.now() + 20 * MINUTE);
    },
    () => repo.close(issue),
  ];
  let before = await tracker().readyIssues("polled");
  for (const change of changes) {
    change();
    const polled = await tracker().readyIssues("polled");
    expect(polled).not.toEqual(before);
    expect(polled).toEqual(await tracker({ name: "uncached" }).readyIssues("live"));
    before = polled;
  }
  repo.reopen(issue);
  const warm = await tracker().readyIssues("polled");
  rmSync(home.cache(), { recursive: true });
  expect(await tracker().readyIssues("polled")).toEqual(warm);
});

test("an edited comment is seen even when many newer comments follow it", async () => {
  const { repo, tracker } = setUp();
  const [comment, busy] = [repo.comment(repo.addIssue(), "First"), repo.addIssue({ labels: [] })];
  await tracker().readyIssues("polled");
  repo.edit(comment, { body: "Second" });
  for (let n = 0; n < 40; n++) repo.comment(busy, "Noise");
  expect((await tracker().readyIssues("polled"))[0].comments[0].body).toBe("Second");
});

test("among many pages, a change rereads one issue, and a full last page can still grow", async () => {
  const { github, repo, tracker } = setUp();
  const late = repo.addIssue({ labels: [] });
  for (let n = 0; n < 200; n++) repo.addIssue();
  expect(await tracker().readyIssues("live")).toHaveLength(200);
  await tracker().readyIssues("polled");
  github.requests.length = 0;

  setSystemTime(Date.now() + MINUTE);
  repo.label(late, "ready-for-agent");

  expect(numbers(await tracker().readyIssues("polled"))).toEqual(numbers(repo.issues));
  expect(github.requests.flatMap(({ query }) => query.match(/issue\(number: \d+/g) ?? [])).toEqual(["issue(number: 1"]);
});

test("polled states follow blockers here and in other repos", async () => {
  const { github, repo, tracker } = setUp();
  const parts = github.addRepo("acme/parts");
  const [here, there] = [repo.addIssue(), parts.addIssue()];
  const read = async () => Object.fromEntries(await tracker().states([1, 2, "acme/parts#1"], "polled"));
  expect(await read()).toEqual({ 1: "open", 2: "missing", "acme/parts#1": "open" });
  repo.close(here);
  repo.addIssue();
  parts.close(there, "not_planned");
  expect(await read()).toEqual({ 1: "completed", 2: "open", "acme/parts#1": "dropped" });
});

test("a recent list is reused without a request, but not after afk files an issue", async () => {
  const { github, repo, tracker } = setUp();
  repo.addIssue();
  await tracker().readyIssues("polled");
  github.requests.length = 0;
  expect(numbers(await tracker().readyIssues(MINUTE))).toEqual([1]);
  expect(github.requests).toEqual([]);
  await tracker().createIssue("Next", "Do it", { key: "next", again: false });
  expect(numbers(await tracker().readyIssues(MINUTE))).toEqual([1, 2]);
});

test.each([false, true, "no rollup"])("watching 20 settled PRs costs one request (fine-grained: %p)", async (fine) => {
  const { github, repo, tracker, cost, branch } = setUp();
  github.account.fineGrained = fine;
  const pulls = Array.from({ length: 20 }, (_, n) => repo.openPull({ branch: branch(`afk/${n}`) }));
  repo.ci = (sha) => [{ conclusion: sha === pulls[0].sha ? "failure" : "success" }];
  repo.edit(repo.comment(pulls[1], "/afk rename it", "maintainer"), { body: "/afk rename them" }, "maintainer");
  const first = await tracker().watch(numbers(pulls), "polled");
  expect(first.map(({ checks }) => checks.state)).toEqual(["red", ...Array(19).fill("green")]);

  setSystemTime(Date.now() + 10 * MINUTE);
  expect(await cost(async () => expect(await tracker().watch(numbers(pulls), "polled")).toEqual(first))).toBe(1);
});

test("ten green issues go from labels to PRs with CI read in at most 41 requests", async () => {
  const { github, repo, tracker, branch } = setUp();
  for (let n = 0; n < 10; n++) repo.addIssue({ author: "maintainer", labelledBy: "maintainer" });
  repo.ci = () => [{ conclusion: "success" }];
  let watched;

  await tracker().readyIssues("polled");
  for (const { number } of repo.issues) {
    await tracker().readyIssues(MINUTE);
    await tracker().about();
    await tracker().remote();
    await tracker().issue(number);
    await tracker().pullsFrom(`afk/${number}`);
    await tracker().openPull({ head: branch(`afk/${number}`), base: "main", title: "T", body: "B", draft: false });
    await tracker().setLabel(number, "review");
    if (number % 5 > 0) continue;
    await tracker().readyIssues("polled");
    watched = await tracker().watch(numbers(repo.pulls), "polled");
  }

  expect(repo.issues.map(({ labels }) => labels)).toEqual(Array(10).fill(["in-review"]));
  expect(watched.map(({ checks }) => checks.state)).toEqual(Array(10).fill("green"));
  expect(github.counted.length).toBeLessThanOrEqual(41);
});

test("finding no PR on a new branch is free, and one that exists is still found", async () => {
  const { repo, tracker, cost, branch } = setUp();
  await tracker().pullsFrom("afk/1");
  expect(await cost(async () => expect(await tracker().pullsFrom("afk/2")).toEqual([]))).toBe(0);
  expect(await cost(async () => expect(await tracker().pullsInto("afk/2")).toEqual([]))).toBe(0);
  const pull = repo.openPull({ branch: branch("afk/2") });
  expect(numbers(await tracker().pullsFrom("afk/2"))).toEqual([pull.number]);
  expect(await tracker().pullsInto("main")).toEqual([pull.number]);
});

test("only a write loads octokit", async () => {
  const { repo, home, source } = setUp();
  repo.addIssue();
  const script = `
    import { homeAt } from "./scripts/lib/host/home.ts";
    import { openTracker } from "./scripts/lib/tracker/tracker.ts";
    const tracker = await openTracker(homeAt(${JSON.stringify(home.root)}), ${JSON.stringify(source)});
    const { length } = await tracker.readyIssues("polled");
    const isLoaded = () => Object.keys(require.cache).some((path) => path.includes("octokit"));
    const afterReading = isLoaded();
    await tracker.closeIssue(1);
    console.log(length, afterReading, isLoaded());`;
  const said = await Bun.$`${process.execPath} -e ${script}`
    .cwd(`${import.meta.dir}/..`)
    .env(process.env)
    .text();
  expect(said).toBe("1 false true\n");
});
