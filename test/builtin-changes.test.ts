import { expect, test } from "bun:test";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { homeAt } from "../scripts/lib/host/home.ts";
import { Refusal, Rejected } from "../scripts/lib/rules/errors.ts";
import { changesOf } from "../scripts/lib/tracker/builtin/changes.ts";
import { builtinTracker } from "../scripts/lib/tracker/builtin/index.ts";
import { mergeChange } from "../scripts/lib/tracker/builtin/merge.ts";
import { bareRepo, git, pushFiles, scratch, writeFiles } from "./rig/scratch.ts";

const labels = { ready: "ready-for-agent", review: "in-review", human: "ready-for-human" };

/** Issue 1, and change request 1 for it from `afk/1`. With `checkout`, the remote is an ordinary clone on `main`. */
async function opened({ checkout = false, ...settings } = {}) {
  const bare = bareRepo();
  const head = pushFiles(bare, "afk/1", { "a.txt": "a\n" }, { message: "Add a" });
  const clone = scratch();
  git(clone, "clone", "-q", bare, ".");
  git(clone, "branch", "afk/1", head);
  const home = homeAt(scratch());
  const remote = checkout ? clone : bare;
  const source = {
    name: "notes",
    github: null,
    git: remote,
    api_url: null,
    token_env: null,
    trusted: [],
    labels,
    ...settings,
  };
  const tracker = builtinTracker(home, source);
  const open = (head, base, body) => tracker.openPull({ head, base, title: "Add a", body, draft: false });
  await tracker.createIssue("Add a", "", { key: "1", again: false });
  await open("afk/1", "main", "Closes #1\n```\nfixes #2\n```\nCloses #99");
  return {
    bare,
    clone,
    head,
    tracker,
    open,
    files: changesOf(home, source),
    merge: (number, method = "merge") => mergeChange(home, source, number, method),
    watch: async (number) => (await tracker.watch([number], "polled"))[0],
    stateOf: async (issue) => (await tracker.states([issue], "live")).get(issue),
  };
}

test("a change request opens once, follows its branch and shows a conflict, which refuses the merge", async () => {
  const { bare, head, tracker, open, watch, merge } = await opened();
  expect(await open("afk/1", "main", "")).toMatchObject({ number: 1, state: "open", head });
  await expect(open("afk/9", "main", "")).rejects.toBeInstanceOf(Rejected);
  expect(await watch(1)).toMatchObject({ conflicting: false, checks: { state: "none" } });

  const moved = pushFiles(bare, "afk/1", { "b.txt": "b\n" });
  const main = pushFiles(bare, "main", { "a.txt": "other\n" });
  expect(await tracker.watch([1, 2], "polled")).toMatchObject([{ head: moved, conflicting: true }]);
  await expect(merge(1)).rejects.toThrow("conflicts with main in a.txt");
  expect(git(bare, "rev-parse", "main")).toBe(main);
});

test("only a person's comments ask for a fix", async () => {
  const { tracker, files, watch } = await opened();
  await tracker.commentOnPull(1, "/afk is what you type", { key: "k", again: false });
  await files.comment(1, "comment", "/afk rename it");
  await files.comment(1, "comment", "/afkward");
  await files.comment(1, "review", "Too slow");
  expect(await watch(1)).toMatchObject({
    asks: [{ body: "/afk rename it" }],
    changesRequested: [{ body: "Too slow" }],
  });
});

test.each([
  ["merge", ["Merge change request 1 from afk/1 afk", "Move on owner", "Start owner"]],
  ["squash", ["Add a afk", "Move on owner", "Start owner"]],
  ["rebase", ["Add b owner", "Add a owner", "Move on owner", "Start owner"]],
])("a %s lands once, closes its issue and retargets its child", async (method, history) => {
  const { bare, tracker, open, merge, watch, stateOf } = await opened();
  await tracker.createIssue("Only quoted", "", { key: "2", again: false });
  pushFiles(bare, "afk/1", { "b.txt": "b\n" }, { message: "Add b" });
  pushFiles(bare, "afk/2", { "c.txt": "c\n" }, { from: "afk/1" });
  pushFiles(bare, "main", { "m.txt": "m\n" }, { message: "Move on" });
  await open("afk/2", "afk/1", "");

  expect((await merge(1, method)).already).toBe(false);
  expect((await merge(1, method)).already).toBe(true);
  expect(git(bare, "log", "--first-parent", "--format=%s %an", "main").split("\n")).toEqual(history);
  expect(git(bare, "ls-tree", "--name-only", "main")).toBe("README.md\na.txt\nb.txt\nm.txt");
  expect(await tracker.pullsFrom("afk/1")).toMatchObject([
    { state: "merged", mergeCommit: git(bare, "rev-parse", "main") },
  ]);
  expect([await stateOf(1), await stateOf(2)]).toEqual(["completed", "open"]);
  expect(await watch(2)).toMatchObject({ state: "open", base: "main" });
  expect(await tracker.pullsInto("main")).toEqual([2]);
});

test("a merge into another branch closes no issue", async () => {
  const { bare, tracker, merge, stateOf } = await opened();
  git(bare, "branch", "next", "main");
  await tracker.retarget(1, "next");
  await merge(1);
  expect(git(bare, "show", "next:a.txt")).toBe("a");
  expect(await stateOf(1)).toBe("open");
});

