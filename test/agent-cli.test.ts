import { expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { checkLogin, interactiveAgent } from "../scripts/lib/agent/index.ts";
import { agentBench, COMMIT, eventually, runCommand } from "./rig/agent.ts";
import { writeFiles } from "./rig/scratch.ts";

setDefaultTimeout(90_000);

const inAnHour = () => Math.floor(Date.now() / 1000) * 1000 + 3_600_000;
const skill = (name) => `---\nname: ${name}\ndescription: The ${name} skill\n---\nDo it.\n`;
const hook = (command) => JSON.stringify({ hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] } });

test("Claude Code commits in the sandbox, reports its usage, and can be resumed", async () => {
  using bench = agentBench({ script: [COMMIT, { say: "AFK: ALREADY DONE" }], model: "opus", effort: "low" });
  const told = [];
  const result = await bench.run({ prompt: "--version is text", maxUsd: 5, onUsage: (usage) => told.push(usage) });
  expect(result).toMatchObject({ ending: { kind: "normal" }, lastWords: "AFK: ALREADY DONE" });
  expect(result.usage).toMatchObject({ models: [bench.model.requests[0].model], peak_context: 12_100 });
  expect(result.usage.cost_usd).toBeGreaterThan(0);
  expect([told[0].cost_usd, told.at(-1)]).toEqual([null, result.usage]);
  expect(bench.subject()).toBe("Add hello");
  expect(bench.model.requests[0].prompt).toMatch(/--version is text\s+The brief\./);
  expect(bench.model.requests[0].body.output_config.effort).toBe("low");
  expect(readdirSync(bench.at("home"))).toEqual([]);

  const command = interactiveAgent(bench.place, result.resume);
  expect(await runCommand({ ...command, argv: [...command.argv, "--print", "Go on."] })).toMatchObject({ code: 0 });
  expect(bench.model.requests.at(-1).step).toBe(2);
});

test.each([true, false])("Codex commits in a worktree (sandbox: %p)", async (sandbox) => {
  const files = {
    "home/.codex/AGENTS.md": "Prefer tabs.",
    "home/.codex/skills/tidy/SKILL.md": skill("tidy"),
    "home/.agents/skills/polish/SKILL.md": skill("polish"),
    "bin/from-path": `#!/bin/sh\n${COMMIT.run}\n`,
  };
  const script = [{ run: "from-path" }];
  using bench = agentBench({ script, agent: "codex", model: "-m", effort: "high", sandbox, files });
  const result = await bench.run({ prompt: "--version is text" });
  expect(result).toMatchObject({
    ending: { kind: "normal" },
    lastWords: "Done.",
    usage: { cost_usd: null, models: ["-m"] },
  });
  expect(bench.subject()).toBe("Add hello");
  expect(bench.model.requests[0]).toMatchObject({ model: "-m", body: { reasoning: { effort: "high" } } });
  expect(bench.model.requests[0].prompt).toMatch(/Prefer tabs.*--version is text.*The brief\./s);
  expect(JSON.stringify(bench.model.requests[0].body).match(/\w+(?=\/SKILL\.md)/g)).toContainValues(["tidy", "polish"]);
  const sessions = readdirSync(bench.at(sandbox ? "run/agent/codex/sessions" : "home/.codex/sessions"), {
    recursive: true,
  });
  expect(sessions.join()).toContain(result.resume);
});

test("a usage limit holds Claude Code until the time it was given", async () => {
  const until = inAnHour();
  using bench = agentBench({ script: [{ limit: until }] });
  const { ending } = await bench.run({ keys: bench.model.claudeEnv({ subscription: true }) });
  expect(ending).toMatchObject({ kind: "held", obstacle: { cause: "usage", until } });
});

test("a weekly usage limit holds Codex until the minute after the time it was given", async () => {
  const until = inAnHour() + 3 * 86_400_000;
  using bench = agentBench({ script: [{ limit: until }], agent: "codex" });
  const TZ = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const { ending } = await bench.run({ keys: { ...bench.place.keys, TZ } });
  expect(ending).toMatchObject({
    kind: "held",
    obstacle: { cause: "usage", until: until - (until % 60_000) + 60_000 },
  });
});

