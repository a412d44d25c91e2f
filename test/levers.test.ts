import { expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { HOUR } from "../scripts/lib/rules/time.ts";
import {
  aftermath,
  atWork,
  BUSY,
  filesAt,
  outcomes,
  savedFiles,
  sessionPid,
  withIssue,
  withModel,
} from "./rig/endings.ts";
import { git, writeFiles } from "./rig/scratch.ts";
import { agentBlock, until, world } from "./rig/world.ts";

const RACES = Number(process.env.AFK_TEST_RACES ?? 4);

async function stopped(options) {
  const w = await withIssue(BUSY, options);
  const row = await atWork(w);
  await w.ok("stop", "web", 1);
  await w.quiet();
  return Object.assign(w, { row });
}

test("a failed run with no commits waits for afk requeue, whatever the ticks and the label say", async () => {
  await using w = await withIssue("[ -e $SHARED/mended ] && touch work && commit; true");
  await w.night();
  w.repo.get(1).labels.push("ready-for-agent");
  w.advance(HOUR);
  await w.ticks("launch", "reap", "janitor", "launch");
  expect(outcomes(w)).toEqual(["failed"]);
  expect((await w.afk("start", "web", 1)).code).toBe(3);
  expect(await w.afk("publish", "web", 1)).toMatchObject({ code: 1, stdout: expect.stringContaining("holds no work") });
  expect(aftermath(w)).toMatchObject({ strikes: 1, comments: [expect.any(String)] });

  w.signal("mended");
  await w.ok("requeue", "web", 1);
  expect(w.repo.get(1).labels).toEqual(["ready-for-agent"]);
  await w.night();
  expect(outcomes(w)).toEqual(["failed", "stopped", "success"]);
  expect(await w.afk("requeue", "web", 1)).toMatchObject({ code: 3, stderr: expect.stringContaining("open pull") });
});

test("afk requeue saves commits, stashes and uncommitted files, and names the refs", async () => {
  await using w = await stopped();
  writeFiles(w.row.worktree, { stashed: "" });
  git(w.row.worktree, "add", "stashed");
  git(w.row.worktree, "stash");
  const said = await w.ok("requeue", "web", 1);
  expect(savedFiles(w)).toEqual(["README.md", "committed", "loose", "stashed"]);
  for (const text of [w.mirror, ...w.savedRefs()]) expect(said).toContain(text);
  expect(aftermath(w)).toMatchObject({ claimed: false, worktree: false });
});

test("adding the ready label again requeues, but only by someone who may", async () => {
  await using w = await withIssue("touch first; exit 1");
  await w.night();
  w.repo.edit(1, { body: agentBlock("touch second; commit") });
  w.repo.label(1, "ready-for-agent", "stranger");
  await w.night();
  expect((await w.afk("requeue", "web", 1)).code).toBe(3);
  expect(outcomes(w)).toEqual(["failed"]);

  w.repo.unlabel(1, "ready-for-agent");
  w.repo.label(1, "ready-for-agent");
  await w.night();
  expect(aftermath(w)).toMatchObject({ outcome: "success", labels: ["in-review"] });
  expect([filesAt(w.remote, "afk/1"), savedFiles(w)]).toEqual([
    ["README.md", "second"],
    ["README.md", "first"],
  ]);
});

test("afk publish gates a parked worktree as it is: red stays parked, green opens the pull request", async () => {
  await using w = await stopped();
  writeFiles(w.row.worktree, { red: "" });
  expect(await w.afk("publish", "web", 1)).toMatchObject({ code: 1, stdout: expect.stringContaining("gate was red") });
  rmSync(`${w.row.worktree}/red`);
  await w.ok("pause", "web");
  expect(await w.ok("publish", "web", 1)).toContain(w.repo.pulls[0].url);
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "committed", "loose"]);
  expect(aftermath(w).labels).toEqual(["in-review"]);
  expect((await w.afk("publish", "web", 1)).code).toBe(3);
});

test("the commits of a worktree that someone deleted can still be published", async () => {
  await using w = await stopped();
  rmSync(w.row.worktree, { recursive: true });
  await w.ok("publish", "web", 1);
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "committed"]);
});

