import { expect, test } from "bun:test";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { startGitHub } from "./rig/github/index.ts";
import { startModel } from "./rig/model.ts";
import { newcomer } from "./rig/newcomer.ts";
import { git, writeFiles } from "./rig/scratch.ts";
import { until } from "./rig/world.ts";

const UNTRIED = ["--verify", "true", "--no-trial"];
const worktreesOf = (w) => readdirSync(join(w.userHome, ".afk/worktrees"));

test("init and one tick with cron's environment make a first pull request, on the shell's only key and under both caps", async () => {
  const files = { "package.json": JSON.stringify({ packageManager: "bun@1", scripts: { test: "test ! -e red" } }) };
  await using w = await newcomer({ tracker: "github", files });
  const model = startModel([{ run: "touch widget && git add . && git commit -qm Widget" }]);
  const cron = { ...w.env, PATH: "/usr/bin:/bin" };
  w.realClaude(model);
  Object.assign(w.env, model.claudeEnv(), { GITHUB_TOKEN: w.github.token, UNRELATED: "x" });
  const said = await w.ok("init", "acme/web", "--api-url", w.github.url);
  expect(said).toContain("It is green");
  expect(said).toContain("Spend caps: $10 a run, $50 a day");
  expect(said + w.yaml()).not.toMatch(/rig_|made-up/);
  expect(w.vars()).toMatchObject({ GITHUB_TOKEN: w.github.token, ANTHROPIC_API_KEY: "made-up-model-key" });
  expect(w.vars().UNRELATED).toBeUndefined();
  expect(statSync(w.home.envFile).mode & 0o777).toBe(0o600);
  expect(worktreesOf(w)).toEqual([]);

  w.env = cron;
  w.repo.addIssue({ title: "Add a widget" });
  await w.night();
  model.stop();
  const [row] = w.finals();
  expect(row).toMatchObject({ outcome: "success", pr: w.repo.pulls[0].number, max_usd: 10 });
  expect(w.runFile(row, "base.log")).toBeNull();
});

test("a subscriber's stray API key is not copied, and gets no caps", async () => {
  await using w = await newcomer();
  const model = startModel();
  w.realClaude(model);
  Object.assign(w.env, model.claudeEnv(), model.claudeEnv({ subscription: true }));
  expect(await w.ok("init", w.remote, ...UNTRIED)).toContain("ANTHROPIC_API_KEY from this shell was not copied");
  model.stop();
  expect(Object.keys(w.vars())).toContain("CLAUDE_CODE_OAUTH_TOKEN");
  expect(w.vars().ANTHROPIC_API_KEY).toBeUndefined();
  expect(w.yaml()).not.toContain("max_usd");
});

test("an agent that gives no answer is not taken for logged out, so the key stays in the shell", async () => {
  await using w = await newcomer();
  w.tool("claude", "echo keychain locked >&2; exit 1");
  w.env.ANTHROPIC_API_KEY = "made-up-model-key";
  writeFiles(w.home.root, { "config/repos.yaml": "max_usd_per_day: 7\n" });
  expect(await w.ok("init", w.remote, ...UNTRIED)).toContain("Next: see to the agent");
  expect(w.vars().ANTHROPIC_API_KEY).toBeUndefined();
  expect(w.config()).toMatchObject({ host: { max_usd_per_day: 7 }, repos: [{ max_usd_per_run: 10 }] });
});

test("a checkout is tried at its main branch, sandboxed, with its ignored files and what afk.sh knew; again changes nothing", async () => {
  const labels = "| role | ours |\n|-|-|\n| `ready-for-agent` | `agent: go` |\n";
  await using w = await newcomer({ files: { ".gitignore": ".env\n", "docs/agents/triage-labels.md": labels } });
  const clone = join(w.userHome, "my web");
  git(w.root, "clone", "-q", w.remote, clone);
  git(clone, "checkout", "-qb", "topic");
  const gate = "test -f .env && test -f installed && test ! -e ~/private";
  writeFiles(clone, {
    ".env": "A=1",
    ".afk.env": `touch ${w.root}/ran\nSETUP_CMD="touch installed"\nVERIFY_CMD='${gate}'\n`,
  });
  writeFiles(w.userHome, { private: "" });
  writeFiles(w.home.root, { "config/repos.yaml": "# mine\nmax_runs: 2 # two cores\n", "config/env": "# keys\nA=b\n" });

  const said = await w.ok("init", "~/my web");
  expect(said).toContain(".afk.env:1: the line was left out");
  expect(existsSync(join(w.root, "ran"))).toBe(false);
  expect(w.config().repos).toMatchObject([
    {
      name: "my-web",
      git: clone,
      seed_from: clone,
      base_branch: "main",
      verify_cmd: gate,
      labels: { ready: "agent: go" },
    },
  ]);
  expect(w.yaml()).toStartWith("# mine\nmax_runs: 2 # two cores\n");

  const files = () => Promise.all([w.yaml(), Bun.file(w.home.envFile).text()]);
  const before = await files();
  expect(await w.ok("init", clone, "--no-trial")).toContain("my-web is already in");
  expect(await files()).toEqual(before);
  await w.ok("init", clone, "--verify", "none");
  expect(w.config().repos).toMatchObject([{ verify_cmd: null, setup_cmd: "touch installed" }]);
});