test("a squash that was cut short after its push is finished, not repeated", async () => {
  const { bare, files, merge } = await opened();
  const before = files.view(1).url;
  const { change } = await merge(1, "squash");
  renameSync(change.url, before);
  writeFileSync(before, readFileSync(before, "utf8").replace("merged:", "merging:"));
  expect(await merge(1, "squash")).toMatchObject({ already: true, change: { settled: true } });
  expect(git(bare, "rev-parse", "main")).toBe(change.mergeCommit);
});

test.each([
  ["a merge commit", [["merge", "--no-ff", "afk/1"]], ["main"]],
  ["a fast-forward, with the branch deleted", [["merge", "afk/1"]], ["main", ":afk/1"]],
  [
    "a squash, with the branch deleted",
    [
      ["merge", "--squash", "afk/1"],
      ["commit", "-m", "All"],
    ],
    ["main", ":afk/1"],
  ],
])("%s by hand reads as merged and closes the issue", async (_, steps, pushed) => {
  const { clone, head, watch, stateOf } = await opened();
  for (const step of steps) git(clone, ...step);
  git(clone, "push", "origin", ...pushed);
  expect(await watch(1)).toMatchObject({ state: "merged", head, mergeCommit: git(clone, "rev-parse", "main") });
  expect(await stateOf(1)).toBe("completed");
});

test.each([
  ["deleted", ["branch", "-D", "afk/1"]],
  ["reset to its base", ["branch", "-f", "afk/1", "main"]],
])("a branch that was %s reads as closed, and its issue stays open", async (_, step) => {
  const { bare, watch, merge, stateOf } = await opened();
  git(bare, ...step);
  expect((await watch(1)).state).toBe("closed");
  expect(await stateOf(1)).toBe("open");
  await expect(merge(1)).rejects.toBeInstanceOf(Refusal);
});

test("a remote or a file that cannot be read is unknown, never closed or absent", async () => {
  const { bare, tracker, files, watch } = await opened();
  renameSync(bare, `${bare}.away`);
  await expect(watch(1)).rejects.toThrow("cannot read the remote");
  expect(files.view(1).state).toBe("open");
  writeFileSync(files.view(1).url, "---\nbranch: afk/1\n---\n");
  expect(await watch(1)).toBeUndefined();
  await expect(tracker.pullsFrom("afk/1")).rejects.toThrow("base must be the name of a branch");
  await expect(tracker.pullsInto("main")).rejects.toThrow("base must be the name of a branch");
});

test("a checked-out base moves forward only when that loses nothing", async () => {
  const { clone, merge, watch } = await opened({ checkout: true });
  writeFiles(clone, { "a.txt": "mine\n", "README.md": "unsaved\n", ".git/info/exclude": "a.txt\n" });
  await expect(merge(1)).rejects.toThrow(/main is checked out in .*a\.txt/s);
  expect(readFileSync(join(clone, "a.txt"), "utf8")).toBe("mine\n");
  expect((await watch(1)).state).toBe("open");

  renameSync(join(clone, "a.txt"), join(clone, "mine.txt"));
  await merge(1);
  expect(readFileSync(join(clone, "a.txt"), "utf8")).toBe("a\n");
  expect(git(clone, "status", "--porcelain")).toBe("M README.md\n?? mine.txt");
});

test.each(["merge", "squash", "rebase"])("a %s into a checked-out base keeps its owner's work", async (method) => {
  const { clone, merge, stateOf } = await opened({ checkout: true });
  git(clone, "commit", "--allow-empty", "-m", "Not pushed");
  writeFiles(clone, { "staged.txt": "s\n", "README.md": "unsaved\n", "new.txt": "n\n" });
  git(clone, "add", "staged.txt");
  const { change } = await merge(1, method);
  expect(git(clone, "rev-parse", "HEAD")).toBe(change.mergeCommit);
  expect(git(clone, "log", "--format=%s")).toContain("Not pushed");
  expect(git(clone, "status", "--porcelain")).toBe("M README.md\nA  staged.txt\n?? new.txt");
  expect([readFileSync(join(clone, "a.txt"), "utf8"), await stateOf(1)]).toEqual(["a\n", "completed"]);
});

test("a merge into base_branch closes its issue while the clone is on another branch", async () => {
  const { clone, merge, stateOf } = await opened({ checkout: true, base_branch: "main" });
  git(clone, "switch", "-c", "mine");
  await merge(1);
  expect([git(clone, "show", "main:a.txt"), git(clone, "status", "-sb")]).toEqual(["a", "## mine"]);
  expect(await stateOf(1)).toBe("completed");
});

test("a base that its owner is rebasing stays where it is", async () => {
  const { clone, merge, watch } = await opened({ checkout: true });
  git(clone, "commit", "--allow-empty", "-m", "Mine");
  const before = git(clone, "rev-parse", "main");
  expect(() => git(clone, "rebase", "--exec", "false", "HEAD~")).toThrow("execution failed");
  await expect(merge(1)).rejects.toThrow(/checked out/);
  expect([git(clone, "rev-parse", "main"), (await watch(1)).state]).toEqual([before, "open"]);
});
