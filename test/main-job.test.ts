import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { startModel } from "./rig/model.ts";
import { git } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

test("a launch tick and the real Claude Code turn a labelled issue into a verified pull request", async () => {
  const model = startModel([
    { run: "labctl issue view > widget.txt && git add . && git commit -qm 'Add the widget'" },
    { run: "labctl pr create --title 'A widget' --body 'It turns.' && labctl note 'Chose brass.'" },
  ]);
  const settings = { build_cmd: undefined, verify_cmd: "test ! -e widget.txt || grep -q brass widget.txt" };
  await using w = await world({ tracker: "github", settings, vars: model.claudeEnv() });
  const issue = w.repo.addIssue({ title: "Add a widget", body: "Make it of brass." });
  expect(await w.tick("launch", { now: false })).toEqual({ code: 0, stdout: "", stderr: "" });
  await w.quiet();
  model.stop();

  const [row, ...others] = w.finals();
  const [pull] = w.repo.pulls;
  expect(others).toEqual([]);
  expect(row).toMatchObject({ outcome: "success", started_by: "cron", attempts: 1, gate: "repo", pr: pull.number });
  expect(row.cost_usd).toBeGreaterThan(0);
  expect(row.verified_sha).toBe(w.tip("afk/1"));
  expect(git(w.remote, "show", "afk/1:widget.txt")).toContain("Make it of brass.");
  expect(pull).toMatchObject({ title: "A widget", draft: false });
  expect(pull.body).toStartWith("Closes #1\n\nIt turns.");
  expect(pull.body).toContain("Chose brass.");
  expect(issue.labels).toEqual(["in-review"]);
  expect(existsSync(row.worktree)).toBe(false);
});
