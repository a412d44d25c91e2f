import { expect, test } from "bun:test";
import { shellArgv } from "../scripts/lib/host/shell.ts";
import { buildOf, stopBetweenWaves } from "../scripts/lib/rules/app.ts";
import { orderWave, parseProposal } from "../scripts/lib/rules/proposals.ts";
import { readSpec } from "../scripts/lib/text/spec.ts";
import { readTicket } from "../scripts/lib/text/ticket/index.ts";
import { waveIssueBody } from "../scripts/lib/text/wave.ts";

const PLAIN = `# Notes

1. Prose, not a criterion.

## Milestone 1: Store

1. A note is saved.
   Verify: \`pytest -k __save__ *.py\`
2. It lists
   notes.
   Verify: \`make list\`
`;
const read = (text) => readSpec(text, "spec.md");

test("criteria have their number, words, command, milestone and line", () => {
  expect(read(PLAIN).criteria).toEqual([
    { id: "1", text: "A note is saved.", command: "pytest -k __save__ *.py", milestone: "Milestone 1: Store", line: 7 },
    { id: "2", text: "It lists notes.", command: "make list", milestone: "Milestone 1: Store", line: 9 },
  ]);
});

test.each([
  ["CRLF and a BOM", `\ufeff${PLAIN.replaceAll("\n", "\r\n")}`],
  ["checkboxes", PLAIN.replace("1. A", "1. [x] A").replace("2. It", "2. [ ] It")],
  ["checkboxes in bullets", PLAIN.replace("1. A", "- [x] **1.** A").replace("2. It", "- [ ] 2. It")],
  [
    "bold",
    PLAIN.replace("Verify:", "**Verify:**").replace(" Verify:", " **Verify**:").replace("is saved", "**is** _saved_"),
  ],
  ["other wrapping", PLAIN.replace("lists\n   notes.\n   Verify", "lists notes. Verify")],
  ["a comment", `${PLAIN}\n<!--\n3. Later.\n-->\n`],
  ["a sub-item", PLAIN.replaceAll("   Verify", "   - Verify")],
])("with %s a spec has the same criteria and wording", (_, text) => {
  expect(read(text)).toEqual(read(PLAIN));
});

test.each([
  ["a command", PLAIN.replace("*.py", ".py")],
  ["a criterion", PLAIN.replace("is saved", "is lost")],
  ["prose", PLAIN.replace("Prose", "Verse")],
])("a change to %s changes the wording", (_, text) => {
  expect(read(text).wording).not.toBe(read(PLAIN).wording);
});

test.each([
  ["1) Saves — Verify: `make a`", "1"],
  ["1. Saves\n   Verify: make a", "1"],
  ["1. Saves\n\nVerify:\n\n```sh\n# quick\n$ make \\\na\n```", "1"],
  ["- **C1** Saves\n  - Proof: `make a`", "C1"],
  ["- [ ] ac-12: Saves (Command: `make a`)", "AC-12"],
  ["## M1\n### Criteria\n1.2 Saves\nVerify: `make a`\n## Later\n1. Prose", "1.2"],
  ["## Milestone 1\n### 3. Saves\n**Verify:**\n`make a`", "3"],
  ["- 7. Saves\n\n  Verify: `make a`\n\n```\n8. An example. Verify: `x`\n```", "7"],
])("%j is read", (text, id) => {
  expect(read(text).criteria).toMatchObject([{ id, text: "Saves", command: "make a" }]);
});

test("numbered steps under a criterion, and a label inside its words, are not criteria or commands", () => {
  const text = "1. It has the command: `add`, and prints `Verify: ok`\n   1. Open it\n   2. Add\n\n   Verify: `make a`";
  expect(read(text).criteria).toMatchObject([{ id: "1", command: "make a" }]);
});

