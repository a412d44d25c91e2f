import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DAY, HOUR, iso, MINUTE } from "../scripts/lib/rules/time.ts";
import { runFiles } from "../scripts/lib/session/contract.ts";
import {
  aftermath,
  atWork,
  BUSY,
  cutPower,
  filesAt,
  outcomes,
  sharedLines,
  withIssue,
  withModel,
} from "./rig/endings.ts";
import { long } from "./rig/long.ts";
import { pushFiles, scratch } from "./rig/scratch.ts";

const BLAMELESS = { outcome: "deferred", strikes: 0, labels: ["ready-for-agent"], comments: [] };
const commitOf = (file) => ({ run: `touch ${file} && git add ${file} && git commit -qm ${file}` });
const budgetOf = ({ started_at, deadline }) => Date.parse(deadline) - Date.parse(started_at);
const ONCE_BUSY = `[ -e loose ] && exit; ${BUSY}`;

test("a usage limit holds the host until its reset, then the work goes on with the time and money left", async () => {
  const reset = Math.floor((Date.now() + 2 * HOUR) / 1000) * 1000;
  const script = [commitOf("first"), { limit: reset }];
  await using w = await withModel(script, { max_usd_per_run: 5 }, { subscription: true });
  w.configure({ host: { notify_cmd: "cat >> $SHARED/notices" } });
  await w.addIssue();
  await w.night();
  w.advance(HOUR);
  await w.night();
  expect([outcomes(w), aftermath(w)]).toMatchObject([["deferred"], BLAMELESS]);
  expect(w.state().holds).toMatchObject([{ repo: null, cause: "usage", until: iso(reset) }]);
  expect(sharedLines(w, "notices").map((line) => JSON.parse(line).event)).toEqual(["hold"]);
  expect((await w.afk("start", "web")).code).toBe(3);

  w.repo.unlabel(2, "ready-for-agent");
  w.model.script = [commitOf("second")];
  w.advance(HOUR);
  await w.night();
  const [first, second] = w.finals();
  expect(second).toMatchObject({ issue: 1, outcome: "success", continues: first.id, draft_why: null });
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "first", "second"]);
  expect(w.model.requests.at(-1).prompt).toContain("An earlier agent was interrupted");
  expect(first.cost_usd).toBeGreaterThan(0);
  expect(second.max_usd).toBeCloseTo(5 - first.cost_usd, 6);
  expect(budgetOf(second)).toBe(first.left.ms);
  expect(first.left.ms).toBeLessThanOrEqual(3 * HOUR);
});

long("Codex reports no cost, yet its work before a usage limit is continued too", async () => {
  await using w = await withModel([commitOf("first"), { limit: Date.now() + HOUR }], { agent: "codex" });
  await w.night();
  expect(aftermath(w)).toMatchObject(BLAMELESS);
  w.model.script = [{ run: "labctl note 'Chose brass.'" }, commitOf("second")];
  w.advance(2 * HOUR);
  await w.night();
  expect(w.finals()[1]).toMatchObject({ outcome: "success", draft_why: null, cost_usd: null });
  expect(w.repo.pulls[0].body).toContain("Chose brass.");
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "first", "second"]);
});

test.each([
  ["an expired login", "login", null, { error: 401 }],
  ["no credit", "credit", null, { error: 400, message: "Your credit balance is too low to access the API" }],
  ["a model outage", "outage", null, { error: 500 }],
  ["every tool denied", "denied", "web", commitOf("work"), { permission_mode: "manual" }],
])("%s blames no issue, and starts no other", async (_, cause, repo, step, settings = {}) => {
  await using w = await withModel([step], settings);
  await w.addIssue();
  await w.night();
  expect([outcomes(w), aftermath(w)]).toMatchObject([["deferred"], BLAMELESS]);
  expect(w.state().holds).toMatchObject([{ cause, repo }]);
});

test("an issue that is interrupted four times, each after paid work, fails", async () => {
  await using w = await withIssue("kill -TERM $PPID; exec sleep 600", { settings: { sandbox: "none" } });
  await w.night();
  expect(outcomes(w)).toEqual(["deferred", "deferred", "deferred", "failed"]);
  expect(aftermath(w).comments).toEqual([expect.stringContaining("interrupted 4 times")]);
});

test("after a reboot the run is continued, with its uncommitted files", async () => {
  await using w = await withIssue(ONCE_BUSY);
  const { session } = runFiles(w.home, (await atWork(w)).id);
  await cutPower(w);
  writeFileSync(session, readFileSync(session, "utf8").replace(/_[^_]+$/, "_anotherboot"));
  await w.ticks("reap");
  expect([w.finals()[0].reason, aftermath(w)]).toMatchObject(["the host rebooted", BLAMELESS]);
  await w.night();
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "committed", "loose"]);
});

test("a night's sleep of the host is not taken from the run's budget", async () => {
  await using w = await withIssue(ONCE_BUSY);
  const [clock, slept] = ["live-clock.js", "slept"].map((name) => join(w.shared, name));
  const jump = `require("fs").existsSync(${JSON.stringify(slept)}) ? ${8 * HOUR} : 0`;
  writeFileSync(clock, `const now = Date.now; Date.now = () => now() + (${jump});`);
  w.env.BUN_OPTIONS = `--preload=${clock}`;
  await atWork(w);
  w.signal("slept");
  await w.quiet();
  expect(w.finals()).toMatchObject([{ outcome: "deferred", reason: "the host slept" }, { outcome: "success" }]);
  expect(budgetOf(w.finals()[1])).toBeGreaterThan(2 * HOUR);
});

