import { expect, test } from "bun:test";
import { classify, pullOfRun, SLEEP_GAP } from "../scripts/lib/rules/classify.ts";

const DEADLINE = 1_000_000;
const RUNNING = { guarded: true, session: "alive", verdict: null, pull: null, fullDisk: null, deadline: DEADLINE };
const [pull, verdict, fullDisk] = [{ number: 1 }, { outcome: "failed" }, { cause: "disk", reason: "no room" }];
const late = { now: DEADLINE + 1 };

test.each([
  ["a live session within its budget goes on", {}, "running"],
  ["the start guard outranks everything", { session: "unrecorded", pull, verdict, ...late }, "running"],
  ["no session and no guard is a failed launch", { session: "unrecorded", guarded: false }, "launch_failed"],
  ["a session needs no guard once it is recorded", { guarded: false }, "running"],
  ["a pull request beats a verdict", { pull, verdict }, "pull"],
  ["a pull request beats death", { pull, session: "dead" }, "pull"],
  ["a pull request beats timeout", { pull, ...late }, "pull"],
  ["a verdict beats death and timeout", { verdict, session: "dead", ...late }, "verdict"],
  ["a verdict counts while the tracker is down", { verdict, session: "dead", pull: "unreadable" }, "verdict"],
  ["death beats timeout", { session: "dead", ...late }, "death"],
  ["death waits for the tracker", { session: "dead", pull: "unreadable", ...late }, "running"],
  ["a timeout does not wait for the tracker", { pull: "unreadable", ...late }, "timeout"],
  ["a reboot is no death", { session: "rebooted" }, "deferred"],
  ["dying on a full disk is no death", { session: "dead", fullDisk }, "deferred"],
  ["a millisecond before the deadline is no timeout", { now: DEADLINE - 1 }, "running"],
  ["now == deadline is a timeout", { now: DEADLINE }, "timeout"],
  ["sleeping through the deadline is no timeout", { ...late, beat: DEADLINE - SLEEP_GAP }, "deferred"],
  ["a session that saw its deadline has timed out", { now: 2 * DEADLINE, beat: DEADLINE }, "timeout"],
  ["a run with no deadline never times out", { deadline: null, ...late }, "running"],
])("%s", (_, change, expected) => {
  const { now = 0 } = change;
  const found = classify({ ...RUNNING, now, beat: now, ...change });
  expect(found.outcome ?? found.is).toBe(expected);
});

const [BEFORE, START, AFTER] = ["01", "02", "03"].map((day) => `2026-01-${day}T00:00:00Z`);

test.each([
  ["an open one", { state: "open", createdAt: BEFORE }, true],
  ["one opened and merged during the run", { state: "merged", createdAt: AFTER }, true],
  ["one merged under an earlier claim", { state: "merged", createdAt: BEFORE }, false],
  [
    "a merged one with the pushed head, whatever the clocks say",
    { state: "merged", createdAt: BEFORE, head: "ours" },
    true,
  ],
  ["a closed one", { state: "closed", createdAt: AFTER }, false],
  ["a closed one with the pushed head", { state: "closed", createdAt: AFTER, head: "ours" }, true],
])("whether a pull request ends a run: %s", (_, fields, ends) => {
  const found = { head: "other", ...fields };
  expect(pullOfRun([found], START, "ours")).toBe(ends ? found : null);
});
