import { expect, test } from "bun:test";
import { appendFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TICKS } from "../scripts/lib/engine/tick.ts";
import { writeJson } from "../scripts/lib/host/files.ts";
import { openLedger } from "../scripts/lib/ledger/ledger.ts";
import { HOUR, iso, MINUTE } from "../scripts/lib/rules/time.ts";
import { cronLines } from "../scripts/lib/setup/crontab.ts";
import { startModel } from "./rig/model.ts";
import { withTools } from "./rig/newcomer.ts";
import { git, writeFiles } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

function ranAgo(w, ms, faults = []) {
  const at = iso(Date.now() - ms);
  for (const name of TICKS)
    writeJson(join(w.home.state, `ticks/${name}.json`), { at, by_cron: at, passes: {}, faults });
}

async function patient(options) {
  const w = withTools(await world(options));
  w.configure({ settings: { env: [] }, vars: { PATH: w.env.PATH } });
  writeFileSync(w.table, `${cronLines(w.home, undefined, process.execPath).join("\n")}\n`);
  ranAgo(w, 0);
  return w;
}

/** Each finding that is not ok, as one line. */
async function complaints(w, ...flags) {
  const { code, stdout } = await w.afk("doctor", "--json", ...flags);
  const findings = JSON.parse(stdout).filter(({ status }) => status !== "ok");
  expect(code).toBe(findings.some(({ status }) => status === "fail") ? 1 : 0);
  return findings.map(({ status, check, what, fix }) => `${status} ${check}: ${what} → ${fix}`);
}

async function expectComplaints(w, patterns, ...flags) {
  expect(await complaints(w, ...flags)).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
}

test("a sound set-up passes every check, and the remote is left as it was", async () => {
  await using w = await patient({ tracker: "github" });
  const refs = git(w.remote, "for-each-ref");
  const said = await w.ok("doctor");
  const checks = [
    "settings",
    "tools",
    "sandbox",
    "disk",
    "logs",
    "agent",
    "token",
    "remote",
    "push",
    "gate",
    "cron",
    "ticks",
  ];
  expect([...new Set([...said.matchAll(/^ok +(?:web )?(\w+):/gm)].map(([, check]) => check))]).toEqual(checks);
  expect(said).toEndWith("Ready for the night.\n");
  expect(git(w.remote, "for-each-ref")).toBe(refs);
  expect(await w.afk("doctor", "wbe")).toMatchObject({ code: 2, stderr: expect.stringContaining("has no repo wbe") });
});

test("a token, an agent and a variable that only the shell has do not count", async () => {
  const settings = { build_cmd: undefined, agent: "codex" };
  await using w = await patient({ tracker: "github", settings });
  writeFiles(w.root, { "shell/codex": "#!/bin/sh" });
  w.configure({ settings: { env: ["DATABASE_URL"] }, vars: { GITHUB_TOKEN: undefined } });
  Object.assign(w.env, { GITHUB_TOKEN: w.github.token, DATABASE_URL: "x", PATH: `${w.env.PATH}:${w.root}/shell` });
  await expectComplaints(w, [
    /^fail agent: codex is not on PATH → Install it/,
    /^warn settings: env names DATABASE_URL.* → set it in config\/env/,
    /^fail token: There is no GitHub token.* → set GITHUB_TOKEN in config\/env/,
  ]);
});

test("an expired token, a reader's token and a token without the scope are told apart", async () => {
  await using w = await patient({ tracker: "github" });
  const tokens = [
    ["expired", /^fail token: .*wrong or has expired → put a new one/],
    [w.github.addToken("stranger"), /^fail token: stranger may not push.* → give stranger write access/],
    [w.github.addToken("owner", { scopes: ["gist"] }), /^fail token: the token lacks the repo scope.* → make a token/],
  ];
  for (const [GITHUB_TOKEN, pattern] of tokens) {
    w.configure({ vars: { GITHUB_TOKEN } });
    await expectComplaints(w, [pattern]);
  }
});

test("the real Claude Code is seen to be logged out, on a key without caps, or on a subscription", async () => {
  await using w = await patient({ settings: { build_cmd: undefined } });
  const model = startModel();
  w.realClaude(model);
  await expectComplaints(w, [/^fail agent: Claude Code is not logged in → Run claude auth login/], "--no-gate");
  w.configure({ vars: model.claudeEnv() });
  await expectComplaints(w, [/^warn agent: runs are billed by use.* → set max_usd_per_day/], "--no-gate");
  w.configure({ vars: { ANTHROPIC_API_KEY: undefined, ...model.claudeEnv({ subscription: true }) } });
  expect(await w.ok("doctor", "--no-gate")).toContain("on a subscription");
  model.stop();
});