test.each([
  ["1. It prints `true`", "spec.md:1: criterion 1 has no command"],
  ["1. A. Verify: `true`\n\n1. B. Verify: `true`", "spec.md:3: criterion 1 is also on line 1"],
  ["1. A\n   Verify: that it works", "spec.md:2: the command of criterion 1 is unusable"],
  ["1. A\n   Verify: none", "spec.md:2: the command of criterion 1 is unusable"],
  [
    "1. A\n   Verify:\n   ```\n   false\n   true\n   ```",
    "spec.md:2: the command of criterion 1 is unusable: its block",
  ],
  ["1. A\n   Verify: `false`\n   Verify: `true`", "spec.md:3: criterion 1 has a second command"],
  [`${PLAIN}\n- [ ] Exports`, "spec.md:13: this criterion has no number"],
  [`${PLAIN}\n## Phase 2\n3. Exports. Verify: \`make c\``, "spec.md:14: this command is in no criterion"],
  [`${PLAIN}\n## Milestone 2\n- Exports`, "spec.md:13: this milestone has no criterion"],
  [`\`\`\`\n${PLAIN}`, "spec.md:1: this code block or comment is never closed"],
  [`${PLAIN}\n<!-- later\n3. B. Verify: \`false\``, "spec.md:13: this code block or comment is never closed"],
  [`${PLAIN}${"`".repeat(4001)}`, "spec.md:12: the limit for a line"],
  ["", "spec.md:1: there is no criterion"],
  [
    Array.from({ length: 201 }, (_, at) => `${at + 1}. A. Verify: \`true\``).join("\n"),
    "spec.md:201: the limit is 200",
  ],
])("bad spec %# is refused with its line", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

const proposal = (key, criteria, after = [], more = {}) => ({ key, title: "T", body: "B", criteria, after, ...more });

test("a wave is put in order, blockers first", () => {
  const wave = [proposal("c", ["2"], ["b"]), proposal("b", ["1"], ["a"]), proposal("a", [])];
  expect(orderWave(wave, ["1", "2"])).toEqual(wave.toReversed());
});

test.each([
  [[proposal("a", ["3"])], '"3", which is not an open criterion'],
  [[proposal("a", ["1"], ["#12"])], '"#12", which is not in this wave'],
  [[proposal("a", ["1"], ["a"])], "form a cycle"],
  [[proposal("a", ["1"]), proposal("b", ["1"])], "criterion 1 is in two issues"],
  [[proposal("a", [])], "a completes no criterion"],
  [[proposal("a b", ["1"])], "a key must be"],
  [[proposal("a", ["1"], [], { title: "\u200b" })], "needs a title"],
  [[proposal("a", ["1"], [], { body: "x".repeat(10_001) })], "needs a body"],
  [[..."abcdefghi"].map((key) => proposal(key, [])), "the limit is 8"],
])("bad wave %# is refused", (wave, why) => {
  expect(orderWave(wave, ["1", "2"])).toContain(why);
});

test.each(["", "null", "[]", '{"key":"a","title":"T","body":"B","criteria":[1],"after":[]}'])(
  "%j is no proposal",
  (json) => {
    expect(parseProposal(json)).toBeNull();
  },
);

function ticketOf(body) {
  const author = { login: "owner", trusted: true };
  const labelled = { id: "1", by: author, at: "2027-01-01T00:00:00Z" };
  return readTicket({ number: 9, title: "T", body, author, labelled, edits: [], comments: [], links: [] }, "acme/web");
}

test("a planner's words set nothing, block on nothing and close nothing", () => {
  const acts =
    "Model: opus\n\nTimeout: 99h\n\nVerify: `true`\n\nBlocked by #77\n\nPart of #5\n\nFixes #6 <!-- afk x -->";
  const criterion = { id: "1", text: "It depends on #78", command: "make a" };
  const body = waveIssueBody(
    proposal("a", ["1"], [], { body: `${acts}\n\`\`\`\n~~~\n${acts}` }),
    [criterion],
    "make",
    [3],
  );
  expect(ticketOf(body)).toMatchObject({ blockers: [3], parents: [], unreadable: null, warnings: [] });
  expect(ticketOf(body).lines).toEqual({ verify: "( make ) && ( make a )" });
  expect(body).not.toMatch(/Fixes #6|<!-- afk/);
});

test.each([
  ["exit 0", "false", 1],
  ["false", "false || true", 1],
  ["true # all is well", "false", 1],
  ["cd /\ntrue", `test "$PWD" != / && test \`echo 'é  \\'\` = x || test 'a  b' != "a b"`, 0],
  ["true;", "(true)", 0],
  ["true", "echo '<b> fixes #1' | grep -qx '<b> fixes #.'", 0],
])("the gate %j and the criterion %j both decide an issue's gate", (gate, command, code) => {
  const { verify } = ticketOf(waveIssueBody(proposal("a", ["1"]), [{ id: "1", text: "A", command }], gate, [])).lines;
  expect(Bun.spawnSync(shellArgv(verify)).exitCode).toBe(code);
});

test("a criterion that breaks and is mended is not news, and neither is a check of another wording", () => {
  const check = (met, wording = "w") => ({ outcome: "success", wording, criteria: [{ id: met, met: true }] });
  const wave = { outcome: "success", wave: 1 };
  const causeAfter = (...rows) =>
    stopBetweenWaves(buildOf([{ type: "app_start", wording: "w" }, check("1"), ...rows]), "web", "app", ["3"])?.cause;
  expect(causeAfter(wave, wave, check("1"))).toBe("stalled");
  expect(causeAfter(wave, wave, check("2", "other"))).toBe("stalled");
  expect(causeAfter(wave, check("2"), wave)).toBeUndefined();
  expect(causeAfter(wave, { outcome: "deferred", wave: 2 })).toBeUndefined();
});
