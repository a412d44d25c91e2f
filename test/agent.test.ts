/** `build_cmd`, and stand-ins for the CLIs where the real ones cannot be made to misbehave. */
import { expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { agentProblem, interactiveAgent } from "../scripts/lib/agent/index.ts";
import { AGENT_SETTINGS, agentBench, eventually, runCommand } from "./rig/agent.ts";
import { AGENT_PATH } from "./rig/model.ts";
import { writeFiles } from "./rig/scratch.ts";

setDefaultTimeout(90_000);

const recording = (name) => readFileSync(join(import.meta.dir, `fixtures/agent-output/${name}.jsonl`), "utf8");
const standIn = (agent, body) => ({ [`bin/${agent}`]: `#!/bin/sh\n${body}\n` });

test("build_cmd gets the whole contract as text, and reports through its status file", async () => {
  const build_cmd = `printf '%s|' "$AFK_TICKET" "$AFK_TITLE" "$AFK_ATTEMPT" "$AFK_BRANCH" "$AFK_BASE" "$KEY" "$(cat)" > seen
    cat "$AFK_PROMPT_FILE" $AFK_GATE_LOG < /dev/null >> seen
    [ "$AFK_ATTEMPT" = 2 ] || printf 'cost=9\\nresume=ssh box\\r\\ncost=1.25\\n' >> "$AFK_STATUS_FILE"
    echo working; echo 'AFK: BLOCKED no key'; echo`;
  using bench = agentBench({ build_cmd });
  const issue = { number: "7", title: "$(touch x) \0'a'", branch: "afk/7", base: "main" };
  expect(await bench.run({ issue, keys: { KEY: "k" } })).toMatchObject({
    ending: { kind: "normal" },
    usage: { cost_usd: 1.25 },
    resume: "ssh box",
    lastWords: "working\nAFK: BLOCKED no key",
  });
  expect(bench.read("worktree/seen")).toBe("7|$(touch x) 'a'|1|afk/7|main|k||The seed prompt.\n\nThe brief.\n");
  expect(await bench.run({ number: 2, gateLog: "1 failed" })).toMatchObject({
    usage: { cost_usd: null },
    resume: null,
  });
  expect(bench.read("worktree/seen")).toEndWith("The brief.\n1 failed");
});

test.each([
  ["echo first >&2; echo 'no builder' >&2; echo >&2; exit 3", {}, { kind: "gave_up", reason: "no builder" }],
  ["exit 3", {}, { kind: "gave_up", reason: "build_cmd exited with code 3" }],
  ["kill -9 $$", {}, { kind: "abnormal" }],
  ["sleep 600", { timeout: 200 }, { kind: "cut", by: "timeout" }],
  ['echo cost=-1 >> "$AFK_STATUS_FILE"; sleep 0.1', {}, { kind: "normal" }],
])("build_cmd's ending after: %s", async (build_cmd, limits, ending) => {
  using bench = agentBench({ build_cmd, sandbox: false, silence_timeout: 1 });
  expect(await bench.run(limits)).toMatchObject({ ending, usage: { cost_usd: null } });
});

test("an attempt does not take an earlier one's complaint for its own", async () => {
  using bench = agentBench({ build_cmd: "exit 3", files: { "run/agent.err": "earlier\n" } });
  expect((await bench.run()).ending.reason).toBe("build_cmd exited with code 3");
});

test("links left in the agent's folder are followed by no read, write or mount", async () => {
  const files = { "home/private/file": "resume=secret\n", ...standIn("claude", 'ls -A "$CLAUDE_CONFIG_DIR/" > seen') };
  const build_cmd = `cd "$(dirname "$AFK_STATUS_FILE")"; ln -sfn ~/private claude
    for name in status prompt.md gate.log; do ln -sf ~/private/file $name; done`;
  using bench = agentBench({ build_cmd, files });
  expect(await bench.run()).toMatchObject({ ending: { kind: "normal" }, resume: null });
  await bench.run({ gateLog: "red" });
  await bench.run({ settings: AGENT_SETTINGS });
  expect(bench.read("worktree/seen")).toBe(".claude.json\n");
  expect(readdirSync(bench.at("home/private"))).toEqual(["file"]);
  expect(bench.read("home/private/file")).toBe("resume=secret\n");
});

test.concurrent("a CLI that hangs after its result has ended normally", async () => {
  const files = { "repo/out": recording("claude-success"), ...standIn("claude", "cat out; exec sleep 600") };
  using bench = agentBench({ files, silence_timeout: 600_000 });
  expect(await bench.run({ timeout: 600_000 })).toMatchObject({
    ending: { kind: "normal" },
    usage: { cost_usd: 0.0288 },
  });
});

test.concurrent("a CLI that prints nothing is cut", async () => {
  using bench = agentBench({ files: standIn("claude", "exec sleep 600"), silence_timeout: 300, sandbox: false });
  expect(await bench.run()).toMatchObject({ ending: { kind: "cut", by: "silence" }, usage: { cost_usd: null } });
});

test.concurrent("Codex reconnecting for ever is an outage", async () => {
  const loop = `while echo '{"type":"error","message":"Reconnecting... waiting for network"}'; do sleep 0.05; done`;
  using bench = agentBench({ agent: "codex", files: standIn("codex", loop), silence_timeout: 3000 });
  expect((await bench.run({ timeout: 600_000 })).ending).toMatchObject({ kind: "held", obstacle: { cause: "outage" } });
});

const LOGIN = "home/.claude/.credentials.json";
const login = (refreshToken, more) => JSON.stringify({ claudeAiOauth: { refreshToken }, ...more });
const save = (content) => `echo '${content}' > "$copy.new"; mv "$copy.new" "$copy"`;
const COPY = 'copy="$CLAUDE_CONFIG_DIR/.credentials.json"';

test.concurrent("a token refresh on either side reaches the other while the agent works", async () => {
  const body = `${COPY}; ${save(login("agents", { planted: 1 }))}; until grep -q users "$copy"; do sleep 0.05; done; ${save(login(""))}`;
  using bench = agentBench({ files: { [LOGIN]: login("first", { mcpOAuth: 1 }), ...standIn("claude", body) } });
  const running = bench.run({ keys: {} });
  await eventually(() => bench.read(LOGIN).includes("agents"));
  expect(bench.read(LOGIN)).toBe(login("agents", { mcpOAuth: 1 }));
  expect(statSync(bench.at(LOGIN)).mode & 0o777).toBe(0o600);
  writeFiles(bench.at("."), { [LOGIN]: login("users") });
  await running;
  expect(bench.read(LOGIN)).toBe(login("users"));
});

test("an agent with a key does not get the user's login", async () => {
  using bench = agentBench({
    files: { [LOGIN]: login("first"), ...standIn("claude", `${COPY}; cat "$copy" ~/.claude/.cred* > seen`) },
  });
  await bench.run();
  expect(bench.read("worktree/seen")).toBe("");
});

test("claude_config_dir is used as it is without a sandbox, and read-only within one", async () => {
  const body = 'cat "$CLAUDE_CONFIG_DIR/CLAUDE.md" > seen; echo more >> "$CLAUDE_CONFIG_DIR/CLAUDE.md"';
  for (const sandbox of [true, false]) {
    using bench = agentBench({ sandbox, files: { "work/CLAUDE.md": "Work.\n", ...standIn("claude", body) } });
    await bench.run({ settings: { ...AGENT_SETTINGS, claude_config_dir: bench.at("work") } });
    expect(bench.read("worktree/seen")).toBe("Work.\n");
    expect(bench.read("work/CLAUDE.md")).toBe(sandbox ? "Work.\n" : "Work.\nmore\n");
  }
});

test("the interactive agent finds its questions answered, and its token refresh is kept", async () => {
  const body = `${COPY}; cat "$CLAUDE_CONFIG_DIR/.claude.json"; ${save(login("agents"))}; exit 7`;
  using bench = agentBench({ files: { [LOGIN]: login("first"), ...standIn("claude", body) } });
  const withKey = await runCommand(interactiveAgent(bench.place, null));
  expect(withKey.code).toBe(7);
  expect(JSON.parse(withKey.stdout)).toEqual({
    hasCompletedOnboarding: true,
    projects: { [bench.place.worktree]: { hasTrustDialogAccepted: true } },
    customApiKeyResponses: { approved: [bench.place.keys.ANTHROPIC_API_KEY], rejected: [] },
  });
  await runCommand(interactiveAgent({ ...bench.place, keys: {} }, null));
  expect(bench.read(LOGIN)).toBe(login("agents"));
  expect(existsSync(bench.at("run/agent/claude/.credentials.json"))).toBe(false);
  expect(() => interactiveAgent(bench.place, "--last")).toThrow("not a claude session id");
});

test("agentProblem names what is missing and its fix", () => {
  expect(agentProblem(AGENT_SETTINGS, AGENT_PATH)).toBeNull();
  expect(agentProblem({ ...AGENT_SETTINGS, agent: "codex" }, "/nowhere")).toContain("npm install -g @openai/codex");
  expect(agentProblem({ ...AGENT_SETTINGS, build_cmd: "make" }, "/bin")).toBeNull();
  expect(agentProblem({ ...AGENT_SETTINGS, claude_config_dir: "/nowhere" }, AGENT_PATH)).toContain("/nowhere does not");
});