test("afk publish leaves the issue parked on Ctrl-C and at a shutdown, and no agent takes it over", async () => {
  await using w = await stopped();
  w.configure({ settings: { verify_cmd: "touch $SHARED/gate; exec sleep 600" } });
  for (const interrupt of [(cli) => cli.kill("SIGINT"), () => process.kill(sessionPid(w, w.rows().at(-1)))]) {
    const { child, done } = w.spawn("afk.ts", "publish", "web", 1);
    await w.reached("gate");
    rmSync(`${w.shared}/gate`);
    interrupt(child);
    expect((await done).code).toBe(1);
    await w.quiet();
  }
  await w.night();
  expect([outcomes(w), existsSync(w.row.worktree)]).toEqual([["stopped", "stopped", "stopped"], true]);
});

test("afk pause lets the active run finish, and its success does not lift the pause", async () => {
  await using w = await withIssue("signal working; await go; touch work; commit");
  await w.addIssue();
  await atWork(w);
  expect(await w.afk("start", "web", 2)).toMatchObject({ code: 3, stderr: expect.stringContaining("at its cap") });
  await w.ok("pause", "web");
  w.signal("go");
  await w.quiet();
  expect([outcomes(w), w.state().active]).toEqual([["success"], {}]);
});

test("afk stop with no number stops every run and pauses, even with broken settings and no token", async () => {
  await using w = await withIssue(BUSY, { settings: { jobs: 2 } });
  for (const _ of [2, 3]) await w.addIssue({ agent: BUSY });
  await atWork(w);
  writeFiles(w.home.root, { "config/repos.yaml": "repos: [", "config/env": "" });
  await w.ok("stop", "web");
  await w.quiet();
  w.configure();
  await w.night();
  expect([outcomes(w), w.state().repos.web.strikes]).toEqual([["stopped", "stopped"], 0]);
});

test("a deferred issue does not continue after afk stop, or without its ready label", async () => {
  await using w = await withIssue("", { files: { red: "" } });
  await w.night();
  await w.ok("stop", "web", 1);
  await w.addIssue();
  w.advance(HOUR);
  await w.night();
  w.repo.unlabel(2, "ready-for-agent");
  w.advance(HOUR);
  await w.night();
  expect(outcomes(w)).toEqual(["deferred", "stopped", "deferred"]);
  expect([1, 2].map((issue) => aftermath(w, issue).claimed)).toEqual([true, false]);
});

test("Ctrl-C stops the runs of afk run, and starts no more", async () => {
  await using w = await withIssue(BUSY);
  await w.addIssue();
  const { child, done } = w.spawn("afk.ts", "run");
  await w.reached("working");
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 1, stdout: expect.stringContaining("web #1 stopped") });
  await w.quiet();
  expect(outcomes(w)).toEqual(["stopped"]);
});

test("afk start's flags outrank the issue's lines, which outrank the repo's settings", async () => {
  await using w = await withModel([{ say: "AFK: BLOCKED by the test" }], { model: "opus", effort: "max" });
  w.repo.edit(1, { body: "Model: haiku\nEffort: Low\nTimeout: 4h" });
  await w.ok("start", "web", 1, "--model", "sonnet");
  await w.quiet();
  const [row] = w.finals();
  expect(row).toMatchObject({ outcome: "needs_input", started_by: "person", model: "sonnet", effort: "low" });
  expect(Date.parse(row.deadline) - Date.parse(row.started_at)).toBeGreaterThan(8 * HOUR);
  expect(w.model.requests).toMatchObject([
    { model: expect.stringContaining("sonnet"), body: { output_config: { effort: "low" } } },
  ]);
});

test(
  "a stop that races the reaper, at any point of a run's start, gives one final row and never a death",
  async () => {
    await using w = await world({ tracker: "github", settings: { verify_base: false } });
    for (let race = 0; race < RACES; race++) {
      const issue = await w.addIssue({ agent: "signal $AFK_TICKET; exec sleep 600" });
      const start = w.ok("start", "web", issue);
      await (race % 2 ? w.reached(`${issue}`) : until(() => w.rows().at(-1)?.issue === issue));
      const after = (ms, act) => Bun.sleep(ms).then(act);
      const reaps = [(race * 7) % 60, 60 + ((race * 13) % 90)].map((ms) => after(ms, () => w.tick("reap")));
      await Promise.all([start, w.ok("stop", "web", issue), ...reaps]);
    }
    await w.quiet();
    expect(w.finals().map(({ issue, outcome }) => [issue, outcome])).toEqual(
      Array.from({ length: RACES }, (_, race) => [race + 1, "stopped"]),
    );
  },
  90_000 + RACES * 5000,
);
