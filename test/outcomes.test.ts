import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { HOUR, MINUTE } from "../scripts/lib/rules/time.ts";
import { aftermath, atWork, BUSY, filesAt, outcomes, sessionPid, withIssue } from "./rig/endings.ts";
import { git, writeFiles } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

const KEPT = { claimed: true, pushed: false, worktree: true };
const STRUCK = { ...KEPT, strikes: 1, labels: ["ready-for-human"] };
const UNTOLD = { strikes: 0, labels: ["ready-for-agent"], comments: [] };
const saying = (pattern) => [expect.stringMatching(pattern)];

test("success opens the pull request, clears the strikes, keeps the branch and removes the worktree", async () => {
  await using w = await withIssue("true");
  await w.addIssue();
  await w.night();
  expect(outcomes(w)).toEqual(["failed", "success"]);
  expect(aftermath(w, 2)).toEqual({
    outcome: "success",
    strikes: 0,
    labels: ["in-review"],
    comments: [],
    claimed: true,
    pushed: true,
    worktree: false,
  });
  expect(w.repo.pulls).toMatchObject([{ draft: false, sha: w.finals()[1].verified_sha }]);
  expect(w.savedRefs()).toEqual([]);
});

test("failed: a gate that is red after the last attempt parks the issue with the end of its log", async () => {
  const settings = { verify_cmd: "! ls red" };
  await using w = await withIssue("echo $AFK_ATTEMPT > red; commit", { settings, private: true });
  await w.night();
  const comments = saying(/gate was red \(exit 1\) after 2 attempts[\s\S]*\nred\n[\s\S]*afk requeue web 1/);
  expect(aftermath(w)).toEqual({ ...STRUCK, outcome: "failed", comments });
  expect(w.finals()).toMatchObject([{ attempts: 2, verified_sha: null, pr: null }]);
  expect(git(w.mirror, "show", "afk/1:red")).toBe("2");
});

test("failed: a red setup pays for no agent, and a public repo is not shown its log", async () => {
  await using w = await withIssue("", { settings: { setup_cmd: "echo private-path; exit 7" } });
  await w.night();
  expect(aftermath(w)).toEqual({ ...STRUCK, outcome: "failed", comments: saying(/setup was red \(exit 7\)/) });
  expect(aftermath(w).comments[0]).not.toContain("private-path");
  expect(w.finals()).toMatchObject([{ attempts: 0 }]);
});

test("death: a killed session is reaped at once by its parent, and its agent goes with it", async () => {
  await using w = await withIssue(BUSY, { settings: { sandbox: "none" } });
  process.kill(sessionPid(w, await atWork(w)), "SIGKILL");
  await w.quiet();
  expect(aftermath(w)).toEqual({ ...STRUCK, outcome: "death", comments: saying(/died without a verdict/) });
});

test("timeout: the reaper ends a run at its stored deadline, whatever the budget says by then", async () => {
  await using w = await withIssue(BUSY, { settings: { budget: "30s" } });
  const { deadline } = await atWork(w);
  w.configure({ settings: { budget: "3h" } });
  w.advance(0.5 * MINUTE);
  await w.ticks("reap");
  expect(aftermath(w)).toEqual({ ...STRUCK, outcome: "timeout", comments: saying(/budget ran out/) });
  expect(w.finals()).toMatchObject([{ deadline }]);
});

test("push_refused keeps the verified commit, and afk publish opens it later with no agent", async () => {
  await using w = await withIssue("mkdir -p .github/workflows; echo x > .github/workflows/ci.yml; commit", {
    private: true,
    settings: { verify_cmd: "echo all green" },
  });
  w.github.account.scopes = ["repo"];
  await w.night();
  const comments = saying(/workflow.* scope[\s\S]*afk publish web 1/);
  expect(aftermath(w)).toEqual({ ...STRUCK, outcome: "push_refused", comments });
  expect(aftermath(w).comments[0]).not.toContain("all green");

  w.github.account.scopes.push("workflow");
  await w.ok("publish", "web", 1);
  await w.quiet();
  const [refused, published] = w.finals();
  expect(published).toMatchObject({ outcome: "success", attempts: 0, verified_sha: refused.verified_sha });
  expect(aftermath(w)).toMatchObject({ strikes: 0, labels: ["in-review"], pushed: true, worktree: false });
});