test("a red gate adds nothing and shows its output, but a red linter only leaves the gate", async () => {
  const scripts = { lint: "exit 1", test: "true" };
  await using w = await newcomer({ files: { "package.json": JSON.stringify({ packageManager: "bun@1", scripts }) } });
  const red = await w.afk("init", w.remote, "--verify", "echo 3 tests failed; exit 4");
  expect(red.code).toBe(1);
  expect(red.stderr).toMatch(/the gate was red \(exit 4\).*\n {2}\| 3 tests failed\n.*sandbox_paths.*\n.*--verify/);
  expect([w.yaml(), worktreesOf(w)]).toEqual([null, []]);
  expect(await w.ok("init", w.remote)).toContain("checks beside the tests are left out");
  expect(w.config().repos).toMatchObject([{ name: "remote", verify_cmd: "bun run test" }]);
});

test("a gate in the defaults is inherited, and a stored subscription keeps the shell's key out", async () => {
  await using w = await newcomer();
  w.env.ANTHROPIC_API_KEY = "made-up-model-key";
  writeFiles(w.home.root, { "config/repos.yaml": "defaults:\n  verify_cmd: make\n" });
  await w.ok("init", w.remote, "--no-trial");
  expect(w.yaml()).toBe(`defaults:\n  verify_cmd: make\nrepos:\n  remote:\n    git: ${w.remote}\n`);
  expect(Object.keys(w.vars())).toEqual(["PATH"]);
});

// Init adds the folders of Bun and of the system to PATH, and a Claude Code in one of them would be chosen.
const hasClaude = Boolean(Bun.which("claude", { PATH: `/usr/bin:/bin:${dirname(process.execPath)}` }));

test.skipIf(hasClaude)(
  "with only Codex on PATH, it becomes the agent and gets the key under the name that it reads",
  async () => {
    await using w = await newcomer();
    rmSync(join(w.bin, "claude"));
    w.tool("codex", "exit 1");
    w.env.OPENAI_API_KEY = "made-up-model-key";
    await w.ok("init", w.remote, ...UNTRIED);
    expect(w.config().repos).toMatchObject([{ agent: "codex", max_usd_per_run: 10 }]);
    expect(w.vars().CODEX_API_KEY).toBe("made-up-model-key");
  },
);

test("a killed init leaves no gate running and no worktree", async () => {
  await using w = await newcomer();
  const flags = ["--set", `sandbox_paths.write=${w.shared}`, "--verify", `touch ${w.shared}/gating; sleep 600`];
  const { child } = w.spawn("afk.ts", "init", w.remote, ...flags);
  await w.reached("gating");
  child.kill("SIGKILL");
  await w.quiet();
  await until(() => worktreesOf(w).length === 0);
  expect(w.yaml()).toBeNull();
});

test("what cannot be set up is refused with its cause, and no file is written", async () => {
  await using w = await newcomer({ tracker: "github" });
  const api = ["--api-url", w.github.url];
  const cases = [
    [["acme/web", ...api], 1, "there is no token for acme/web. Next: run gh auth login"],
    [[w.remote], 2, "found no test command on main"],
    [[w.remote, "--set", "bugdet=1h"], 2, "Did you mean budget?"],
    [[w.remote, "--name", "../up"], 2, "is not a usable name"],
    [["./nowhere"], 2, "nowhere does not exist"],
  ];
  for (const [args, code, words] of cases) {
    expect(await w.afk("init", ...args)).toMatchObject({ code, stderr: expect.stringContaining(words) });
  }
  expect(existsSync(join(w.home.root, "config"))).toBe(false);
  writeFiles(w.home.root, { "config/repos.yaml": "repos:\n\tweb: {\n" });
  expect(await w.afk("init", w.remote, ...UNTRIED)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("yaml:2"),
  });
  expect(w.yaml()).toBe("repos:\n\tweb: {\n");
});

test("gh's token is stored, renewed once it has expired, and never shown to a second server", async () => {
  await using w = await newcomer({ tracker: "github" });
  const other = startGitHub();
  other.addRepo("corp/web");
  const add = (...args) => w.afk("init", ...args, ...UNTRIED);
  w.tool("gh", `echo \${GH_TOKEN:-${w.github.token}}`);
  w.env.GH_TOKEN = "expired";
  expect(await add(`${w.github.url}/acme/web/issues/3`, "--api-url", w.github.url)).toMatchObject({ code: 0 });
  w.github.accounts.delete(w.github.token);
  w.tool("gh", "exit 1");
  w.env.GH_TOKEN = undefined;
  w.env.GITHUB_TOKEN = w.github.addToken("owner");
  expect(await add("acme/web")).toMatchObject({ code: 0 });
  expect(await Bun.file(w.home.envFile).text()).not.toContain(w.github.token);

  const second = ["corp/web", "--api-url", other.url];
  expect((await add(...second)).stderr).toContain("the name web is taken by acme/web. Next: give another with --name");
  expect((await add(...second, "--name", "corp")).stderr).toContain("export GH_ENTERPRISE_TOKEN");
  expect(other.requests).toEqual([]);
  w.env.GH_ENTERPRISE_TOKEN = other.token;
  expect(await add(...second, "--name", "corp")).toMatchObject({ code: 0 });
  other.stop();
  expect(w.config().repos.map(({ token_env }) => token_env)).toEqual([null, "GITHUB_TOKEN_CORP"]);
  expect(w.vars()).toMatchObject({ GITHUB_TOKEN: w.env.GITHUB_TOKEN, GITHUB_TOKEN_CORP: other.token });
});
