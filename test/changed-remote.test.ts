import { expect, test } from "bun:test";
import { renameSync } from "node:fs";
import { git, pushFiles } from "./rig/scratch.ts";
import { stackWorld } from "./rig/stacks.ts";
import { world } from "./rig/world.ts";

test("claims follow a git remote that has moved, and a base branch that was renamed", async () => {
  await using w = await stackWorld();
  await w.addIssues({ agent: "touch work; commit; signal working; await go" });
  await w.tick("launch");
  await w.reached("working");
  renameSync(w.remote, `${w.remote}.moved`);
  w.remote += ".moved";
  git(w.remote, "branch", "-m", "main", "trunk");
  w.configure();
  w.signal("go");
  await w.quiet();
  expect(w.finals()).toMatchObject([{ outcome: "success", base: "trunk" }]);
  await w.merge(1);
  await w.ticks("janitor");
  expect([w.state().repos.web.claims, w.branches()]).toEqual([{}, ["trunk"]]);
});

test("when a name is given to another repo, its numbers say nothing about the claims from before", async () => {
  await using w = await stackWorld({ tracker: "github" });
  await w.addIssues([], { agent: "touch half; exit 1" });
  w.configure({ settings: { verify_cmd: "test ! -e half", max_attempts: 1 } });
  await w.night();
  const other = w.github.addRepo("acme/other", { files: { other: "" } });
  for (const _ of [1, 2]) other.close(other.addIssue({}).number);
  pushFiles(other.bare, "theirs", { theirs: "" });
  other.merge(other.openPull({ branch: "theirs", base: "main" }), "squash");
  w.configure({ settings: { github: "acme/other" } });
  await w.ticks("janitor", "janitor");
  expect([w.issue(1).open, w.state().repos.web.claims]).toMatchObject([true, { 1: { pr: { state: "open" } }, 2: {} }]);

  w.configure({ settings: { verify_cmd: "true" } });
  expect((await w.afk("publish", "web", 2)).code).toBe(1);
  await w.quiet();
  expect([w.finals().at(-1).reason, git(other.bare, "for-each-ref", "refs/heads/afk")]).toEqual([
    expect.stringContaining("no main that shares history"),
    "",
  ]);

  await w.merge(1);
  await w.ticks("janitor");
  expect([w.state().repos.web.claims, w.branches()]).toEqual([{}, ["main"]]);
});

test("no agent is paid while a branch on the remote would make the push impossible", async () => {
  await using w = await stackWorld();
  await w.addIssues([], []);
  w.push("afk", { theirs: "" });
  await w.night();
  expect(w.rows()).toEqual([]);
  w.configure({ settings: { branch_pattern: "work/<N>" } });
  w.push("work/2/notes", { theirs: "" });
  expect((await w.json("plan")).map(({ reason }) => reason)).toEqual([null, expect.stringContaining("work/2/notes")]);
});

test("a commit that a force-push took off the base is not pushed back, and that is no strike", async () => {
  await using w = await stackWorld({ tracker: "github" });
  w.push("main", { "leaked.pem": "" });
  await w.addIssues({ agent: "touch work; commit; signal working; await go" });
  await w.tick("launch");
  await w.reached("working");
  git(w.remote, "update-ref", "refs/heads/main", "main~1");
  w.signal("go");
  await w.quiet();
  expect([w.branches(), w.state().repos.web.strikes]).toEqual([["main"], 0]);
  expect(w.issue(1)).toMatchObject({ labels: ["ready-for-human"], comments: [expect.stringContaining("rewritten")] });
  expect((await w.afk("start", "web", 1)).stderr).toContain("it is parked (needs_input). Next: afk requeue web 1");
});

test("renaming a repo's entry during a run does not start its issue again", async () => {
  await using w = await world({ tracker: "github" });
  await w.addIssue({ agent: "signal begun; await go; touch a; commit" });
  await w.tick("launch");
  await w.reached("begun");
  await Bun.write(w.home.configFile, (await Bun.file(w.home.configFile).text()).replace("  web:", "  site:"));
  await w.tick("launch");
  w.signal("go");
  await w.quiet();
  expect(w.finals()).toMatchObject([{ repo: "web", outcome: "success" }]);
});