test("needs_input hands over the agent's words and keeps its files, with no strike", async () => {
  await using w = await withIssue("echo half > draft; labctl issue comment 'I looked.'; labctl blocked 'Which port?'");
  await w.night();
  const comments = [...saying(/^I looked\./), ...saying(/Which port\?/)];
  expect(aftermath(w)).toEqual({ ...STRUCK, outcome: "needs_input", strikes: 0, comments });
  expect(filesAt(w.mirror, "afk/1")).toContain("draft");
});

test("absorbed asks for review of the agent's claim, with no strike", async () => {
  await using w = await withIssue("labctl already-done 'See README.md.'");
  await w.night();
  const comments = saying(/already done[\s\S]*See README\.md\./);
  expect(aftermath(w)).toEqual({ ...KEPT, outcome: "absorbed", strikes: 0, labels: ["in-review"], comments });
});

test("stopped tells nobody, tears nothing down, and is not launched again", async () => {
  await using w = await withIssue(BUSY);
  const { worktree } = await atWork(w);
  expect(await w.ok("stop", "web", 1)).toContain("web #1 stopped");
  await w.quiet();
  await w.ticks("launch", "reap", "janitor");
  expect(outcomes(w)).toEqual(["stopped"]);
  expect(aftermath(w)).toEqual({ ...KEPT, ...UNTOLD, outcome: "stopped" });
  expect(git(worktree, "status", "--short")).toBe("?? loose");
  expect((await w.afk("stop", "web", 1)).code).toBe(3);
});

test("deferred tells nobody, and a new row continues in the same worktree", async () => {
  await using w = await withIssue(`[ -e loose ] && exit; ${BUSY}`);
  await w.ok("start", "web");
  await w.reached("working");
  process.kill(sessionPid(w, w.rows()[0]), "SIGTERM");
  await w.quiet();
  expect(aftermath(w)).toEqual({ ...KEPT, ...UNTOLD, outcome: "deferred" });

  await w.night();
  const [first, second] = w.finals();
  expect(second).toMatchObject({ outcome: "success", continues: first.id, worktree: first.worktree, draft_why: null });
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "committed", "loose"]);
});

test("launch_failed releases the claim, and holds the repo for longer each time", async () => {
  await using w = await withIssue("");
  const seeds = `${w.root}/seeds`;
  writeFiles(seeds, { ".env": "" });
  w.configure({ settings: { seed_from: seeds } });
  rmSync(seeds, { recursive: true });
  await w.ticks("launch", "launch", "janitor");
  expect(outcomes(w)).toEqual(["launch_failed"]);
  expect(aftermath(w)).toEqual({ ...UNTOLD, outcome: "launch_failed", claimed: false, pushed: false, worktree: false });

  w.advance(1.1 * MINUTE);
  await w.night();
  const waits = w
    .events()
    .flatMap(({ type, at, until }) => (type === "hold" ? Date.parse(until) - Date.parse(at) : []));
  expect(waits.map((wait) => Math.round(wait / MINUTE))).toEqual([1, 2]);

  writeFiles(seeds, { ".env": "" });
  w.advance(HOUR);
  await w.night();
  expect(outcomes(w)).toEqual(["launch_failed", "launch_failed", "success"]);
  expect(w.state().holds).toEqual([]);
});

test("three strikes in a row pause the repo until afk reset, and other endings do not break the row", async () => {
  await using w = await world({ tracker: "github" });
  for (const agent of ["exit 1", "exit 1", "echo AFK: BLOCKED on you", "exit 1", ""]) await w.addIssue({ agent });
  await w.ticks("launch", "launch");
  expect(outcomes(w)).toEqual(["failed", "failed", "needs_input", "failed"]);
  expect(await w.afk("start", "web")).toMatchObject({ code: 3, stderr: expect.stringContaining("afk reset web") });
  await w.ok("reset", "web");
  await w.night();
  expect(w.finals().slice(4)).toMatchObject([{ issue: 5, outcome: "success" }]);
});
