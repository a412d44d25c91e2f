import { expect, test } from "bun:test";
import { openLedger } from "../scripts/lib/ledger/ledger.ts";
import { MINUTE } from "../scripts/lib/rules/time.ts";
import { git } from "./rig/scratch.ts";
import { stackWorld } from "./rig/stacks.ts";

const GREEN = [{ conclusion: "success" }];
const RED = [{ name: "unit", conclusion: "failure", log: "expected 2, got 3" }, ...GREEN];
const RUNNING = [{ conclusion: null }];

async function withPulls(issues, settings = {}) {
  const w = await stackWorld({ tracker: "github", settings });
  await w.addIssues(...issues);
  await w.night();
  return Object.assign(w, {
    setCi: (issue, checks) => w.repo.setChecks(w.tip(`afk/${issue}`), checks),
    async ci() {
      await w.ticks("janitor");
      return Object.values(w.state().repos.web.claims).map(({ pr }) => pr.ci);
    },
  });
}

test("each CI state is told apart, red goes to a person and carries no stack, and by default nothing is fixed", async () => {
  await using w = await withPulls([[], [], { body: "Verify: true" }, { body: "Verify: true" }]);
  expect(await w.ci()).toEqual(Array(4).fill("pending"));
  for (const [at, checks] of [GREEN, RED, RUNNING].entries()) w.setCi(at + 1, checks);
  w.advance(3 * MINUTE);
  expect(await w.ci()).toEqual(["green", "red", "pending", "none"]);
  w.advance(15 * MINUTE);
  expect(await w.ci()).toEqual(["green", "red", "no_verdict", "none"]);
  expect((await w.ok("status")).match(/^.*unproven.*$/gm)).toEqual([expect.stringContaining(w.pull(3).url)]);
  expect(w.issue(2)).toMatchObject({
    labels: ["ready-for-human"],
    comments: [expect.stringMatching(/CI is red.*`unit`\./)],
  });

  await w.addIssues([2]);
  w.repo.review(w.pull(1), "CHANGES_REQUESTED", "Not like this.");
  w.push("main", { "issue-4.txt": "a conflict\n" });
  await w.settle();
  expect(w.state().repos.web.claims[4].pr.conflicting).toBe(true);
  expect(w.finals()).toHaveLength(4);
  expect((await w.json("plan"))[0].reason).toBe("it is blocked: CI is red on the pull request of #2");

  w.setCi(2, RUNNING);
  expect((await w.ci())[1]).toBe("pending");
  w.setCi(2, GREEN);
  await w.ticks("janitor");
  expect(w.issue(2)).toMatchObject({ labels: ["in-review"], comments: [expect.anything()] });
});

test("a read that fails or is refused is never red, and a fine-grained token reads Actions instead", async () => {
  await using w = await withPulls([[], []], { fix_on: ["ci"] });
  w.setCi(1, GREEN);
  expect(await w.ci()).toEqual(["green", "pending"]);
  w.repo.ci = () => RED;
  w.setCi(1, RED);
  w.advance(3 * MINUTE);

  const up = w.github.fault("down");
  expect(await w.ci()).toEqual(["green", "pending"]);
  up();
  w.github.brokenFields = ["statusCheckRollup"];
  expect(await w.ci()).toEqual(["green", "pending"]);
  w.github.brokenFields = [];
  w.github.account.fineGrained = true;
  const allow = w.github.fault("status", { status: 403, on: "/actions/" });
  w.advance(15 * MINUTE);
  expect(await w.ci()).toEqual(["green", "no_verdict"]);
  await w.night();
  expect([w.fixes(), w.issue(1).labels, w.issue(2).labels]).toEqual([[], ["in-review"], ["in-review"]]);
  allow();
  expect(await w.ci()).toEqual(["red", "red"]);
});

test("red CI ends green with no person, and a child that was red for its parent's fault needs no agent", async () => {
  const agent = 'if grep -q "expected 2, got [3]" "$AFK_PROMPT_FILE"; then touch mended; else touch one; fi; commit';
  await using w = await withPulls([{ agent }, [1]], { fix_on: ["ci"] });
  w.repo.ci = (sha) => (w.filesOn(sha).includes("mended") ? GREEN : RED);
  await w.settle();
  expect(await w.ci()).toEqual(["green", "green"]);
  expect(w.fixes().map(({ issue, outcome, attempts }) => [issue, outcome, attempts])).toEqual([
    [1, "success", 1],
    [2, "success", 0],
  ]);
  expect(w.issue(1)).toMatchObject({ labels: ["in-review"], comments: [] });
});

test("CI that stays red goes to a person after exactly max_fixes runs, who can still ask for more", async () => {
  await using w = await withPulls([[]], { fix_on: ["ci"] });
  w.repo.ci = () => RED;
  await w.settle();
  await w.settle();
  await w.settle();
  expect(w.fixes().map(({ outcome }) => outcome)).toEqual(["success", "success"]);
  expect(w.issue(1)).toMatchObject({
    labels: ["ready-for-human"],
    comments: [expect.stringContaining("tried 2 fixes")],
  });
  await w.say(1, "/afk once more");
  await w.settle();
  expect(w.fixes()).toHaveLength(3);
});

test("a janitor tick over 20 unchanged pull requests makes one counted request", async () => {
  await using w = await withPulls([[]]);
  // Nineteen more runs would only cost time, so the first one's row is repeated for their pull requests.
  const [row] = w.finals();
  for (let count = 1; count < 20; count++) {
    const { number: issue } = w.repo.addIssue({ labels: ["in-review"] });
    git(w.remote, "branch", `afk/${issue}`, "afk/1");
    const pull = w.repo.openPull({ branch: `afk/${issue}` });
    await openLedger(w.home).write(() => [
      { ...row, id: `web-${issue}-0`, issue, branch: pull.branch, pr: pull.number, pr_url: pull.url },
    ]);
  }
  w.repo.ci = () => GREEN;
  w.repo.review(w.pull(1), "CHANGES_REQUESTED", "Not like this.");
  for (const fineGrained of [false, true]) {
    w.github.account.fineGrained = fineGrained;
    expect(await w.ci()).toEqual(Array(20).fill("green"));
    const [requests, events] = [w.github.counted.length, w.events().length];
    w.advance(30 * MINUTE);
    await w.ticks("janitor");
    expect(w.github.counted.slice(requests).map(({ path }) => path)).toEqual(["/graphql"]);
    expect(w.events()).toHaveLength(events);
  }
});
