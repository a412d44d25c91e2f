import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { onTrackers } from "./rig/long.ts";
import { git, scratch } from "./rig/scratch.ts";
import { stackWorld } from "./rig/stacks.ts";

const integrations = (w) => w.finals().filter(({ kind }) => kind === "integration");
const creates = (path, text = "$AFK_TICKET") => `mkdir -p "$(dirname ${path})"; echo "${text}" > ${path}; commit`;

onTrackers("an idle repo's pull requests are tried together once, and none is touched", "builtin", async (tracker) => {
  const files = { "README.md": "widgets\n", "docs/plan.md": "Search will come with #2.\n" };
  const settings = { integration: true, integration_verify_cmd: 'ls db/migrations > "$SHARED/seen"' };
  await using w = await stackWorld({ tracker, files, settings });
  await w.addIssues(
    { after: [2], agent: creates("db/migrations/0008_more.sql") },
    { agent: `${creates("db/migrations/0007_a.sql")}; ${creates("same.txt")}` },
    { agent: creates("db/migrations/0007_b.sql") },
    { agent: creates("same.txt") },
    [4],
  );
  await w.night();
  await w.night();

  const [row, ...later] = integrations(w);
  expect([row.outcome, row.reason, row.attempts, later]).toEqual([
    "success",
    "3 of 5 merged, and the gate was green",
    0,
    [],
  ]);
  expect(row.integration).toMatchObject({
    order: [2, 1, 3],
    clashes: [{ earlier: 2, later: 4, paths: ["same.txt"] }],
    left_out: [
      { issue: 4, why: "it conflicts with #2 in same.txt" },
      { issue: 5, why: "it is stacked on #4, which did not merge" },
    ],
    oversights: [
      "#2 (0007_a.sql) and #3 (0007_b.sql) each take number 7 in db/migrations/.",
      "#2 and #4 each create same.txt.",
      "docs/plan.md:1 speaks of #2 in the future tense.",
    ],
  });
  expect(await Bun.file(`${w.shared}/seen`).text()).toBe("0007_a.sql\n0007_b.sql\n0008_more.sql\n");
  for (const { issue, verified_sha } of w.finals().filter(({ kind }) => kind === "issue"))
    expect([w.tip(`afk/${issue}`), w.said(issue)]).toEqual([verified_sha, []]);
  expect([w.branches().length, existsSync(row.worktree)]).toEqual([6, false]);
});

test("afk integrate reports a gate that is red only together, clashes with the base, and no file of the base's", async () => {
  await using w = await stackWorld({ settings: { verify_cmd: "test ! -e issue-1.txt || test ! -e issue-2.txt" } });
  expect((await w.afk("integrate", "web")).code).toBe(3);
  await w.addIssues({ agent: `touch issue-1.txt; ${creates("adr/0004-a.md")}` }, [], { agent: creates("README.md") });
  await w.night();
  w.push("main", { "README.md": "moved on\n", "new.txt": "", "adr/0004-b.md": "" });
  for (const branch of ["afk/1", "afk/2"]) {
    const tree = git(w.remote, "merge-tree", "--write-tree", branch, "main");
    git(
      w.remote,
      "branch",
      "-f",
      branch,
      git(w.remote, "commit-tree", tree, "-p", branch, "-p", "main", "-m", "Update"),
    );
  }
  const { code, stdout } = await w.afk("integrate", "web");
  expect(code).toBe(1);
  expect(stdout).toContain("2 of 3 merged");
  expect(stdout).toContain("#3 clashes with the base branch in README.md");
  expect(integrations(w)[0].integration).toMatchObject({
    gate: "red",
    oversights: ["The base branch (0004-b.md) and #1 (0004-a.md) each take number 4 in adr/."],
  });
  expect(w.state().repos.web.strikes).toBe(0);
});

/** Writes its number into the one line of `list.txt`, and resolves a conflict there by keeping every number. */
const CLASHER = `if grep -q '^<<<<<<<' list.txt; then grep -v '^[<=>|]' list.txt | xargs -n1 | sort -nu | xargs > both; mv both list.txt
else echo $AFK_TICKET > list.txt; fi; commit`;

test("ten issues of which three clash end as ten pull requests that merge in the reported order", async () => {
  const verify_cmd = "test $(wc -l < list.txt) = 1";
  const settings = { integration: true, fix_on: ["conflict"], verify_cmd };
  await using w = await stackWorld({ tracker: "github", files: { "list.txt": "none\n" }, settings });
  await w.addIssues(...Array.from({ length: 10 }, (_, at) => ([2, 5, 9].includes(at + 1) ? { agent: CLASHER } : [])));
  await w.night();

  const [first, last, ...more] = integrations(w);
  expect([first.reason, last.reason, more]).toEqual(
    [8, 10].map((n) => `${n} of 10 merged, and the gate was green`).concat([[]]),
  );
  expect(w.fixes()).toMatchObject([
    { issue: 5, outcome: "success", base: "afk/2", attempts: 1 },
    { issue: 9, outcome: "success", base: "afk/5", attempts: 1 },
  ]);
  w.configure({ settings: { integration: false } });
  for (const issue of last.integration.order) {
    if (w.pull(issue).base !== "main") await w.settle();
    await w.merge(issue);
  }
  expect(w.allPulls().map(({ state, base }) => `${state} ${base}`)).toEqual(Array(10).fill("merged main"));
  expect(w.fixes().filter(({ attempts }) => attempts > 0)).toHaveLength(2);
  const clone = scratch();
  git(clone, "clone", "-q", w.remote, ".");
  expect([w.file("main", "list.txt"), w.filesOn("main").length]).toEqual(["2 5 9", 8]);
  expect(Bun.spawnSync(["sh", "-c", verify_cmd], { cwd: clone }).exitCode).toBe(0);
}, 240_000);
