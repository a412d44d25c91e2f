import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { MAX_BLOCKERS, MAX_CHARACTERS } from "../scripts/lib/text/ticket/index.ts";
import { ticket } from "./rig/ticket.ts";

test("text past the limit waits, and says so", () => {
  expect(ticket("a".repeat(MAX_CHARACTERS + 1)).unreadable).toContain("over the limit");
});

test("more blockers than the limit wait", () => {
  const { blockers, unreadable } = ticket("Blocked by #100-#199, #200-#299, #300-#399");
  expect([blockers.length, unreadable]).toEqual([MAX_BLOCKERS, expect.stringContaining("name fewer")]);
});

const ROOM = MAX_CHARACTERS - 100;
const filled = (unit, size = ROOM) => unit.repeat(size / unit.length);

/** Nothing is timed: at this size, a step that is quadratic outlasts the test's time limit. */
function expectRead(text) {
  const read = ticket(`Blocked by #7\n\n${text}#`);
  if (!read.unreadable?.includes("tangled")) expect(read.blockers).toContain(7);
  expect(read.text.length).toBeLessThan(6 * (text.length + 100));
}

test.each([
  "[",
  "[a](",
  "<a ",
  "<!--",
  "<!-- a -->",
  "`",
  "`a`` ",
  "#",
  "> ",
  "- ",
  "_",
  " ",
  "#1, ",
  "a/",
  "~~a",
  "blocked by ",
])("a body at the limit, all of %j, gives its blocker or waits", (unit) => {
  expectRead(`${filled(unit, ROOM / 2)}\n\n`);
  expectRead(`Model: ${filled(unit)}`);
});

test.each([
  ["lists nested 20 deep", `${"- ".repeat(20)}a`],
  ["quotes that each run on to the end", filled("><!--\na\n")],
])("%s make the issue wait", (_, text) => {
  expect(ticket(`${text}\n\nBlocked by #7`).unreadable).toContain("too tangled");
});

test("lists nested 18 deep, a rule of quote marks and a long quoted reply are read", () => {
  const body = `${"- ".repeat(18)}a\n\n${">".repeat(80)}\n\n${"> > a\nb\n".repeat(2000)}\nBlocked by #7`;
  expect(ticket(body)).toMatchObject({ blockers: [7], unreadable: null });
});

test("brackets nested to the limit are read", () => {
  expectRead(`${filled("[", ROOM / 5)}a${filled("](b)", (ROOM * 4) / 5)}`);
});

test("a long address that is cited again and again does not multiply the text", () => {
  expectRead(`[a]: ${filled("b", 20_000)}\n\n${filled("[a] ", 20_000)}`);
});

test("any marks, repeated to fill a GitHub body, never lose its blocker in silence", () => {
  const marks = [
    "[",
    "](",
    "![",
    "[a]: b",
    "[^a]",
    "<",
    "<s>",
    "<!--",
    "-->",
    "`",
    "> ",
    "- ",
    "#",
    "|",
    "|-",
    "\n",
    "a ",
    "$",
  ];
  const unit = fc.array(fc.constantFrom(...marks), { minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(unit, (parts) => expectRead(filled(parts.join(""), 65_000))),
    { seed: 3, numRuns: 40 },
  );
});

test("any text is read into well-formed references and printable warnings", () => {
  const words = [
    "Blocked by",
    "Verify:",
    "#",
    "#3",
    "-",
    "0",
    "a/b",
    "\n",
    "## ",
    "|",
    "<",
    "`",
    "(",
    ":",
    " ",
    "\x1b[",
  ];
  const piece = fc.oneof(fc.constantFrom(...words), fc.string({ unit: "binary", maxLength: 3 }));
  const property = fc.property(fc.array(piece, { maxLength: 30, size: "max" }), (parts) => {
    const { blockers, warnings, unreadable } = ticket(parts.join(""));
    for (const ref of blockers) expect(String(ref)).toMatch(/^(?:[\w.-]+\/[\w.-]+#)?[1-9]\d*$/);
    expect([...warnings, unreadable].join()).not.toMatch(/\p{Cc}/u);
  });
  fc.assert(property, { seed: 8, numRuns: 500 });
});
