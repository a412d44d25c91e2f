/** The readers of what afk does not control, on seeded input: real lines with one value swapped, cut, or mere noise. */
import { expect, test } from "bun:test";
import { readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { ClaudeReader } from "../scripts/lib/agent/claude-stream.ts";
import { CodexReader } from "../scripts/lib/agent/codex-stream.ts";
import { homeAt } from "../scripts/lib/host/home.ts";
import { LINE_LIMIT, splitLines } from "../scripts/lib/host/output.ts";
import { openLedger } from "../scripts/lib/ledger/ledger.ts";
import { MESSAGE_CHARACTERS, OUTBOX_BYTES, OUTBOX_COUNTS, readOutbox } from "../scripts/lib/session/contract.ts";
import { activeRow, endedRow } from "./rig/rows.ts";
import { scratch, writeFiles } from "./rig/scratch.ts";

const RUNS = { seed: 8, numRuns: Number(process.env.AFK_TEST_FUZZ ?? 300) };

const odd = fc.oneof(
  fc.constantFrom(null, -1, 0.5, 1e308, "", "__proto__", "constructor", [], [null], {}, true, "x".repeat(40_000)),
  fc.jsonValue({ maxDepth: 2 }),
);

function pathsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])]);
}

function swapped(sample, at, value) {
  const [copy, paths] = [structuredClone(sample), pathsIn(sample)];
  const path = paths[at % paths.length];
  path.slice(0, -1).reduce((inner, key) => inner[key], copy)[path.at(-1)] = value;
  return JSON.stringify(copy);
}

function linesLike(samples) {
  const sample = fc.constantFrom(...samples);
  const line = fc.oneof(
    { weight: 6, arbitrary: fc.tuple(sample, fc.nat(), odd).map((parts) => swapped(...parts)) },
    { weight: 2, arbitrary: sample.map((value) => JSON.stringify(value)) },
    fc.tuple(sample, fc.nat(300)).map(([value, length]) => JSON.stringify(value).slice(0, length)),
    odd.map((value) => JSON.stringify(value)),
    fc.string({ unit: "binary" }),
  );
  return fc.array(line, { maxLength: 30, size: "max" });
}

const textOf = (lines) => lines.map((line) => `${line}\n`).join("");

test("no line in the logs hides a row or spoils the next write", async () => {
  const home = homeAt(scratch());
  const rows = [activeRow(1, "other"), ...["success", "failed", "deferred"].map((end) => endedRow(1, end, "other"))];
  rows.push({ ...rows[1], kind: "fix" }, { ...rows[1], kind: "integration", issue: null });
  const events = [
    ...["pause", "reset", "requeue", "released", "batch_end"].map((type) => ({ type })),
    { type: "hold", cause: "rate", reason: "why", until: "2026-01-01T00:00:00.000Z" },
    { type: "pr", seen: { state: "merged" } },
    { type: "owe", key: "key", update: { issue: 1 } },
    { type: "delivering", key: "key" },
    { type: "notified", upto: 1 },
  ].map((event) => ({ v: 1, seq: 1, at: "2026-01-01T00:00:00.000Z", repo: "other", issue: 1, ...event }));

  const property = fc.asyncProperty(linesLike(rows), linesLike(events), fc.nat(), async (runs, others, at) => {
    const all = runs.toSpliced(at % (runs.length + 1), 0, JSON.stringify(activeRow(7)));
    writeFiles(home.state, { "runs.jsonl": textOf(all), "events.jsonl": textOf(others) });
    const ledger = openLedger(home);
    expect(ledger.read().active["web-7"]).toEqual(activeRow(7));
    const [pause, reset] = ["pause", "reset"].map((type) => ({ type, repo: "web" }));
    await ledger.write(() => [pause, reset, endedRow(7, "failed")]);
    expect(openLedger(home).read().repos.web).toMatchObject({ strikes: 1, paused: null, claims: { 7: { issue: 7 } } });
    expect(Object.keys(Object.prototype)).toEqual([]);
  });
  await fc.assert(property, RUNS);
});

test("whatever is in the outbox, only messages within the limits come out, and a sound one is among them", () => {
  const path = join(scratch(), "outbox.jsonl");
  const samples = Object.keys(OUTBOX_COUNTS).map((type) => ({ type, title: "A title", text: "Some text" }));
  const property = fc.property(linesLike(samples), (lines) => {
    const text = textOf([...lines, JSON.stringify({ type: "comment", text: "The last word" })]);
    fc.pre(Buffer.byteLength(text) <= OUTBOX_BYTES);
    writeFileSync(path, text);
    const messages = readOutbox(path);
    expect(messages.at(-1).text).toBe("The last word");
    for (const [type, list] of Map.groupBy(messages, (message) => message.type))
      expect(list.length).toBeLessThanOrEqual(OUTBOX_COUNTS[type]);
    for (const part of messages.flatMap((message) => [message.title, message.text]))
      expect(typeof part === "string" && part.length <= MESSAGE_CHARACTERS).toBe(true);
  });
  fc.assert(property, RUNS);
});

test("of an outbox of 8 GB only the start is read", () => {
  const path = join(scratch(), "outbox.jsonl");
  writeFileSync(path, '{"type":"note","text":"first"}\n');
  truncateSync(path, 2 ** 33);
  expect(readOutbox(path)).toMatchObject([{ text: "first" }]);
});

const FIXTURES = join(import.meta.dir, "fixtures/agent-output");

test.each([
  ["claude", ClaudeReader],
  ["codex", CodexReader],
])("whatever %s prints, the result is small and of the right types", (agent, Reader) => {
  const files = readdirSync(FIXTURES).filter((name) => name.startsWith(agent));
  const samples = files.flatMap((name) => Bun.JSONL.parse(readFileSync(join(FIXTURES, name))));
  const property = fc.property(linesLike(samples), fc.constantFrom(0, 1), (lines, code) => {
    const reader = new Reader();
    for (const line of lines) reader.read(line);
    const { ending, usage, lastWords, resume } = reader.result({ code, signal: null, cut: null, complaint: "" });
    for (const amount of [usage.cost_usd ?? 0, usage.subagents, usage.peak_context ?? 0, ending.obstacle?.until ?? 0])
      expect(Number.isFinite(amount) && amount >= 0).toBe(true);
    for (const text of [lastWords, resume ?? "", ending.reason ?? ending.obstacle?.reason ?? "", ...usage.models])
      expect(typeof text === "string" && text.length <= 4000).toBe(true);
  });
  fc.assert(property, RUNS);
});

test("however a stream is cut into chunks, the same lines come out, less those past the limit", () => {
  const line = fc.string({ unit: "grapheme" }).map((text) => text.replaceAll("\n", ""));
  const property = fc.property(fc.array(line), fc.nat(50), fc.integer({ min: 1, max: 9 }), (lines, at, size) => {
    const seen = [];
    const sink = splitLines((text) => seen.push(text));
    const feed = (part) => {
      const bytes = Buffer.from(textOf(part));
      for (let from = 0; from < bytes.length; from += size) sink.write(bytes.subarray(from, from + size));
    };
    feed(lines.slice(0, at));
    if (at < 5) for (const chunk of [Buffer.alloc(LINE_LIMIT), Buffer.from("x\n")]) sink.write(chunk);
    feed(lines.slice(at));
    sink.close();
    expect(seen).toEqual(lines);
  });
  fc.assert(property, RUNS);
});
