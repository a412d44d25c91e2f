import { expect, test } from "bun:test";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { MINUTE, SECOND } from "../scripts/lib/rules/time.ts";
import { agentBlock, world } from "./rig/world.ts";

const SILENT = { code: 0, stdout: "", stderr: "" };
const WAITS = "await go; echo work > work; commit";

/** More repos on the loopback GitHub, each with `count` issues whose agents wait for the signal `go`. */
function addRepos(w, count, repos) {
  for (const [name, settings] of Object.entries(repos)) {
    const repo = w.github.addRepo(`acme/${name}`);
    for (let left = count; left > 0; left--) repo.addIssue({ body: agentBlock(WAITS) });
    const own = { github: `acme/${name}`, api_url: w.github.url, verify_cmd: "none", build_cmd: "sleep 600" };
    w.configure({ repos: { [name]: { ...own, ...settings } } });
  }
}

const started = (w) => [...new Set(w.rows().map(({ id }) => id.replace(/-\w+$/, "")))];

test("twenty launch ticks at once on five issues give five runs, and jq prints one row for each", async () => {
  await using w = await world({ tracker: "github", host: { max_runs: 9 }, settings: { jobs: 9 } });
  for (const number of [1, 2, 3, 4, 5])
    await w.addIssue({ agent: `echo >> $SHARED/ran; touch ${number === 5 ? "red" : "done"}; commit` });
  w.configure({ settings: { max_attempts: 1 } });
  const ticks = await Promise.all(Array.from({ length: 20 }, () => w.tick("launch")));
  await w.quiet();

  expect(ticks).toEqual(Array(20).fill(SILENT));
  expect(readFileSync(`${w.shared}/ran`, "utf8")).toHaveLength(5);
  const jq = Bun.spawnSync(["jq", "-c", 'select(.outcome != "active")', w.home.runsLog]);
  const history = Bun.JSONL.parse(jq.stdout).map(({ issue, outcome }) => `${issue} ${outcome}`);
  expect(history.sort()).toEqual(["1 success", "2 success", "3 success", "4 success", "5 failed"]);
  expect(w.repo.pulls).toHaveLength(4);
});

test("idle ticks print nothing and write no line", async () => {
  await using w = await world({ tracker: "github" });
  const ticks = await Promise.all(["launch", "reap", "janitor"].map((name) => w.tick(name, { now: false })));
  expect(ticks).toEqual([SILENT, SILENT, SILENT]);
  expect([w.home.runsLog, w.home.eventsLog, w.home.tickLog].filter((path) => existsSync(path))).toEqual([]);
});

test("a repo is skipped until its own interval is nearly over, unless the tick is told --now", async () => {
  await using w = await world({ tracker: "github", settings: { launch_interval: "10m" } });
  addRepos(w, 0, { api: {} });
  const asked = async (options) => {
    w.github.requests.length = 0;
    expect(await w.tick("launch", { now: false, ...options })).toEqual(SILENT);
    return ["web", "api"].filter((name) => w.github.requests.some(({ path }) => path.includes(`/acme/${name}`)));
  };
  expect(await asked()).toEqual(["web", "api"]);
  w.advance(2 * MINUTE);
  expect(await asked()).toEqual(["api"]);
  expect(await asked({ now: true })).toEqual(["web", "api"]);
  w.advance(8 * MINUTE - 15 * SECOND);
  expect(await asked()).toEqual(["web", "api"]);
  // A clock that was set back must not put a repo off until it has caught up.
  w.advance(-5 * MINUTE);
  expect(await asked()).toEqual(["web", "api"]);
});

test("a session's end is reaped and followed by the next run, whatever the intervals", async () => {
  const settings = { launch_interval: "1h", reap_interval: "1h", janitor_interval: "1h" };
  await using w = await world({ tracker: "github", settings });
  await Promise.all([w.addIssue(), w.addIssue()]);
  for (const name of ["reap", "janitor", "launch"]) await w.tick(name, { now: false });
  await w.quiet();
  expect(w.finals()).toMatchObject([
    { issue: 1, outcome: "success" },
    { issue: 2, outcome: "success" },
  ]);
  expect(w.finals().filter(({ worktree }) => existsSync(worktree))).toEqual([]);
});

test("repos take turns within max_runs and their own jobs, both read at every tick", async () => {
  await using w = await world({ tracker: "github", host: { max_runs: 1 } });
  addRepos(w, 3, { a: { jobs: 3 }, b: { jobs: 1 } });
  await w.tick("launch");
  expect(started(w)).toEqual(["a-1"]);
  w.configure({ host: { max_runs: 2 } });
  await w.tick("launch");
  expect(started(w)).toEqual(["a-1", "b-1"]);
  w.configure({ host: { max_runs: 9 } });
  await w.tick("launch");
  expect(started(w)).toEqual(["a-1", "b-1", "a-2", "a-3"]);
});

test("neither one repo's tracker fault nor its wrong setting stops another, and broken settings stop no reap", async () => {
  await using w = await world({ tracker: "github" });
  addRepos(w, 1, { down: {}, typo: { bugdet: "1h" } });
  w.github.fault("down", { on: "acme/down" });
  await w.addIssue({ agent: WAITS });
  const { code, stderr } = await w.tick("launch");
  expect([code, started(w)]).toEqual([1, ["web-1"]]);
  expect(stderr).toMatch(/repos\.yaml:\d+: .*bugdet.*budget/);
  expect(stderr).toMatch(/^down: /m);

  writeFileSync(w.home.configFile, "repos: [\n");
  w.signal("go");
  await w.quiet();
  expect(w.finals()).toMatchObject([{ outcome: "success" }]);
  expect(w.repo.get(1).labels).toEqual(["in-review"]);
});

test("a foreign line and a torn one are reported, and hide no row", async () => {
  await using w = await world({ tracker: "github" });
  await w.addIssue({ agent: WAITS });
  await Bun.write(w.home.runsLog, "# my notes\n");
  await w.tick("launch");
  appendFileSync(w.home.runsLog, '{"v":1,"id":"web-9');
  w.signal("go");
  await w.quiet();

  const { code, stderr } = await w.tick("reap");
  expect(code).toBe(1);
  expect(stderr).toContain("runs.jsonl:1 is torn or is not afk's");
  expect(stderr).toContain("a torn line was set aside");
  expect(readFileSync(`${w.home.runsLog}.torn`, "utf8")).toBe('{"v":1,"id":"web-9\n');
  writeFileSync(w.home.runsLog, readFileSync(w.home.runsLog, "utf8").replace("# my notes\n", ""));
  expect(w.finals()).toMatchObject([{ issue: 1, outcome: "success" }]);
});
