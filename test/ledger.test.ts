import { expect, test } from "bun:test";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { homeAt } from "../scripts/lib/host/home.ts";
import { openLedger } from "../scripts/lib/ledger/ledger.ts";
import { LINE_LIMIT } from "../scripts/lib/ledger/log.ts";
import { activeRow, endedRow } from "./rig/rows.ts";
import { scratch } from "./rig/scratch.ts";

/** A history that is long enough for a checkpoint, which is stored, and one row after it. */
async function history() {
  const home = homeAt(scratch());
  const ledger = openLedger(home);
  const rows = Array.from({ length: 40 }, (_, at) => [activeRow(at + 1), endedRow(at + 1, "needs_input")]);
  await ledger.write(() => [...rows.flat(), { type: "pause", repo: "web" }]);
  ledger.read();
  ledger.checkpoint();
  await ledger.write(() => [activeRow(99)]);
  return { home, checkpoint: home.cache("ledger") };
}

const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "utf8")));
const stateOf = (home) => JSON.parse(JSON.stringify(openLedger(home).read()));

test("a checkpoint spares the lines before it", async () => {
  const { home } = await history();
  const whole = stateOf(home);
  edit(home.runsLog, (text) => text.replaceAll("Add a widget", (title, at) => (at < 1000 ? "x".repeat(12) : title)));
  expect(stateOf(home)).toEqual(whole);
});

test.each([
  ["deleted", ({ checkpoint }) => rmSync(checkpoint)],
  ["empty", ({ checkpoint }) => truncateSync(checkpoint, 0)],
  ["cut short", ({ checkpoint }) => truncateSync(checkpoint, 500)],
  ["damaged", ({ checkpoint }) => edit(checkpoint, (text) => text.replace("a person paused it", "nobody"))],
  ["unreadable", ({ checkpoint }) => [rmSync(checkpoint), mkdirSync(checkpoint)]],
  ["stale, since a line was deleted", ({ home }) => edit(home.runsLog, (text) => text.replace(/\n.*/, ""))],
  ["stale, since an older log was restored", ({ home }) => edit(home.runsLog, (text) => text.replace(/\n.*/s, "\n"))],
  ["stale, since a log was deleted", ({ home }) => rmSync(home.eventsLog)],
])("a checkpoint that is %s gives what the logs alone give", async (_, spoil) => {
  const made = await history();
  expect(existsSync(made.checkpoint)).toBe(true);
  spoil(made);
  const state = stateOf(made.home);
  rmSync(made.home.cache(), { recursive: true });
  expect(state).toEqual(stateOf(made.home));
});

test("a last row that only lacks its newline is kept", async () => {
  const { home } = await history();
  edit(home.runsLog, (text) => text.trimEnd());
  const ledger = openLedger(home);
  await ledger.write(() => [activeRow(100)]);
  expect([Object.keys(ledger.read().active), ledger.problems()]).toEqual([["web-99", "web-100"], []]);
});

test("a line past the limit is reported, and such a tail is set aside whole", async () => {
  const { home } = await history();
  const long = JSON.stringify({ ...activeRow(100), title: "x".repeat(LINE_LIMIT) });
  appendFileSync(home.runsLog, `${long}\n${long}`);
  const ledger = openLedger(home);
  await ledger.write(() => [activeRow(101)]);
  expect(Object.keys(ledger.read().active)).toEqual(["web-99", "web-101"]);
  expect(ledger.problems()).toEqual([expect.stringContaining("runs.jsonl:82 "), expect.stringContaining(".torn")]);
  expect(statSync(`${home.runsLog}.torn`).size).toBe(long.length + 1);
});
