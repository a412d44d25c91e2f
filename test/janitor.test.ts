import { expect, test } from "bun:test";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DAY } from "../scripts/lib/rules/time.ts";
import { aftermath, atWork, BUSY, outcomes, savedFiles, sharedLines, withIssue } from "./rig/endings.ts";
import { git, writeFiles } from "./rig/scratch.ts";
import { until } from "./rig/world.ts";

const GONE = { claimed: false, pushed: false, worktree: false };
const TEARDOWN = 'echo "$AFK_TICKET $AFK_WORKTREE $PWD" >> $SHARED/torn';

test("a squash merge ends the claim, and leaves no branch, worktree or saved ref", async () => {
  await using w = await withIssue("touch a; commit; touch b; commit", { settings: { teardown_cmd: TEARDOWN } });
  await w.night();
  const [{ worktree }] = w.finals();
  w.repo.merge(w.repo.pulls[0], "squash");
  await w.ticks("janitor");
  expect(aftermath(w)).toMatchObject(GONE);
  expect([w.savedRefs(), readdirSync(dirname(worktree)), w.state().repos.web.claims]).toEqual([[], [], {}]);
  expect(sharedLines(w, "torn")).toEqual([`1 ${worktree} ${worktree}`]);
  expect(basename(worktree)).toMatch(/^[a-z0-9]+(-[a-z0-9]+)*$/);
});

test("a kept worktree stays while GitHub is down, and what the merge lacks is saved before it goes", async () => {
  await using w = await withIssue("", { settings: { keep_worktrees: true, teardown_cmd: "exit 3" } });
  await w.night();
  writeFiles(w.finals()[0].worktree, { afterthought: "" });
  w.repo.merge(w.repo.pulls[0], "squash", { deleteBranch: true });
  const mend = w.github.fault("down");
  await w.ticks("janitor");
  expect(aftermath(w).worktree).toBe(true);
  mend();
  expect((await w.tick("janitor")).stderr).toContain("teardown_cmd failed");
  expect(aftermath(w)).toMatchObject(GONE);
  expect(savedFiles(w)).toContain("afterthought");
});

test("a pull request that is closed unmerged parks its claim, until the issue closes too", async () => {
  await using w = await withIssue("");
  await w.night();
  w.repo.closePull(w.repo.pulls[0]);
  await w.ticks("janitor", "launch");
  expect([outcomes(w), aftermath(w)]).toMatchObject([["success"], { claimed: true, pushed: true }]);
  w.repo.close(1, "not_planned");
  await w.ticks("janitor");
  expect(aftermath(w)).toMatchObject(GONE);
  expect(savedFiles(w)).toContain("issue-1.txt");
});

test("old logs and packages expire, but not a parked issue's or a live run's, and worktrees in use and a stranger's folder stay", async () => {
  await using w = await withIssue("exit 1");
  for (const agent of ["exit 1", BUSY]) await w.addIssue({ agent });
  const live = await atWork(w);
  const [closed, parked] = w.finals();
  const stranger = join(dirname(live.worktree), "web-9-0123abcd");
  writeFiles(stranger, { theirs: "" });
  writeFiles(w.home.cache("packages"), { "web/npm/in-use": "", "idle/npm/old": "" });
  w.repo.close(1);
  await w.tick("janitor");
  expect(readdirSync(w.home.runs)).toContain(closed.id);
  expect(readdirSync(w.home.cache("packages")).sort()).toEqual(["idle", "web"]);
  w.advance(31 * DAY);
  await w.tick("janitor");
  await until(() => !existsSync(join(w.home.runs, closed.id)));
  expect(readdirSync(w.home.runs).sort()).toEqual([parked.id, live.id]);
  expect([closed.worktree, parked.worktree, live.worktree, stranger].map(existsSync)).toEqual([
    false,
    true,
    true,
    true,
  ]);
  expect(w.finals()).toHaveLength(2);
  await until(() => !existsSync(w.home.cache("packages/idle")) && !existsSync(w.home.cache("packages-old")));
  expect(existsSync(w.home.cache("packages/web/npm/in-use"))).toBe(true);
});

test("a worktree that holds a repository of its own is kept and reported, until a person deals with it", async () => {
  const nested =
    "git init -q inner; git -C inner -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m Mine";
  await using w = await withIssue(nested, { settings: { max_attempts: 1 } });
  await w.night();
  const [{ worktree }] = w.finals();
  w.repo.close(1);
  expect((await w.tick("janitor")).stderr).toContain(`${worktree} is kept`);
  expect(git(join(worktree, "inner"), "log", "--format=%s")).toBe("Mine");
  rmSync(worktree, { recursive: true });
  expect((await w.tick("janitor")).code).toBe(0);
  expect(readdirSync(dirname(worktree))).toEqual([]);
});
