import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { filesAt, savedFiles, sharedLines, withIssue } from "./rig/endings.ts";
import { git } from "./rig/scratch.ts";

/** One run, with one attempt unless the settings say otherwise. */
async function ran(agent, settings = {}, files = undefined) {
  const w = await withIssue(agent, { files, settings: { max_attempts: 1, verify_base: false, ...settings } });
  await w.night();
  return Object.assign(w, { row: w.finals()[0] });
}

test("a second attempt is given the failure and the whole AFK_* contract, and costs are added once", async () => {
  const agent = `env | grep ^AFK_ | sort > $SHARED/env-$AFK_ATTEMPT; cp $AFK_PROMPT_FILE $SHARED/prompt-$AFK_ATTEMPT
printf 'cost=9\\ncost=0.25\\nresume=again %s\\n' $AFK_ATTEMPT >> $AFK_STATUS_FILE
if [ -n "$AFK_GATE_LOG" ]; then cp $AFK_GATE_LOG $SHARED/gate; rm red; else touch red work; fi
git rev-parse $AFK_BASE > $SHARED/base; commit`;
  await using w = await ran(agent, { max_attempts: 2, verify_cmd: "! ls red >/dev/null || ! echo expected blue" });
  expect(w.row).toMatchObject({ outcome: "success", attempts: 2, cost_usd: 0.5, draft_why: null, resume: "again 2" });
  const [first, second] = [1, 2].map((n) => Object.fromEntries(sharedLines(w, `env-${n}`).map((v) => v.split("="))));
  const both = { AFK_TICKET: "1", AFK_TITLE: "Add a widget", AFK_BRANCH: "afk/1", AFK_WORKTREE: w.row.worktree };
  expect(first).toMatchObject({ ...both, AFK_BASE: "origin/main", AFK_ATTEMPT: "1", AFK_GATE_LOG: "" });
  expect(second).toMatchObject({ ...both, AFK_ATTEMPT: "2" });
  expect([sharedLines(w, "gate"), sharedLines(w, "base")]).toEqual([["expected blue"], [w.tip("main")]]);
  expect([1, 2].map((n) => sharedLines(w, `prompt-${n}`).includes("expected blue"))).toEqual([false, true]);
});

test("work that an earlier attempt committed counts for a later one that adds nothing", async () => {
  const verify_cmd = "test -e $SHARED/second";
  await using w = await ran("[ $AFK_ATTEMPT = 2 ] && signal second && exit; touch work; commit", {
    max_attempts: 2,
    verify_cmd,
  });
  expect(w.row).toMatchObject({ outcome: "success", attempts: 2, draft_why: null });
});

test.each([
  ["leaves files uncommitted", "touch work", "not committed", "left files uncommitted"],
  ["is killed by a signal", "touch work; commit; kill -9 $$", "abnormal", "killed by SIGKILL"],
  ["switches branch", "git checkout -qb other; touch work; commit", "abnormal", "switched to another branch"],
  ["detaches HEAD", "git checkout -q --detach; touch work; commit", "abnormal", "detached HEAD"],
  [
    "leaves a sparse checkout",
    "git sparse-checkout set --no-cone /work; touch work",
    "not committed",
    "left files uncommitted",
  ],
])("an agent that %s gets a draft that says so", async (_, agent, draft_why, why) => {
  await using w = await ran(agent);
  expect(w.row).toMatchObject({ outcome: "success", draft_why, verified_sha: w.tip("afk/1") });
  expect(w.repo.pulls).toMatchObject([{ draft: true, body: expect.stringContaining(why) }]);
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "work"]);
});

test.each([
  ["a rebase", "git rebase other"],
  ["a mailed patch", "git format-patch -1 --stdout other | git am -3"],
])("%s left half done is saved, and only the branch as it was is gated and pushed", async (_, command) => {
  await using w = await ran(`git checkout -qb other; echo theirs > README.md; touch aside; commit
git checkout -q afk/1; echo ours > README.md; commit; ${command}; true`);
  expect(w.row).toMatchObject({ outcome: "success", draft_why: "abnormal", verified_sha: w.tip("afk/1") });
  expect([filesAt(w.remote, "afk/1"), git(w.remote, "show", "afk/1:README.md")]).toEqual([["README.md"], "ours"]);
  expect(savedFiles(w)).toContain("aside");
});

test.each([
  ["exits 0 in silence", "true", "committed nothing"],
  ["commits no change", "touch a; commit; git revert --no-edit HEAD", "committed nothing"],
  ["says already done and is killed", "labctl already-done; kill -TERM $$", "killed by SIGTERM"],
  ["says already done on a red tree", "echo AFK: ALREADY DONE; signal red", "the gate was red"],
  ["gives up", "touch work; echo no builder >&2; exit 2", "no builder"],
  ["rewrites the base's history", "touch a; git add a; git commit -q --amend -m New", "history was rewritten"],
  ["commits conflict markers", "printf '<<<<<<< a\\n=======\\n>>>>>>> b\\n' > a; commit", "conflict markers"],
  ["leaves a worktree of its own", "touch a; git worktree add -q --detach inner", "a repository inside this one"],
])("an agent that %s fails, and nothing is pushed", async (_, agent, reason) => {
  await using w = await ran(agent, { verify_cmd: "test ! -e $SHARED/red" });
  expect(w.row).toMatchObject({ outcome: "failed", reason: expect.stringContaining(reason) });
  expect(w.tip("afk/1")).toBe("");
});

