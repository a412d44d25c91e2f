import { expect, test } from "bun:test";
import { DAY, MINUTE } from "../scripts/lib/rules/time.ts";
import { aftermath, atWork, outcomes, sharedLines, withIssue } from "./rig/endings.ts";
import { pushFiles } from "./rig/scratch.ts";
import { until } from "./rig/world.ts";

const PAUSE = "echo >> $SHARED/agents; signal working; await go";
const GREEN = `${PAUSE}; echo x > x; commit`;

/** The run ends while GitHub has the fault that `spoil` starts. Returns what ends the fault. */
async function endUnder(w, spoil) {
  await atWork(w);
  const mend = spoil();
  w.signal("go");
  await w.quiet();
  return mend;
}

test("a green run outlasts days of outage with no timeout and no second agent", async () => {
  await using w = await withIssue(GREEN);
  const mend = await endUnder(w, () => w.github.fault("down"));
  w.advance(3 * DAY);
  await w.ticks("reap", "janitor");
  expect(w.finals()).toEqual([]);
  mend();
  await w.ticks("reap", "launch");
  expect(aftermath(w)).toMatchObject({ outcome: "success", labels: ["in-review"], pushed: true });
  expect([w.repo.pulls.length, sharedLines(w, "agents").length]).toEqual([1, 1]);
});

test("an expired token delays the push and blames nobody", async () => {
  await using w = await withIssue(GREEN);
  await endUnder(w, () => w.github.accounts.delete(w.github.token));
  expect(w.finals()).toEqual([]);
  w.configure({ vars: { GITHUB_TOKEN: w.github.addToken("owner") } });
  await w.ticks("reap");
  expect(outcomes(w)).toEqual(["success"]);
});

test.each([
  ["the push", "POST .*/git-receive-pack"],
  ["the pull request", "POST .*/pulls$"],
])("a lost reply to %s gives one pull request, at the verified commit", async (_, on) => {
  await using w = await withIssue(GREEN);
  await endUnder(w, () => w.github.fault("write then 502", { on, times: 1 }));
  expect(w.github.requests.filter(({ status }) => status === 502)).toHaveLength(1);
  await w.ticks("reap");
  expect(w.finals()).toMatchObject([{ outcome: "success", verified_sha: w.tip("afk/1") }]);
  expect(w.repo.pulls).toHaveLength(1);
});

test("a failure is told once, after an outage longer than keep_logs and a lost reply to each comment", async () => {
  await using w = await withIssue(`${PAUSE}; labctl issue comment One; labctl issue comment Two; exit 1`);
  const mend = await endUnder(w, () => w.github.fault("down"));
  expect(aftermath(w)).toMatchObject({ outcome: "failed", labels: ["ready-for-agent"], comments: [] });
  w.advance(40 * DAY);
  await w.ticks("janitor");
  mend();
  w.github.fault("write then 502", { on: "POST .*/comments$" });
  await w.ticks("launch", "reap", "reap", "reap", "reap");
  const { labels, comments } = aftermath(w);
  expect(labels).toEqual(["ready-for-human"]);
  expect(comments.map((body) => body.slice(0, 3))).toEqual(["One", "Two", "afk"]);
  expect([w.state().owed, outcomes(w)]).toEqual([{}, ["failed"]]);
});

test("a reaper that is killed in the middle of a delivery is followed by one that completes it", async () => {
  await using w = await withIssue(`${PAUSE}; labctl issue comment One; exit 1`);
  (await endUnder(w, () => w.github.fault("down")))();
  w.github.latency = 50;
  const { child } = w.spawn("tick-reap.ts", "--now");
  await until(() => w.repo.get(1).comments.length > 0);
  child.kill("SIGKILL");
  await child.exited;
  await until(() => w.github.requests.every(({ status }) => status));
  w.github.latency = 0;
  await Promise.all([w.tick("reap"), w.tick("janitor")]);
  expect(aftermath(w).comments.map((body) => body.slice(0, 3))).toEqual(["One", "afk"]);
});

test("a rate limit is waited out, and then the tracker is told", async () => {
  await using w = await withIssue(`${PAUSE}; exit 1`);
  (await endUnder(w, () => w.github.fault("rate limit", { seconds: 600 })))();
  await w.ticks("reap");
  expect(aftermath(w).comments).toEqual([]);
  w.advance(11 * MINUTE);
  await w.ticks("reap");
  expect(aftermath(w)).toMatchObject({ labels: ["ready-for-human"], comments: [expect.any(String)] });
});

test("a branch that a person pushed during the run is not overwritten", async () => {
  await using w = await withIssue(GREEN);
  const theirs = await endUnder(w, () => pushFiles(w.remote, "afk/1", { theirs: "mine\n" }));
  expect([outcomes(w), w.tip("afk/1")]).toEqual([["push_refused"], theirs]);
  expect((await w.afk("requeue", "web", 1)).stderr).toContain("cannot start while afk/1 is on the remote");
  expect(w.tip("afk/1")).toBe(theirs);
});

test("neither an old merged pull request nor a fork's, from a branch of the same name, ends a run", async () => {
  await using w = await withIssue(`${PAUSE}; exit 1`);
  pushFiles(w.remote, "afk/1", { old: "old\n" });
  w.repo.merge(w.repo.openPull({ branch: "afk/1" }), "squash", { deleteBranch: true });
  await endUnder(w, () => w.repo.openPull({ branch: "afk/1", fork: "stranger/web", author: "stranger" }));
  expect(outcomes(w)).toEqual(["failed"]);
});
