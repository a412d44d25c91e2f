import { afterEach, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { exec } from "../scripts/lib/host/exec.ts";
import { checkAccess } from "../scripts/lib/tracker/github/access.ts";
import { failureOf, numbers, trackedRepos } from "./rig/github/tracked.ts";
import { git, scratch, writeFiles } from "./rig/scratch.ts";

const setUp = trackedRepos();
const { PATH, GITHUB_TOKEN, GH_TOKEN } = process.env;

function setEnv(values) {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}
afterEach(() => setEnv({ PATH, GITHUB_TOKEN, GH_TOKEN }));

const filesIn = (cwd) => [...new Bun.Glob("**").scanSync({ cwd, dot: true, absolute: true })];
const holding = (folder, text) => filesIn(folder).filter((path) => readFileSync(path).includes(text));

test("the token comes from token_env alone, else GITHUB_TOKEN, GH_TOKEN, then gh for that host", async () => {
  const { github, tracker } = setUp({ token_env: null });
  const bin = scratch();
  setEnv({ PATH: bin, GITHUB_TOKEN: "first\n", GH_TOKEN: "second" });
  expect(await tracker({ token_env: "RIG_TOKEN" }).secrets()).toEqual([github.token]);
  expect((await failureOf(tracker({ token_env: "RIG_UNSET" }).secrets())).message).toContain("set RIG_UNSET");
  expect(await tracker().secrets()).toEqual(["first"]);
  setEnv({ GITHUB_TOKEN: "" });
  expect(await tracker().secrets()).toEqual(["second"]);
  setEnv({ GH_TOKEN: undefined });
  expect((await failureOf(tracker().secrets())).message).toContain("gh auth login");
  writeFiles(bin, { gh: '#!/bin/sh\necho "$1-$2-$4"\n' });
  expect(await tracker().secrets()).toEqual([`auth-token-${new URL(github.url).host}`]);
});

test("a badly pasted token is refused without being shown", async () => {
  const { tracker } = setUp();
  process.env.RIG_TOKEN = "half\nsecret";
  const { message } = await failureOf(tracker().about());
  expect(message).toContain("RIG_TOKEN");
  expect(message).not.toContain("secret");
});

test("git gets the token through the environment alone, and no file ever holds it", async () => {
  const { github, repo, home, tracker } = setUp();
  const user = scratch();
  writeFiles(user, { ".gitconfig": "[credential]\nhelper = store\n" });
  repo.addIssue();
  await tracker().readyIssues("polled");
  const { url, env } = await tracker().remote();
  const run = (given, ...args) =>
    exec(["git", ...args], { cwd: user, env: { PATH, HOME: user, GIT_TERMINAL_PROMPT: "0", ...given } });

  expect((await run({}, "ls-remote", url)).code).not.toBe(0);
  expect((await run(env, "clone", url, "clone")).code).toBe(0);
  expect((await run(env, "-C", "clone", "push", "origin", "HEAD:refs/heads/afk/1")).code).toBe(0);

  expect(git(repo.bare, "rev-parse", "afk/1")).toBe(git(repo.bare, "rev-parse", "main"));
  expect(url).toBe(`${github.url}/acme/widgets.git`);
  expect([...holding(user, github.token), ...holding(home.root, github.token)]).toEqual([]);
  const stranger = setUp().github;
  expect((await run(env, "ls-remote", `${stranger.url}/acme/widgets.git`)).stderr).toContain("could not read Username");
});

test("what one token read is not served to another, and a damaged cache costs only requests", async () => {
  const { github, repo, home, tracker } = setUp();
  repo.private = true;
  repo.addIssue();
  await tracker().readyIssues("polled");
  expect(await tracker().about()).toEqual({ defaultBranch: "main", public: false });
  process.env.RIG_TOKEN = github.addToken("stranger");
  expect((await failureOf(tracker().readyIssues(60_000))).message).toContain("404");
  process.env.RIG_TOKEN = github.token;
  for (const path of filesIn(home.cache())) writeFileSync(path, '{"key');
  expect(numbers(await tracker().readyIssues(60_000))).toEqual([1]);
});

test.each([
  ["a classic token", () => {}, /scopes are repo, workflow$/],
  ["no workflow scope", ({ account }) => account.scopes.pop(), /workflows cannot be pushed/],
  [
    "a fine-grained token",
    ({ account }) => Object.assign(account, { fineGrained: true }),
    /does not show its permissions/,
  ],
  ["an app", ({ account }) => Object.assign(account, { login: "app[bot]", fineGrained: true }), /an app's right/],
])("access is in order with %s, and checking it writes nothing", async (_, arrange, said) => {
  const { github, home, source } = setUp();
  arrange(github);
  const findings = await checkAccess(home, source);
  expect(findings.filter(({ ok }) => !ok)).toEqual([]);
  expect(findings).toContainEqual({ ok: true, what: expect.stringMatching(said), fix: "" });
  expect(filesIn(home.root)).toEqual([]);
});

test.each([
  ["no GitHub token", () => delete process.env.RIG_TOKEN, "set RIG_TOKEN"],
  ["has expired", ({ github }) => github.accounts.clear(), "config/env"],
  ["does not exist", ({ source }) => Object.assign(source, { github: "acme/nothing" }), "config/repos.yaml"],
  ["may not push", ({ repo }) => Object.assign(repo.permissions, { owner: "triage" }), "write access"],
  ["is archived", ({ repo }) => Object.assign(repo, { archived: true }), "unarchive"],
  ["issues off", ({ repo }) => Object.assign(repo, { hasIssues: false }), "turn them on"],
  ["lacks the repo scope", ({ github }) => Object.assign(github.account, { scopes: [] }), "repo scope"],
  ["503", ({ github }) => github.fault("down"), "try again"],
])("checking access finds: %s", async (what, arrange, fix) => {
  const rig = setUp();
  arrange(rig);
  expect((await checkAccess(rig.home, rig.source)).filter(({ ok }) => !ok)).toEqual([
    { ok: false, what: expect.stringContaining(what), fix: expect.stringContaining(fix) },
  ]);
});