test.each([
  [".gitignore", "echo needed > .gitignore"],
  ["the repository's own excludes", "echo needed >> $(git rev-parse --git-path info/exclude)"],
])("the gate does not see a file that %s keeps out of the commit", async (_, ignore) => {
  await using w = await ran(`${ignore}; touch needed work; commit`, { verify_cmd: "test -e needed" });
  expect(w.row.outcome).toBe("failed");
  expect(existsSync(join(w.row.worktree, "needed"))).toBe(true);
});

test("the gate sees what the setup installed, but not what the base's gate built", async () => {
  const settings = { verify_base: true, setup_cmd: "mkdir deps", verify_cmd: "test -d deps && mkdir built" };
  await using w = await ran("touch work; commit", settings, { ".gitignore": "deps\nbuilt\n" });
  expect(w.row.outcome).toBe("success");
});

const INSTALLING = {
  setup_cmd:
    "echo ran >> $SHARED/setups; test -e stamp || { mkdir -p deps/lib; echo buggy > deps/lib/a; touch stamp; }",
  files: { ".gitignore": "deps\nstamp\n" },
};

test.each([
  ["patches", "echo fixed > deps/lib/a", "grep -q fixed deps/lib/a"],
  ["adds to", "touch deps/lib/b", "test -e deps/lib/b"],
  ["removes from", "rm deps/lib/a", "test ! -e deps/lib/a"],
])("an agent that %s what the setup installed does not pass the gate by it", async (_, change, verify_cmd) => {
  const { setup_cmd, files } = INSTALLING;
  await using w = await ran(`${change}; touch work; commit`, { setup_cmd, verify_cmd }, files);
  expect([w.row.outcome, w.tip("afk/1")]).toEqual(["failed", ""]);
  expect(readFileSync(join(w.row.worktree, "deps/lib/a"), "utf8")).toBe("buggy\n");
});

test("a tool's cache among the installed files costs no second setup", async () => {
  const agent = "mkdir deps/.cache deps/lib/__pycache__; touch deps/.cache/a deps/lib/__pycache__/a work; commit";
  await using w = await ran(agent, { setup_cmd: INSTALLING.setup_cmd }, INSTALLING.files);
  expect([w.row.outcome, sharedLines(w, "setups")]).toEqual(["success", ["ran"]]);
});

test.each(["skip-worktree", "assume-unchanged"])("a change hidden by %s is in the commit that passed", async (flag) => {
  const agent = `git update-index --${flag} README.md; echo fixed > README.md; touch work; commit`;
  await using w = await ran(agent, { verify_cmd: "grep -q fixed README.md" });
  expect(w.row).toMatchObject({ outcome: "success", draft_why: "not committed" });
  expect(git(w.remote, "show", `${w.row.verified_sha}:README.md`)).toBe("fixed");
});

test("what the gate writes or commits is not pushed, and a failure inside its pipe is red", async () => {
  const verify_cmd = "touch litter; git add litter; git commit -qm Litter; touch more";
  await using w = await ran("touch work; commit", { verify_cmd });
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "work"]);
  await w.addIssue({ body: "Verify: `false | cat`" });
  await w.night();
  expect(w.finals()[1]).toMatchObject({ outcome: "failed", gate: "issue" });
});

test("labctl shows the issues and words the pull request, and a key in the shell reaches no session", async () => {
  await using w =
    await withIssue(`labctl issue list > $SHARED/list; labctl issue view 2 > $SHARED/view; env > $SHARED/env
labctl note 'Chose brass.'; labctl issue comment Hello; echo It turns. | labctl pr create -t 'A widget' -F -
touch work; commit`);
  await w.addIssue({ title: "A neighbour", body: "Next door." });
  w.env.ANTHROPIC_API_KEY = "made-up-key-of-the-shell";
  await w.ok("start", "web");
  await w.quiet();
  expect(sharedLines(w, "list")).toEqual(["#1 Add a widget", "#2 A neighbour"]);
  expect(sharedLines(w, "view")).toContain("Next door.");
  expect(readFileSync(join(w.shared, "env"), "utf8")).not.toMatch(/ANTHROPIC|GITHUB_TOKEN/);
  expect(w.repo.pulls).toMatchObject([{ title: "A widget", body: expect.stringMatching(/It turns\.[\s\S]*brass/) }]);
  expect(w.repo.get(1).comments).toMatchObject([{ body: expect.stringMatching(/^Hello/) }]);
});
