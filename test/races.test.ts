/** One real process is held at a chosen step while others run. */
import { expect, test } from "bun:test";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HOUR } from "../scripts/lib/rules/time.ts";
import { pushFiles } from "./rig/scratch.ts";
import { until } from "./rig/world.ts";
import { trial } from "./soak/trial.ts";

const outcomes = (t) => t.w.finals().map(({ outcome }) => outcome);

/** A trial in which an agent is at work on #1, and waits for the signal `go-1`. */
async function midRun(options) {
  const t = await trial(options);
  await t.add("loose slow");
  await t.w.tick("launch");
  await t.working(1);
  return t;
}

/** Kills the waiting parent, so that only the test starts ticks. */
function orphan(t) {
  const parents = () => t.w.processes().filter(({ argv }) => argv.includes("parent.ts"));
  for (const { pid } of parents()) process.kill(pid, "SIGKILL");
  return until(() => parents().length === 0);
}

test("a reap between row and session classifies nothing", async () => {
  await using t = await trial();
  await t.add("green");
  const launcher = await t.pauseAt("^tick-launch before spawn parent", () => t.w.tick("launch"));
  await t.w.tick("reap");
  expect(t.w.rows()).toMatchObject([{ outcome: "active" }]);

  // The launcher has gone now, and the waiting parent is the guard.
  const session = await t.pauseAt("^session before write afk/state/sessions", launcher.resume);
  await launcher.resume();
  await t.w.tick("reap");
  expect(t.w.rows()).toMatchObject([{ outcome: "active" }]);
  await session.resume();
  await t.w.quiet();
  expect(outcomes(t)).toEqual(["success"]);
});

test("a stop that finds its run just ended leaves one outcome", async () => {
  await using t = await midRun();
  const stop = await t.pauseAt("^afk before write afk/state/locks/reap", () => t.w.afk("stop", "web", 1));
  t.w.signal("go-1");
  await until(() => t.w.finals()[0]);
  await stop.resume();
  await t.w.quiet();
  expect(outcomes(t)).toEqual(["success"]);
});

test("a run that is stopped before its session has recorded itself starts no agent", async () => {
  await using t = await trial();
  await t.add("green");
  const session = await t.pauseAt("^session before write afk/state/sessions", () => t.w.tick("launch"));
  await t.w.ok("stop", "web", 1);
  await session.resume();
  await t.w.quiet();
  expect([outcomes(t), t.record("agents"), readdirSync(t.w.home.sessions)]).toEqual([["stopped"], [], []]);
});

test("a session that outlives its outcome is drained by the next reap", async () => {
  await using t = await midRun();
  t.inject({ kill: { stage: "stop", marks: t.w.root, only: "^afk after append .* stopped" } });
  await t.w.afk("stop", "web", 1);
  expect([outcomes(t), t.sessions().length]).toEqual([["stopped"], 1]);
  await t.w.tick("reap");
  expect(t.sessions()).toEqual([]);
  await t.w.quiet();
  expect([outcomes(t), readdirSync(t.w.home.sessions)]).toEqual([["stopped"], []]);
});

test("a pull request beats death, and death beats timeout", async () => {
  await using t = await trial({ settings: { jobs: 2 } });
  for (const title of ["loose slow", "loose slow"]) await t.add(title);
  await t.w.tick("launch");
  await Promise.all([t.working(1), t.working(2)]);
  await orphan(t);
  await Promise.all(t.sessions().map((session) => t.shoot(session)));
  pushFiles(t.w.remote, "afk/1", { "by-hand": "" });
  t.w.repo.openPull({ branch: "afk/1" });
  t.jump(4 * HOUR);
  await t.w.tick("reap");
  expect(t.w.finals()).toMatchObject([
    { issue: 1, outcome: "success", verified_sha: null },
    { issue: 2, outcome: "death" },
  ]);
});

test("a reap at the very millisecond of the deadline is a timeout, and one before is not", async () => {
  await using t = await midRun({ settings: { budget: "55s" } });
  const reapAt = (now) => {
    const clock = join(t.w.shared, "frozen.cjs");
    writeFileSync(clock, `Date.now = () => ${now};`);
    t.w.env.BUN_OPTIONS = `--preload=${clock}`;
    return t.w.tick("reap");
  };
  const deadline = Date.parse(t.last(1).deadline);
  await reapAt(deadline - 1);
  expect(outcomes(t)).toEqual([]);
  await reapAt(deadline);
  expect(t.w.finals()).toMatchObject([{ outcome: "timeout", ended_at: t.last(1).deadline }]);
});

test("a dead session's agent is ended at the deadline, even while the tracker is down", async () => {
  await using t = await midRun({ settings: { sandbox: "none" } });
  await orphan(t);
  await t.shoot(t.sessions()[0]);
  t.w.github.fault("down");
  expect(t.w.processes()).not.toEqual([]);
  t.jump(4 * HOUR);
  await t.w.tick("reap");
  expect([outcomes(t), t.w.processes()]).toEqual([[], []]);
});

test("a session record that a power cut left empty is a reboot, and no strike", async () => {
  await using t = await midRun();
  await t.reboot();
  writeFileSync(join(t.w.home.sessions, t.last(1).id), "");
  await t.w.tick("reap");
  expect(t.w.finals()).toMatchObject([{ outcome: "deferred", reason: "the host rebooted" }]);
});

test("on a full disk a reap still drains, says why it cannot write, and leaves the logs whole", async () => {
  await using t = await midRun({ settings: { jobs: 2 } });
  const { w } = t;
  await t.add("loose slow");
  await w.tick("launch");
  await t.working(2);
  t.inject({ kill: { stage: "stop", marks: w.root, only: "^afk after append .* stopped" } });
  await w.afk("stop", "web", 1);
  await orphan(t);
  await t.shoot(t.sessions().find(({ id }) => id === t.last(2).id));
  const logs = () => [w.home.runsLog, w.home.eventsLog].map((log) => Bun.file(log).size);
  const before = logs();

  t.inject({ disk: "full" });
  const { code, stderr } = await w.tick("reap");
  expect([code, t.sessions(), logs()]).toEqual([1, [], before]);
  expect(stderr).toMatch(/^web: ENOSPC/);
  expect(readdirSync(w.home.state, { recursive: true }).filter((name) => /ticks.*tmp$/.test(name))).toEqual([]);

  t.inject({ disk: "low" });
  await w.tick("reap");
  expect(t.last(2)).toMatchObject({ outcome: "deferred", held_by: "disk" });
});

test("a tick that starts during another's pass exits at once, and gets its pass all the same", async () => {
  await using t = await trial();
  const holder = await t.pauseAt(
    "^tick-launch before write afk/state/ticks",
    () => t.w.spawn("tick-launch.ts", "--woken", "--now").done,
  );
  await t.add("loose slow");
  expect(await t.w.tick("launch", { now: false })).toEqual({ code: 0, stdout: "", stderr: "" });
  expect(t.w.rows()).toEqual([]);
  await holder.resume();
  expect(t.w.rows()).toMatchObject([{ issue: 1 }]);
  expect((await Bun.file(join(t.w.home.state, "ticks/launch.json")).json()).by_cron).toBeString();
});
