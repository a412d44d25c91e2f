import { expect, test } from "bun:test";
import { failureOf, trackedRepos } from "./rig/github/tracked.ts";

const setUp = trackedRepos();
const GREEN = { name: "lint", conclusion: "success" };
const RED = { name: "test", conclusion: "failure" };

function withPull(fineGrained = false) {
  const rig = setUp();
  rig.github.account.fineGrained = fineGrained;
  const { sha } = rig.repo.openPull({ branch: rig.branch("afk/1") });
  async function checks(given) {
    rig.repo.setChecks(sha, given);
    return (await rig.tracker().watch([1], "polled"))[0].checks;
  }
  return { ...rig, sha, checks };
}

const CASES = {
  "nothing has registered": [[], "none"],
  "runs passed, and there is no status": [
    [GREEN, { conclusion: "skipped" }, { name: "x", conclusion: "neutral" }],
    "green",
  ],
  "a status passed, and there is no run": [[{ ...GREEN, kind: "status" }], "green"],
  "a run is going": [[GREEN, { conclusion: null }], "pending"],
  "a status is pending": [[GREEN, { kind: "status" }], "pending"],
  "a run awaits approval": [[{ conclusion: "action_required" }], "pending"],
  "a run failed": [[GREEN, RED], "red", "test"],
  "a run failed beside one that is going": [[{ name: "slow", workflow: "Other" }, RED], "red", "test"],
  "a run timed out": [[{ conclusion: "timed_out" }], "red", "test"],
  "a run was cancelled": [[{ conclusion: "cancelled" }], "red", "test"],
  "a status has an error": [[GREEN, { name: "ci/old", kind: "status", conclusion: "error" }], "red", "ci/old"],
  "another workflow's job of that name passed": [[RED, { conclusion: "success", workflow: "Other" }], "red", "test"],
  "the failure is past the first page": [
    [...Array.from({ length: 120 }, (_, n) => ({ ...GREEN, name: `${n}` })), RED],
    "red",
    "test",
  ],
};

test.each([false, true, "no rollup"])("each CI state is told apart (fine-grained: %p)", async (fineGrained) => {
  const { checks } = withPull(fineGrained);
  for (const [when, [given, state, ...failing]] of Object.entries(CASES)) {
    expect({ when, ...(await checks(given)) }).toEqual({ when, state, failing });
  }
});

test("a run that a later one replaced does not count", async () => {
  const { checks } = withPull();
  expect((await checks([{ conclusion: "cancelled" }, { conclusion: "success", run: 2 }])).state).toBe("green");
});

test("another app's failing check is red, or unknown to a token that cannot see it", async () => {
  const given = [GREEN, { ...RED, kind: "app" }];
  expect((await withPull().checks(given)).state).toBe("red");
  expect((await withPull(true).checks(given)).state).toBe("unknown");
});

test("a failed read is unknown, never red or green", async () => {
  const { github, checks } = withPull();
  for (const field of ["statusCheckRollup", "status", "contexts", "conclusion"]) {
    github.brokenFields = [field];
    for (const check of [RED, GREEN]) expect(await checks([check])).toEqual({ state: "unknown", failing: [] });
  }
  github.brokenFields = [];
  github.account.fineGrained = true;
  for (const status of [403, 502]) {
    github.fault("status", { status, on: "/actions/runs", times: 1 });
    expect((await checks([RED])).state).toBe("unknown");
  }
});

test.each([false, true])("failing checks give the end of their logs (fine-grained: %p)", async (fineGrained) => {
  const { repo, tracker, sha } = withPull(fineGrained);
  repo.setChecks(sha, [
    GREEN,
    { ...RED, log: `${"noise\n".repeat(20_000)}expected 2, got 3` },
    { ...RED, name: "scan", kind: "app", log: "1 finding" },
    { ...RED, name: "ci/old", kind: "status", log: "Build failed" },
  ]);
  const [job, ...others] = await tracker().failingLogs(sha);
  expect(job.name).toBe("test");
  expect(job.tail).toEndWith("\nnoise\nexpected 2, got 3");
  expect(job.tail.length).toBeLessThanOrEqual(16_000);
  const seen = fineGrained ? [] : [{ name: "scan", tail: "1 finding" }];
  expect(others).toEqual([...seen, { name: "ci/old", tail: "Build failed" }]);
});

test("a replaced run's log is not handed to a fix", async () => {
  const { repo, tracker, sha } = withPull();
  repo.setChecks(sha, [
    { conclusion: "cancelled", log: "old" },
    { ...RED, run: 2, log: "new" },
  ]);
  expect(await tracker().failingLogs(sha)).toEqual([{ name: "test", tail: "new" }]);
});

test("a token that may not read Actions gets the check runs, and one that may read neither an error", async () => {
  const { github, repo, tracker, sha } = withPull();
  repo.setChecks(sha, [RED]);
  github.fault("status", { status: 403, on: "/actions/" });
  expect(await tracker().failingLogs(sha)).toEqual([{ name: "test", tail: "" }]);
  github.account.fineGrained = true;
  expect((await failureOf(tracker().failingLogs(sha))).message).toContain("403");
});

test("a log that has expired still names its check, and an unreadable list is an error", async () => {
  const { github, repo, tracker, sha } = withPull();
  repo.setChecks(sha, [{ ...RED, log: "gone" }]);
  for (const on of ["/logs$", "/job-logs/"]) {
    github.fault("status", { status: 410, on, times: 1 });
    expect(await tracker().failingLogs(sha)).toEqual([{ name: "test", tail: "" }]);
  }
  github.fault("down", { on: "/check-runs" });
  expect((await failureOf(tracker().failingLogs(sha))).message).toContain("503");
});
