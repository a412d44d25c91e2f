import { expect, test } from "bun:test";
import { existsSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { homeAt } from "../scripts/lib/host/home.ts";
import { builtinTracker } from "../scripts/lib/tracker/builtin/index.ts";
import { issuesOf } from "../scripts/lib/tracker/builtin/issues.ts";
import { scratch, writeFiles } from "./rig/scratch.ts";

const labels = { ready: "ready-for-agent", review: "in-review", human: "ready-for-human" };
const source = { name: "notes", github: null, git: "/nowhere", api_url: null, token_env: null, trusted: [], labels };
const once = (key, again = false) => ({ key, again });
const READY = "---\ntitle: Fix it\nlabels: ready-for-agent\n---\nBody\n";

function tracked(files = {}) {
  const home = homeAt(scratch());
  const folder = join(home.tracker("notes"), "issues");
  writeFiles(folder, files);
  const text = (name) => readFileSync(join(folder, name), "utf8");
  /** Saves the file as a person would, `seconds` after the start of 2020. */
  const edit = (name, change, seconds) => {
    writeFileSync(join(folder, name), change(text(name)));
    utimesSync(join(folder, name), 1577836800 + seconds, 1577836800 + seconds);
  };
  return { folder, text, edit, tracker: builtinTracker(home, source), issues: issuesOf(home, source) };
}

const front = (lines, body = "Body\n") => `---\n${lines}\n---\n${body}`;

test.each([
  ["a byte-order mark and CRLF", `\uFEFF${READY.replaceAll("\n", "\r\n")}`],
  ["empty lines first and spaces after the dashes", `\n\n${READY.replaceAll("---", "--- ")}`],
  ["other letter case", front("Title: Fix it\nLABELS: Ready-For-Agent\nState: Open")],
  ["quotes and a list in brackets", front(`title: "Fix it"\nlabels: ['ready-for-agent'] # go`)],
  ["a list of dashes", front("labels:\n- ready-for-agent\ntitle: >\n  Fix\n  it")],
  ["a key indented by accident", front("title: Fix it\n  labels:\tready-for-agent,")],
  ["the title as a heading", front("labels: ready-for-agent", "\n# Fix it\n\nBody")],
  ["an underlined title", front("labels: ready-for-agent", "Fix it\n======\nBody")],
  ["fields of the person's own", front("title: Fix it\nmeta:\n  labels: x\nlabels: ready-for-agent\ndate: today")],
])("an issue saved with %s reads as the clean one", async (_, text) => {
  const [issue] = await tracked({ "7-fix.md": text }).tracker.readyIssues("live");
  expect(issue).toMatchObject({ number: 7, title: "Fix it", body: "Body", labels: ["ready-for-agent"], links: [] });
  expect(issue.problem).toBeUndefined();
});

test("a title is taken as typed, where YAML would cut or reject it", async () => {
  const { tracker } = tracked({ "1.md": front(`title: [bug] Fix: undo #12\nblocked by: [#3, 4]`) });
  expect(await tracker.issue(1)).toMatchObject({ title: "[bug] Fix: undo #12", links: [3, 4] });
});

test("a file with no front matter is an open issue that waits for its label", async () => {
  const { tracker, text } = tracked({ "1.md": "# Fix it\n\nBody\n" });
  expect(await tracker.readyIssues("live")).toEqual([]);
  await tracker.setLabel(1, "ready");
  expect(await tracker.readyIssues("live")).toMatchObject([{ title: "Fix it", body: "Body" }]);
  expect(text("1.md")).toEndWith("---\n# Fix it\n\nBody\n");
});

test.each([
  ["---\ntitle: x\n", "2.md:1: the front matter is never closed"],
  [front("title: x\nlables: ready-for-agent"), "2.md:3: lables is not a field. Did you mean labels?"],
  [front("title: x\nlabels: bug ready-for-agent"), "2.md:3: labels must be plain names with commas"],
  [front("title: x\ntitle: y"), "2.md:3: title is also set on line 2"],
  [front("title: x\nstate: clsoed"), "2.md:3: state must be open, closed or dropped"],
  [front("title: x\nblocked_by: the login work"), "2.md:3: blocked_by takes issue numbers"],
  [front("just words"), "2.md:2: the front matter takes only"],
  ["# x\nlabels: ready-for-agent\n", "2.md:2: labels belongs between two --- lines"],
  [Buffer.from(`\uFEFF${READY}`, "utf16le"), "2.md:1: the file is not UTF-8"],
  [Buffer.from(`${READY}café`, "latin1"), "2.md:1: the file is not UTF-8"],
  [READY + "x".repeat(4 * 2 ** 20), "2.md:1: it must be a plain file of at most 4 MB"],
  ["", "2.md:1: the file is empty"],
])("unreadable file %# names its line, hides no other and is never closed or rewritten", async (content, message) => {
  const { tracker, folder } = tracked({ "1.md": READY });
  writeFileSync(join(folder, "2.md"), content);
  const [good, bad] = await tracker.readyIssues("polled");
  expect(good.problem).toBeUndefined();
  expect(bad).toMatchObject({ number: 2, open: true, problem: expect.stringContaining(message) });
  expect([...(await tracker.states([1, 2, 3, "a/b#1"], "live"))]).toEqual([
    [1, "open"],
    [3, "missing"],
  ]);
  await expect(tracker.setLabel(2, "human")).rejects.toThrow(message);
  expect(readFileSync(join(folder, "2.md")).equals(Buffer.from(content))).toBe(true);
});

test("a missing or reused number is shown, and editors' leftovers are not", async () => {
  const names = ["idea.md", "1.md", "1 copy.md", "2.md", "closed/2-old.md", "3.md", "3.md~", ".3.md.swp", "README.md"];
  const { tracker } = tracked(Object.fromEntries(names.map((name) => [name, READY])));
  expect((await tracker.readyIssues("live")).map(({ number, problem }) => [number, problem])).toEqual([
    [0, expect.stringContaining("must start with a number")],
    [1, expect.stringContaining("has the same number")],
    [2, expect.stringContaining("closed/2-old.md has the same number")],
    [3, undefined],
  ]);
});

test("a rewrite keeps all that the person wrote", async () => {
  const before =
    "\uFEFF---\r\n# mine\r\nTitle: 'It'\r\nlabels:\r\n  - bug\r\n  - ready-for-agent\r\ndue: May\r\n---\r\nA  \r\n";
  const { tracker, text } = tracked({ "1.md": before });
  await tracker.setLabel(1, "review");
  expect(text("1.md")).toBe(before.replace(/labels:.*agent/s, "labels: [bug, in-review]"));
});

test("only adding the ready label gives it a new time, and editing the text does not", async () => {
  const { tracker, edit } = tracked({ "1.md": READY });
  const labelled = async () => (await tracker.readyIssues("polled"))[0]?.labelled;
  edit("1.md", (text) => text, 1);
  const first = await labelled();
  expect(first.at).toBe("2020-01-01T00:00:01.000Z");
  expect((await tracker.issue(1)).labelled).toEqual(first);
  edit("1.md", (text) => `${text}More\n`, 2);
  await tracker.comment(1, "Working", once("a"));
  expect(await labelled()).toEqual(first);

  await tracker.setLabel(1, "human");
  edit("1.md", (text) => text.replace("ready-for-human", "ready-for-agent"), 3);
  expect((await tracker.issue(1)).labelled.at).toBe("2020-01-01T00:00:03.000Z");

  edit("1.md", (text) => text.replace("ready-for-agent", "later"), 4);
  expect(await labelled()).toBeUndefined();
  edit("1.md", (text) => text.replace("later", "ready-for-agent"), 5);
  const third = await labelled();
  expect(third.at).toBe("2020-01-01T00:00:05.000Z");
  expect(third.id).not.toBe(first.id);

  await tracker.setLabel(1, "human");
  const now = Date.now();
  await tracker.setLabel(1, "ready");
  expect(Date.parse((await labelled()).at)).toBeGreaterThanOrEqual(now);
});

test("afk's comments land once and are left out, while an answer typed below one counts", async () => {
  const { tracker, issues, edit } = tracked({ "1.md": READY });
  await tracker.comment(1, "Which database?", once("run 1 -->"));
  await tracker.comment(1, "Which database?", once("run 1 -->", true));
  edit("1.md", (text) => `${text}\nPostgres\n`, 1);
  expect(issues.view(1).notes.map(({ body }) => body)).toEqual(["Which database?", "Postgres"]);
  expect(await tracker.issue(1)).toMatchObject({
    body: "Body",
    comments: [{ body: "Postgres", by: { trusted: true } }],
  });
});

test("no title, body or comment can forge front matter or a comment", async () => {
  const pieces = [
    "\n",
    "\r",
    "\u2028",
    "---",
    "labels: x",
    "state: closed",
    "<!-- end -->",
    "\\",
    '"',
    "'",
    "#",
    ">",
    " ",
  ];
  const piece = fc.constantFrom(...pieces, "\n<!-- comment 2020-01-01T00:00:00.000Z 1 -->\n", "\n<!-- end -->\n");
  const text = fc.array(piece, { maxLength: 8 }).map((parts) => parts.join(""));
  const clean = (typed) => typed.replace(/\r\n?/g, "\n").trim();
  const { tracker, issues } = tracked();
  await fc.assert(
    fc.asyncProperty(text, text, text, async (title, body, comment) => {
      const number = await issues.add(`${title}x`, body, [labels.ready]);
      await tracker.comment(number, comment, once("k"));
      const { issue, notes } = issues.view(number);
      expect(issue).toMatchObject({ open: true, labels: [labels.ready], comments: [] });
      expect(issue.title).toBe(`${title}x`.replace(/\s+/g, " ").trim());
      expect([issue.body, ...notes.map(({ body }) => body)].map(clean)).toEqual([body, comment].map(clean));
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("closing moves the file aside, its number is never reused, and moving it back reopens it", async () => {
  const { tracker, issues, folder } = tracked({
    "1.md": READY,
    "2.md": front("title: x\nstate: Done"),
    "3-a.md": READY,
  });
  await issues.close(1, "dropped");
  await tracker.closeIssue(3);
  await tracker.closeIssue(3);
  expect([...(await tracker.states([1, 2, 3], "live")).values()]).toEqual(["dropped", "completed", "completed"]);
  expect(await tracker.readyIssues("live")).toEqual([]);
  expect(existsSync(join(folder, "3-a.md"))).toBe(false);
  expect(await tracker.createIssue("Next", "", once("k"))).toBe(4);
  renameSync(join(folder, "closed/3-a.md"), join(folder, "3-a.md"));
  expect((await tracker.readyIssues("live")).map(({ number }) => number)).toEqual([3, 4]);
});

test("issues filed at once get a number each, and a repeated one is filed once", async () => {
  const { tracker } = tracked();
  const numbers = await Promise.all([..."abcde"].map((key) => tracker.createIssue(key, "", once(key))));
  expect(numbers.toSorted()).toEqual([1, 2, 3, 4, 5]);
  await tracker.closeIssue(numbers[2]);
  expect(await tracker.createIssue("c", "", once("c", true))).toBe(numbers[2]);
});