/** Null where this user may not mount. */
function smallDisk() {
  const path = scratch();
  const { success } = Bun.spawnSync(["sh", "-c", 'mount -t tmpfs -o size=110m afk-test "$0"', path]);
  return success ? { path, [Symbol.dispose]: () => Bun.spawnSync(["umount", "--lazy", path]) } : null;
}

function canMount() {
  using disk = smallDisk();
  return disk !== null;
}

test.skipIf(!canMount())("a disk that fills up under the logs blames no issue, and loses no work", async () => {
  using disk = smallDisk();
  const junk = join(disk.path, "junk/zeros");
  mkdirSync(join(junk, ".."));
  await using w = await withIssue(`[ -e work ] && exit; touch work; commit; cat /dev/zero > ${junk}`);
  mkdirSync(join(disk.path, "state"));
  symlinkSync(join(disk.path, "state"), w.home.state);
  w.configure({ settings: { sandbox_paths: { write: [w.shared, join(junk, "..")] } } });
  await w.ticks("launch", "launch");
  expect(existsSync(junk)).toBe(true);
  rmSync(junk);
  await w.ticks("reap");
  expect([outcomes(w), aftermath(w)]).toMatchObject([["deferred"], BLAMELESS]);
  expect(w.state().holds).toMatchObject([{ cause: "disk", repo: null }]);
  w.advance(HOUR);
  await w.night();
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "work"]);
});

test("a red base pays for no agent, is gated again after a backoff, and lifts when it moves", async () => {
  const settings = { verify_cmd: "echo >> $SHARED/gates; test ! -e red" };
  await using w = await withIssue("", { files: { red: "" }, settings });
  await w.addIssue();
  await w.ticks("launch", "launch");
  expect([w.finals(), aftermath(w)]).toMatchObject([[{ attempts: 0, held_by: "base" }], BLAMELESS]);
  w.advance(16 * MINUTE);
  await w.night();
  expect(sharedLines(w, "gates")).toHaveLength(2);

  await w.addIssue({ agent: "rm red; commit" });
  await w.ok("start", "web", 3);
  await w.quiet();
  w.repo.merge(w.repo.pulls[0], "squash");
  await w.night();
  expect(w.finals().slice(2)).toMatchObject([3, 1, 2].map((issue) => ({ issue, outcome: "success" })));
  // The merged tree is the one that passed as #3, so the base needs no gate.
  expect(sharedLines(w, "gates")).toHaveLength(5);
});

long("a green base is gated once for each tree and command", async () => {
  const gate = (name) => ({ settings: { verify_cmd: `ls issue-* || echo ${name} >> $SHARED/bases` } });
  await using w = await withIssue("", gate("one"));
  await w.addIssue();
  await w.night();
  for (const change of [() => w.configure(gate("two")), () => pushFiles(w.remote, "main", { moved: "" })]) {
    change();
    await w.addIssue({ agent: "exit 1" });
    await w.night();
  }
  expect([w.finals().length, sharedLines(w, "bases")]).toEqual([4, ["one", "two", "two"]]);
});

test("max_usd_per_run ends the attempts, and max_usd_per_day holds the host for a rolling day", async () => {
  const agent = "echo cost=2 >> $AFK_STATUS_FILE; touch red; commit";
  await using w = await withIssue(agent, { host: { max_usd_per_day: 3 }, settings: { max_usd_per_run: 2 } });
  await w.addIssue();
  await w.night();
  expect(w.finals()).toMatchObject([{ attempts: 1, cost_usd: 2, reason: expect.stringContaining("no money left") }]);
  expect(w.state().holds).toMatchObject([{ cause: "spend", repo: null }]);
  w.advance(DAY + 2 * MINUTE);
  await w.night();
  // Its cost is unknown, so it counts at its cap.
  expect(w.finals()[1]).toMatchObject({ outcome: "success", cost_usd: null, counted_usd: 2 });
});

long("a run that the daily cap cuts short is no strike, and goes on the next day with a new share", async () => {
  await using w = await withModel([{ ...commitOf("first"), usage: { output_tokens: 200_000 } }, commitOf("second")]);
  w.configure({ host: { max_usd_per_day: 1 } });
  await w.night();
  expect([outcomes(w), aftermath(w)]).toMatchObject([["deferred"], BLAMELESS]);
  w.model.script = [commitOf("second")];
  w.advance(DAY + 2 * MINUTE);
  await w.night();
  expect(w.finals()[1]).toMatchObject({ outcome: "success", draft_why: null, max_usd: 1 });
});

test("a stopped run counts at the cost that its agent reports on the way out, not at the whole day's cap", async () => {
  const agent = "trap 'echo cost=2 >> $AFK_STATUS_FILE; exit 1' INT; signal working; while :; do sleep 0.05; done";
  await using w = await withIssue(agent, { host: { max_usd_per_day: 10 } });
  await atWork(w);
  await w.addIssue({ agent: "echo cost=1 >> $AFK_STATUS_FILE; touch work; commit" });
  await w.ok("stop", "web", 1);
  await w.quiet();
  await w.night();
  expect(w.finals()).toMatchObject([
    { outcome: "stopped", counted_usd: 10 },
    { outcome: "success", max_usd: 8 },
  ]);
  const { issues } = await w.json("report", "--since", "1h");
  expect(issues.map(({ cost_usd }) => cost_usd).sort()).toEqual([1, 2]);
});
