import { expect, test } from "bun:test";
import { exec } from "../scripts/lib/host/exec.ts";
import { startGitHub } from "./rig/github/index.ts";
import { checkReply } from "./rig/github/openapi.ts";
import { trackedRepos } from "./rig/github/tracked.ts";
import { git, pushFiles, scratch, writeFiles } from "./rig/scratch.ts";

const setUp = trackedRepos();

test("an unknown route or parameter, or a query outside GitHub's schema, fails the test", async () => {
  const github = startGitHub();
  github.addRepo();
  const headers = { authorization: `Bearer ${github.token}`, "x-github-api-version": "2022-11-28" };
  for (const path of ["forks", "issues?label=bug"])
    await fetch(`${github.url}/repos/acme/widgets/${path}`, { headers });
  await fetch(`${github.url}/graphql`, { method: "POST", headers, body: '{"query":"{ viewer { nick } }"}' });
  expect(() => github.stop()).toThrow(/unknown route.*\n.*label is not in the description\n.*field "nick"/);
  expect(checkReply("GET /pulls", 200, [{ merged: true, number: "1" }])).toHaveLength(2);
});

test.each([
  ["merge", 2, true, "closed"],
  ["squash", 1, "auto", "open"],
  ["rebase", 1, false, "open"],
])("a %s lands the work and closes its issue", (method, parents, deleteBranch, childState) => {
  const { repo, branch } = setUp();
  const issue = repo.addIssue();
  pushFiles(repo.bare, "afk/1", { widget: "made" });
  const pull = repo.openPull({ branch: "afk/1", body: "Closes #1" });
  const child = repo.openPull({ branch: branch("afk/2"), base: "afk/1" });

  repo.merge(pull, method, { deleteBranch });

  expect(git(repo.bare, "show", "main:widget")).toBe("made");
  expect(git(repo.bare, "log", "-1", "--format=%p", "main").split(" ")).toHaveLength(parents);
  expect([issue.state, pull.state, child.state]).toEqual(["closed", "merged", childState]);
  expect(child.base).toBe(deleteBranch === "auto" ? "main" : "afk/1");
});

test("a merge into another branch closes no issue", () => {
  const { repo, branch } = setUp();
  const issue = repo.addIssue();
  repo.merge(repo.openPull({ branch: branch("afk/2"), base: branch("afk/1"), body: "Closes #1" }));
  expect(issue.state).toBe("open");
});

test("a push is refused for a workflow without that scope, and when the repo says so", async () => {
  const { github, repo, tracker } = setUp();
  const { url, env } = await tracker().remote();
  const cwd = scratch();
  git(cwd, "clone", "-q", repo.bare, ".");
  writeFiles(cwd, { ".github/workflows/ci.yml": "on: push\n" });
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "Add CI");
  const push = () => exec(["git", "push", url, "HEAD:refs/heads/ci"], { cwd, env: { PATH: process.env.PATH, ...env } });
  github.account.scopes = ["repo"];
  expect((await push()).stderr).toContain("without `workflow` scope");
  repo.refusePushes = "Protected branch";
  expect((await push()).stderr).toContain("Protected branch");
});

test("the opt-in test for a real GitHub passes against the rig", async () => {
  const { github, repo } = setUp();
  repo.ci = () => [{ name: "afk-live", conclusion: "failure", log: "the answer is 42" }];
  const target = { AFK_LIVE_API: github.url, AFK_LIVE_REPO: repo.fullName, AFK_LIVE_TOKEN: github.token };
  const { code, stderr } = await exec(
    [
      process.execPath,
      "test",
      "--preload",
      "./test/rig/preload.ts",
      "--timeout",
      "80000",
      "./test/live/github.test.ts",
    ],
    { cwd: `${import.meta.dir}/..`, env: { PATH: process.env.PATH, HOME: scratch(), ...target } },
  );
  expect(stderr).toMatch(/ 10 pass\n 0 fail/);
  expect(code).toBe(0);
  expect([...repo.issues, ...repo.pulls].filter(({ state }) => state === "open")).toEqual([]);
});