const set = (settings) => (w) => w.configure({ settings });
const onlyTools = (names) => (w) => {
  for (const name of names) symlinkSync(Bun.which(name), join(w.bin, name));
  w.configure({ settings: { sandbox: "none" }, vars: { PATH: w.bin } });
};

test.each([
  ["no repo", (w) => rmSync(w.home.configFile), /^fail settings: .* names no repo → afk init/],
  [
    "a wrong line in each settings file",
    (w) => [set({ bugdet: "1h" })(w), appendFileSync(w.home.envFile, "KEY=$(cat key)\n")],
    /^fail settings: config\/repos.yaml:\d+: .*Did you mean budget/,
    /^fail settings: config\/env:\d+: the line needs a shell/,
  ],
  [
    "an old git",
    (w) => w.tool("git", "echo git version 2.37.9"),
    /^fail tools: git 2.37.9 is too old → install git 2.38/,
  ],
  [
    "missing tools",
    onlyTools([]),
    /^fail tools: git is not on.*PATH in config\/env/,
    /^fail tools: bash/,
    /^warn tools: tmux/,
  ],
  [
    "a sandbox that cannot start",
    (w) => w.tool("bwrap", "echo no namespaces >&2; exit 1"),
    /^fail sandbox: .*no namespaces.* → .*sandbox: none/,
  ],
  [
    "a file where worktrees go",
    (w) => w.configure({ host: { worktree_dir: `${w.table}/x` } }),
    /^fail disk: .*cannot be written.* → make it/,
  ],
  [
    "a full disk",
    (w) => w.configure({ host: { worktree_dir: "/proc/self/fd" } }),
    /^fail disk: .*less than.* → free some space/,
  ],
  [
    "a foreign line in a log, and a seed folder that is gone",
    (w) => [writeFileSync(w.home.runsLog, "oops\n"), set({ seed_from: "/gone" })(w)],
    /^fail logs: .*runs.jsonl:1/,
    /^fail settings: seed_from \/gone does not exist → correct it/,
  ],
  [
    "a log that cannot be read",
    (w) => mkdirSync(w.home.eventsLog),
    /^fail logs: .*cannot be read.* → make them/,
    /^fail settings/,
  ],
  ["a remote that is gone", set({ git: "/gone.git" }), /^fail remote: .*gone.git.* → check the address/s],
  ["a base branch that is gone", set({ base_branch: "trunk" }), /^fail remote: .*no branch trunk → push one/],
  [
    "a remote that takes no push, and no gate",
    (w) => [git(w.remote, "config", "receive.unpackLimit", "broken"), set({ verify_cmd: "none" })(w)],
    /^fail push: the remote refuses a push.* → use an address/s,
    /^warn gate: there is no gate.* → set verify_cmd/,
  ],
  ["a red gate", set({ verify_cmd: "echo 2 failed; false" }), /^fail gate: the gate was red.*2 failed → mend main/s],
  [
    "a setup that lacks its program",
    set({ setup_cmd: "no-such-tool" }),
    /^fail gate: the setup was red.* → install the missing/s,
  ],
])("doctor names %s", async (_, spoil, ...patterns) => {
  await using w = await patient();
  spoil(w);
  await expectComplaints(w, patterns);
});

test("doctor names each way in which ticks do not fire", async () => {
  await using w = await patient();
  const expectOnly = (...patterns) => expectComplaints(w, patterns, "--no-gate");
  ranAgo(w, 10 * MINUTE);
  await w.tick("reap");
  await expectOnly(
    /^fail ticks: cron has not run tick-launch, tick-reap, tick-janitor for 10m.* → .*start the cron service/,
  );
  writeFileSync(w.home.cronLog, `${iso(Date.now())} tick-launch.ts exited 127: bun: not found\n`);
  await expectOnly(/^fail ticks: .*bun: not found → read .*cron.log/);
  writeFileSync(w.table, cronLines(w.home, "/old/afk").join("\n"));
  await expectOnly(/^fail cron: the crontab's lines are not those of this afk.* → afk cron install/);
  rmSync(w.table);
  await expectOnly(/^fail cron: the crontab has no ticks.* → afk cron install/);
  w.tool("crontab", "echo you are not allowed >&2; exit 1");
  await expectOnly(/^fail cron: crontab -l failed: you are not allowed → see to that/);
  const hold = { type: "hold", repo: "web", cause: "base", reason: "main is red", until: iso(Date.now() + HOUR) };
  await openLedger(w.home).write(() => [hold]);
  ranAgo(w, 0, [{ repo: "web", message: "web: it rained" }]);
  await w.ok("pause", "web");
  await expectOnly(
    /^warn settings: web is paused → afk reset web/,
    /^warn settings: web is held.*main is red/,
    /^warn ticks: at its last pass: web: it rained/,
  );
});