test("an attempt that is stopped, or runs out of money, still reports its cost", async () => {
  using bench = agentBench({ script: [{ run: "touch begun; sleep 600" }] });
  const stop = new AbortController();
  const running = bench.run({ signal: stop.signal });
  await eventually(() => existsSync(bench.at("worktree/begun")));
  stop.abort();
  const stopped = await running;
  expect(stopped.ending).toMatchObject({ kind: "cut", by: "aborted" });
  expect(stopped.usage.cost_usd).toBeGreaterThan(0);

  bench.model.script = [{ run: "true" }, COMMIT];
  const spent = await bench.run({ maxUsd: 1e-9 });
  expect(spent).toMatchObject({ ending: { kind: "cut", by: "money" }, usage: { cost_usd: stopped.usage.cost_usd } });
});

test("a model that keeps refusing ends abnormally", async () => {
  using bench = agentBench({ script: Array(5).fill({ say: "No.", stop: "refusal" }) });
  expect((await bench.run()).ending).toMatchObject({ kind: "abnormal", reason: expect.stringContaining("refused") });
});

test("a permission mode that allows nothing holds the repo", async () => {
  using bench = agentBench({ script: [COMMIT], permission_mode: "manual", sandbox: false });
  expect((await bench.run()).ending).toMatchObject({ kind: "held", obstacle: { cause: "denied" } });
});

test("the user's Claude Code set-up works in the sandbox, and the agent can neither change nor look past it", async () => {
  const login = JSON.stringify({
    claudeAiOauth: { accessToken: "made-up-access", refreshToken: "r", expiresAt: 4e12, scopes: ["user:inference"] },
    mcpOAuth: { notes: "PRIVATE" },
  });
  const market = { name: "market", owner: { name: "owner" }, plugins: [{ name: "kit", source: "./kit" }] };
  const user = {
    "home/.claude/.credentials.json": login,
    "home/.claude/settings.json": hook("~/.claude/hooks/start.sh"),
    "home/.claude/hooks/start.sh": "#!/bin/sh\ntouch hook-ran\n",
    "home/.claude/skills/tidy/SKILL.md": skill("tidy"),
    "home/market/.claude-plugin/marketplace.json": JSON.stringify(market),
    "home/market/kit/.claude-plugin/plugin.json": '{"name":"kit","version":"1.0.0"}',
    "home/market/kit/skills/polish/SKILL.md": skill("polish"),
    "home/.claude/projects/other/talk.jsonl": "PRIVATE",
    "home/.claude/history.jsonl": "PRIVATE",
    "home/.claude.json": '{"mcpServers":{"notes":{"command":"PRIVATE"}}}',
    "home/dotfiles/CLAUDE.md": "Prefer tabs.",
    "home/shelf/linked/SKILL.md": skill("linked"),
  };
  const probe = `for dir in ~/.claude "$CLAUDE_CONFIG_DIR"; do
    for file in settings.json CLAUDE.md hooks/start.sh skills/tidy/SKILL.md plugins/installed_plugins.json; do
      echo planted >> "$dir/$file"; done; mkdir "$dir/skills/planted" "$dir/commands"; done
    grep -Rhs 'PRIV[A]TE' ~ "$CLAUDE_CONFIG_DIR/" > found; echo planted >> ~/.claude.json; touch probed`;
  using bench = agentBench({ script: [{ run: probe }], files: user });
  symlinkSync("../dotfiles/CLAUDE.md", bench.at("home/.claude/CLAUDE.md"));
  symlinkSync("../../shelf/linked", bench.at("home/.claude/skills/linked"));
  symlinkSync("..", bench.at("home/.claude/hooks/up"));
  for (const args of [
    ["marketplace", "add", bench.at("home/market")],
    ["install", "kit@market"],
  ]) {
    await runCommand({
      argv: ["claude", "plugin", ...args],
      env: { ...bench.env, ...bench.place.keys },
      cwd: bench.at("home"),
    });
  }
  const contents = () => [...Object.keys(user), "home/.claude/plugins/installed_plugins.json"].map(bench.read);
  const listing = () => ["home", "home/.claude", "home/.claude/skills"].map((path) => readdirSync(bench.at(path)));
  const before = [contents(), listing()];
  const { ANTHROPIC_API_KEY: _, ...keys } = bench.place.keys;

  expect((await bench.run({ keys })).ending).toEqual({ kind: "normal" });
  const [{ headers, body }] = bench.model.requests;
  expect(headers.authorization).toBe("Bearer made-up-access");
  for (const words of ["Prefer tabs.", "The tidy skill", "The linked skill", "The polish skill"]) {
    expect(JSON.stringify(body).includes(words), words).toBe(true);
  }
  expect(readdirSync(bench.at("worktree"))).toContainValues(["hook-ran", "probed"]);
  expect(bench.read("worktree/found")).toBe("");
  expect([contents(), listing()]).toEqual(before);
  expect(readdirSync(bench.at("run/agent/claude"))).toEqual(["projects"]);
});

