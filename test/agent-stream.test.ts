import { afterAll, beforeAll, expect, setSystemTime, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { ClaudeReader } from "../scripts/lib/agent/claude-stream.ts";
import { CodexReader, resetTime } from "../scripts/lib/agent/codex-stream.ts";
import { renderLine } from "../scripts/lib/agent/render.ts";
import { isAgentVariable } from "../scripts/lib/agent/variables.ts";

const FIXTURES = join(import.meta.dir, "fixtures/agent-output");
const NAMES = readdirSync(FIXTURES).map((file) => file.replace(".jsonl", ""));
const linesOf = (name) =>
  readFileSync(join(FIXTURES, `${name}.jsonl`), "utf8")
    .trim()
    .split("\n");
const held = (cause, more = {}) => ({ kind: "held", obstacle: { cause, ...more } });
const cut = (by) => ({ kind: "cut", by, reason: "a limit" });
const normal = { kind: "normal" };
const abnormal = { kind: "abnormal" };

// The recordings name reset times.
beforeAll(() => setSystemTime(new Date("2027-01-04T18:00:00Z")));
afterAll(() => setSystemTime());

function read(agent, lines, exit = {}) {
  const reader = agent.startsWith("claude") ? new ClaudeReader() : new CodexReader(null);
  for (const line of lines) reader.read(typeof line === "string" ? line : JSON.stringify(line));
  return { ...reader.result({ code: 0, signal: null, cut: null, complaint: "", ...exit }), phase: reader.phase() };
}

/** The exit code that came with each recording, its ending and its cost. */
const RECORDED = {
  "claude-401": [1, held("login"), 0],
  "claude-529": [1, held("outage"), 0],
  "claude-budget-exceeded": [1, { kind: "cut", by: "money" }, 0.0288],
  "claude-credit-balance": [1, held("credit"), 0],
  "claude-fallback-model": [0, normal, 0.0144],
  "claude-interrupted-sigint": [0, abnormal, 0.0134],
  "claude-killed-sigterm": [143, abnormal, null],
  "claude-max-turns": [1, { kind: "cut", by: "turns" }, 0.0288],
  "claude-not-logged-in": [1, held("login"), 0],
  "claude-permission-denied": [0, held("denied"), 0.0288],
  "claude-subagent-two-results": [0, normal, 0.087],
  "claude-success": [0, normal, 0.0288],
  "claude-unknown-model": [1, held("model"), 0],
  "claude-usage-limit": [1, held("usage", { until: 1799092961000 }), 0],
  "claude-usage-warning": [0, normal, 0.0144],
  "codex-401": [1, held("login"), 0],
  "codex-success": [0, normal, null],
  "codex-usage-limit": [1, held("usage"), 0],
};

test.each(NAMES)("%s is read to its ending and cost", (name) => {
  const [code, ending, cost_usd] = RECORDED[name];
  const result = read(name, linesOf(name), { code });
  expect(result).toMatchObject({ ending, usage: { cost_usd } });
  expect(result.resume).toHaveLength(36);
});

test("usage names the models that ran, the subagents and the main thread's peak context", () => {
  expect(read("claude", linesOf("claude-success"))).toMatchObject({
    lastWords: "Done.",
    usage: { peak_context: 22_100 },
  });
  expect(read("claude", linesOf("claude-fallback-model")).usage.models).toEqual(["claude-sonnet-5-6"]);
  expect(read("claude", linesOf("claude-401")).usage.models).toEqual([]);
  expect(read("claude", linesOf("claude-subagent-two-results")).usage.subagents).toBe(1);
  const subagent = {
    type: "assistant",
    parent_tool_use_id: "t",
    message: { content: "Mine", usage: { input_tokens: 9e5 } },
  };
  expect(read("claude", [...linesOf("claude-success"), subagent])).toMatchObject({
    lastWords: "Done.",
    usage: { peak_context: 22_100 },
  });
});

const success = linesOf("claude-success");
const work = success.slice(0, -1);
const result = (more) => ({ ...JSON.parse(success.at(-1)), ...more });
const background = (...tasks) => ({ type: "system", subtype: "background_tasks_changed", tasks });
const retries = linesOf("claude-529").slice(0, 3);

test.each([
  ["a refusal", [...work, result({ stop_reason: "refusal" })], {}, abnormal],
  ["exit 0 with no result", work, {}, abnormal],
  ["a signal after the result", success, { code: null, signal: "SIGKILL" }, abnormal],
  ["a crash after the result", success, { code: 1 }, abnormal],
  ["a prompt that is too long", [...work, result({ is_error: true, api_error_status: 400 })], { code: 1 }, abnormal],
  ["a refusal to start", [], { code: 1, complaint: "unknown option" }, held("launch")],
  ["a kill before any output", [], { code: 137 }, abnormal],
  ["an interruption by afk", linesOf("claude-interrupted-sigint"), { cut: cut("timeout") }, cut("timeout")],
  ["a hang after the result", success, { code: 143, cut: cut("silence") }, normal],
  ["a limit while a background task works", [background({}), ...success], { cut: cut("timeout") }, cut("timeout")],
  ["a limit while the model is down", retries, { cut: cut("timeout") }, held("outage")],
  ["a stop while the model is down", retries, { cut: cut("aborted") }, cut("aborted")],
  ["a limit after the model came back", [...retries, ...work], { cut: cut("timeout") }, cut("timeout")],
  ["one denial among allowed calls", [...work, ...linesOf("claude-permission-denied")], {}, normal],
])("Claude Code's ending after %s", (_, lines, exit, ending) => {
  expect(read("claude", lines, exit).ending).toMatchObject(ending);
});

test("cost is unknown when the model has no price, or work went on after the last result", () => {
  expect(read("claude", [...work, result({ total_cost_usd: 0 })]).usage.cost_usd).toBeNull();
  expect(read("claude", [...success, ...work], { code: 137 }).usage.cost_usd).toBeNull();
});

test("a result is the end only with no background task and no later turn", () => {
  expect(read("claude", success).phase).toBe("finished");
  expect(read("claude", [background({}), ...success]).phase).toBe("working");
  expect(read("claude", [background({}), ...success, background(), success[0]]).phase).toBe("working");
});

test.each([
  ["Quota exceeded. Check your plan and billing details.", held("credit")],
  ["Your access token could not be refreshed. Please log out and sign in again.", held("login")],
  ["exceeded retry limit, last status: 429 Too Many Requests", held("usage")],
  ["unexpected status 503 Service Unavailable", held("outage")],
  ["stream disconnected before completion", held("outage")],
  ["The 'nope' model is not supported when using Codex with a ChatGPT account.", held("model")],
  ["Codex ran out of room in the model's context window.", abnormal],
])("Codex's ending after: %s", (message, ending) => {
  expect(read("codex", [{ type: "turn.failed", error: { message } }], { code: 1 }).ending).toMatchObject(ending);
});

test("Codex's reset time is local, never early and never in the past", () => {
  const at = (day, hour, minute) => new Date(2027, 0, day, hour, minute).getTime();
  expect(resetTime("or try again at 8:05 PM.", at(4, 18, 0))).toBe(at(4, 20, 6));
  expect(resetTime("Try again at 12:30 PM.", at(4, 9, 0))).toBe(at(4, 12, 31));
  expect(resetTime("try again at Jan 11th, 2027 12:05 AM.", at(4, 18, 0))).toBe(at(11, 0, 6));
  expect(resetTime("try again at 8:05 PM.", at(4, 21, 0))).toBeUndefined();
  expect(resetTime("try again later.", at(4, 18, 0))).toBeUndefined();
});

test("a stream is rendered as what the agent said and did", () => {
  const shown = (name) =>
    linesOf(name)
      .map(renderLine)
      .filter((line) => line !== null);
  const command = "$ echo hi > hello.txt && git add hello.txt && git commit -qm 'Add hello' && echo committed";
  expect(shown("claude-success")).toEqual(["· claude-opus-5-6 started", command, "Done.", "· finished, $0.03"]);
  expect(shown("claude-subagent-two-results")).toContain(`  ${command}`);
  expect(shown("codex-success").slice(-2)).toEqual(["Done.", "· finished"]);
  expect(NAMES.flatMap(shown).filter((line) => line.startsWith("{"))).toEqual([]);
  expect(["building", '{"ok":true}', "{torn", ""].map(renderLine)).toEqual(["building", '{"ok":true}', "{torn", null]);
});

/** Puts `value` in place of a field at some depth, which `path` picks. */
function damage(event, [pick, ...path], value) {
  const keys = event && typeof event === "object" ? Object.keys(event) : [];
  if (pick === undefined || !keys.length) return value;
  const key = keys[pick % keys.length];
  event[key] = damage(event[key], path, value);
  return event;
}

test("damaged and shuffled streams never throw, and give a well-formed result", () => {
  const real = fc.constantFrom(...NAMES.flatMap(linesOf));
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom("__proto__", "constructor", -1, 1e308, [null], { toString: 1 }),
  );
  const damaged = fc
    .tuple(real, fc.array(fc.nat(), { maxLength: 4 }), odd)
    .map(([line, path, value]) => JSON.stringify(damage(JSON.parse(line), path, value)));
  const torn = fc.tuple(real, fc.nat(400)).map(([line, length]) => line.slice(0, length));
  const property = fc.property(
    fc.array(fc.oneof(real, damaged, damaged, torn, fc.string()), { size: "medium" }),
    (lines) => {
      for (const line of lines) renderLine(line);
      for (const agent of ["claude", "codex"]) {
        const { ending, usage, lastWords, resume } = read(agent, lines);
        expect(["normal", "cut", "abnormal", "held"]).toContain(ending.kind);
        const numbers = [usage.cost_usd ?? 0, usage.peak_context ?? 0, usage.subagents, ending.obstacle?.until ?? 0];
        expect(numbers.every((n) => Number.isFinite(n) && n >= 0)).toBe(true);
        expect(() => new Date(ending.obstacle?.until ?? 0).toISOString()).not.toThrow();
        expect([lastWords, ...usage.models].every((each) => typeof each === "string")).toBe(true);
        expect(resume ?? "0").toMatch(/^[0-9a-f]/);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a reset time that no calendar holds is dropped", () => {
  const lines = linesOf("claude-usage-limit").map((line) => line.replaceAll("1799092961", "9000000000000000"));
  expect(read("claude", lines, { code: 1 }).ending.obstacle).toEqual({ cause: "usage", reason: expect.any(String) });
});

test("what a reader keeps does not grow with the stream", () => {
  const long = "x".repeat(20_000);
  for (const reader of [new ClaudeReader(), new CodexReader(null)]) {
    for (let n = 0; n < 300; n++) {
      const events = [
        { type: "assistant", message: { model: `m${n}`, content: [{ text: long }] } },
        { type: "result", is_error: true, result: long, modelUsage: { [long + n]: {} } },
        { type: "item.completed", item: { type: "agent_message", text: long } },
        { type: "error", message: `Reconnecting ${long}` },
      ];
      for (const event of events) reader.read(JSON.stringify(event));
    }
    expect(Bun.inspect(reader).length).toBeWithin(4000, 10_000);
  }
});

test("logins and providers are the agent's variables, and the tracker's token is not", () => {
  const names = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_HOME", "AWS_REGION", "CLOUD_ML_REGION"];
  expect([...names, "GITHUB_TOKEN", "GH_TOKEN", "PATH", "DATABASE_URL"].filter(isAgentVariable)).toEqual(names);
});