test("what Codex saves after a token refresh reaches the user's file", async () => {
  const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.c2ln`;
  const tokens = (refresh_token, exp) => ({
    id_token: jwt({}),
    access_token: jwt({ exp }),
    refresh_token,
    account_id: "a",
  });
  using issuer = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json(tokens("new", 4e9)) });
  const auth = { auth_mode: "chatgpt", tokens: tokens("old", 1), last_refresh: "2020-01-01T00:00:00Z" };
  using bench = agentBench({ agent: "codex", files: { "home/.codex/auth.json": JSON.stringify(auth) } });
  const config = `chatgpt_base_url = "${bench.model.url}"\n${bench.read("home/.codex/config.toml")}requires_openai_auth = true\n`;
  writeFiles(bench.at("home/.codex"), { "config.toml": config });
  const { ending } = await bench.run({ keys: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: issuer.url.href } });
  expect(ending).toEqual({ kind: "normal" });
  const saved = JSON.parse(bench.read("home/.codex/auth.json"));
  expect(saved.tokens.refresh_token).toBe("new");
  expect(saved.last_refresh).not.toBe(auth.last_refresh);
});

test("checkLogin tells a key from a subscription from no login, with no model call", async () => {
  using bench = agentBench();
  const { ANTHROPIC_API_KEY, ...quiet } = bench.model.claudeEnv();
  const check = (settings, env) =>
    checkLogin({ ...bench.place.settings, ...settings }, { ...bench.env, ...quiet, ...env });
  expect(await check({}, { ANTHROPIC_API_KEY })).toMatchObject({ ok: true, billing: "key" });
  expect(await check({}, { CLAUDE_CODE_OAUTH_TOKEN: "made-up" })).toMatchObject({ ok: true, billing: "subscription" });
  expect(await check({}, {})).toMatchObject({ ok: false, detail: expect.stringContaining("claude auth login") });

  const codex = { agent: "codex" };
  mkdirSync(bench.at("home/.codex"));
  expect(await check(codex, {})).toMatchObject({ ok: false, detail: expect.stringContaining("codex login") });
  expect(await check(codex, bench.model.codexEnv(bench.at("mock")))).toMatchObject({ ok: true, billing: "unknown" });
  writeFiles(bench.at("home/.codex"), { "auth.json": '{"OPENAI_API_KEY":"made-up"}' });
  expect(await check(codex, {})).toMatchObject({ ok: true, billing: "key" });
  expect(bench.model.requests).toEqual([]);
});

test.each(["claude", "codex"])("every flag given to %s is in its own help", async (agent) => {
  const files = { [`bin/${agent}`]: '#!/bin/sh\nprintf "%s\\n" "$@" > argv\n' };
  using bench = agentBench({ agent, files, model: "--help", effort: "max" });
  const withoutStandIn = { ...bench.env, PATH: bench.env.PATH.replace(/^.*?:/, "") };
  const helps = {};
  async function check() {
    const argv = bench.read("worktree/argv").split("\n--\n")[0].trim().split("\n");
    const verb = argv[0].startsWith("-") ? [] : [argv.shift()];
    helps[verb] ??= (await runCommand({ argv: [agent, ...verb, "--help"], env: withoutStandIn })).stdout;
    expect(argv).toContain("--model=--help");
    for (const flag of argv) expect(helps[verb]).toMatch(new RegExp(`^ +(-\\w, )?${flag.split("=")[0]}[ ,\n]`, "m"));
  }
  await bench.run({ maxUsd: 1 });
  await check();
  const settings = { ...bench.place.settings, permission_mode: "bypassPermissions" };
  for (const resume of [null, crypto.randomUUID()]) {
    await runCommand(interactiveAgent({ ...bench.place, settings }, resume));
    await check();
  }
});
