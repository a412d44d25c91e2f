import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { isModelName, parseDuration } from "../scripts/lib/rules/values.ts";
import cases from "./fixtures/cases/issue-lines.json";
import { stranger, ticket } from "./rig/ticket.ts";

const CRITERIA = "## Acceptance criteria\n\n- [ ] It works\n\n## Notes\n\n";

describe("setting lines", () => {
  test.each(cases)("the sample $name", ({ body, lines: { timeout_seconds, ...rest }, warns = false }) => {
    const { lines, warnings } = ticket(CRITERIA + body);
    expect(lines).toEqual({ ...rest, ...(timeout_seconds && { timeout: timeout_seconds * 1000 }) });
    expect(warnings).toHaveLength(Number(warns));
  });

  test.each([
    ["Verify: rm -rf __pycache__ && pytest tests/*_a_*.py", { verify: "rm -rf __pycache__ && pytest tests/*_a_*.py" }],
    ["Verify: go test ./...", { verify: "go test ./..." }],
    ["Verify: CI=1 ./check.sh 'the cart is empty'", { verify: "CI=1 ./check.sh 'the cart is empty'" }],
    ["Verify: npm test <!-- the fast suite -->", { verify: "npm test" }],
    ["Verify: `sort <in >out` <!-- a note -->", { verify: "sort <in >out" }],
    ["Verify: ``test `id -u` = 0``", { verify: "test `id -u` = 0" }],
    ["- **Verify**: `mytool check` (covers `cart`)", { verify: "mytool check" }],
    ["\ufeffverify:\u00a0make test  \nTIMEOUT: `2h` (a rework)", { verify: "make test", timeout: 7_200_000 }],
    ["**Model:** Opus\n_Effort_: **max**.", { model: "opus", effort: "max" }],
    ["The model: it is slow. Set timeout: 5 in the file.", {}],
    ["<!--\nVerify: make test\n-->", {}],
    ["Verify: `$ npm test`", { verify: "npm test" }],
    ["**Model:** opus · **Effort:** high", { model: "opus", effort: "high" }],
    ["Verify: npm test<br>Timeout: 1m, Effort: low", { verify: "npm test", timeout: 60_000, effort: "low" }],
    ["Verify: grep 'a, model: b' out", { verify: "grep 'a, model: b' out" }],
    ["## Model\n\nA cart has many lines.\n\n## Verification\n\nOpen the page.", {}],
  ])("%j is read with no warning", (body, lines) => {
    expect(ticket(body).lines).toEqual(lines);
    expect(ticket(CRITERIA + body).warnings).toEqual([]);
  });

  test.each([
    "Verify: page loads correctly",
    "Verify: make sure the page loads",
    "Verify: run `npm test`",
    "Verify: `total()` returns 3",
    "Verify: `make lint`, then `make test`",
    "Verify: cat <in >out",
    "Verify: make test \\\n  lint",
    "Verify:\n```sh\nmake test\n```",
    "Verify: none",
    "> Verify: `make test`",
    "- [ ] Verify: `make test`",
    "| Key | Value |\n|---|---|\n| Timeout | 2h |",
    "Timeout: soon",
    "Verify: npm test (fast suite)",
    "Verify: pytest –k cart",
    "Verify: `<command>`",
    "Verify with: `npm test`",
    "`Verify: npm test`",
    "<b>Verify:</b> <code>npm test</code>",
    "Time-out = 2h",
    "### Model\n\nopus",
    "Timeout: 900d",
    "Model: User",
    "Model: iPhone 12",
    "Effort: 2 days",
  ])("%j sets nothing and is a warning", (body) => {
    expect(ticket(CRITERIA + body)).toMatchObject({ lines: {}, warnings: [expect.stringContaining("is ignored")] });
  });

  test("of two lines in one body the last counts, and the first is a warning", () => {
    const { lines, warnings } = ticket(`${CRITERIA}Effort: low\nEffort: high`);
    expect([lines, warnings]).toEqual([{ effort: "high" }, [expect.stringContaining('"Effort: low" is ignored')]]);
  });

  test("a small bare timeout is seconds, and says so", () => {
    expect(ticket(`${CRITERIA}Timeout: 30`)).toMatchObject({
      lines: { timeout: 30_000 },
      warnings: [expect.stringContaining("write 30m")],
    });
  });

  test("durations need a unit and a length", () => {
    const seconds = { "90s": 90, "1h30m": 5400, "90 min": 5400, "1.5 Hours": 5400, "1 hour and 1 second": 3601 };
    for (const [text, count] of Object.entries(seconds)) expect(parseDuration(text)).toBe(count * 1000);
    for (const text of ["", "90", "0m", "-5m", "1h30", "5ms", "2 months", "h"]) expect(parseDuration(text)).toBeNull();
  });

  test("a model's name is never a flag or shell", () => {
    expect(["opus[1m]", "gpt-5.1", "us.anthropic.claude-x:0", "org/m@1"].every(isModelName)).toBe(true);
    expect(["", "--help", "a b", "a;b", "$(a)", "a\n"].some(isModelName)).toBe(false);
  });
});

describe("hidden markup", () => {
  const tagged = [..."SECRET"].map((letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join("");
  const HIDDEN = [
    "<!-- SECRET -->",
    "a <!-- SECRET\nSECRET --> b",
    "<!--\n\nSECRET\n\n```\nSECRET\n```\n-->",
    "\\`<!-- SECRET -->`",
    "\u200b```\n<!-- SECRET -->\n\u200b```",
    "[//]: # (SECRET)",
    '[SECRET]: <> "SECRET\nSECRET"',
    "> - [note]: SECRET",
    '[a][b]\n\n[b]: https://example.com "SECRET"',
    '[a](https://example.com "SECRET")',
    "[a](<SECRET and more>)",
    "[](https://example.com/SECRET)",
    "![SECRET](https://example.com/a.png)",
    '<img alt="SECRET" src="https://example.com/a.png">',
    '<div title="a > SECRET" data-x=SECRET>a</div>',
    '> a <b\n> title="SECRET">b</b>',
    "<div hidden><div>a</div>\n\nSECRET\n\n```\nSECRET\n```\n\n</div>",
    'a <span style="display:none">SECRET</span>',
    "a <template>SECRET</template>",
    "a <SECRET> <do SECRET now>",
    "<?SECRET ?>",
    "<p>a&#xE0053;</p>",
    "a <![CDATA[SECRET]]>",
    "```js SECRET\na\n```",
    "```mermaid\n%% SECRET\ngraph TD\n```",
    "| a |\n|---|\n| b | SECRET |",
    "| a |\n|---|\n| b <!-- SECRET --> |",
    "# a <!-- SECRET -->",
    "[^1]: SECRET and more\n\n    SECRET",
    "$\\phantom{SECRET}$",
    `a${tagged}\u202e\u200b\u2060 &#xE0053;`,
    `\`\`\`\na${tagged}\n\`\`\``,
  ];

  test.each(HIDDEN)("%j is left out, and the text around it stays", (markup) => {
    const { text } = ticket(`First.\n\n${markup}\n\nLast.`, { author: stranger });
    expect(text).not.toMatch(/SECRET|[^\n -~]|&#x/);
    expect(text).toMatch(/^First\.\n.*\nLast\.$/s);
  });

  test.each(["<!-- SECRET", '<div title="SECRET', "<div>\n<!-- SECRET"])(
    "%j hides the rest, with a warning",
    (open) => {
      const { text, warnings } = ticket(`First.\n\n${open}\n\nSECRET`);
      expect(text).not.toContain("SECRET");
      expect(warnings).toContainEqual(expect.stringContaining("unclosed"));
    },
  );

  test.each([
    '```html\n<!-- a -->\n\n\n<p hidden title="b">\t</p>\n[c]: d\n```',
    "- a\n\n  ~~~\n  <!-- b -->\n  ~~~\n\n1. c\n   - d",
    "a\n\n    <!-- b -->",
    "Use `<!-- a -->` and `![b](c)`, __init__.py, a < b &amp; \\<i>, <https://example.com>.",
    "Title\n=====\n\n> a\n>\n> b\n\n***\n\n| a | b |\n|:--|--:|\n| `c\\|d` | [e](https://example.com/f) |",
    "<details>\n<summary>Log</summary>\n\na\n\n</details>",
    "Return Promise<void> from the <script> tag.",
    "A claim[^1].\n\n[^1]: Its source is here.",
    "👩‍💻 ❤️ 1️⃣ می‌خواهم 日本語",
  ])("%j stays as typed", (body) => {
    expect(ticket(body).text).toBe(body);
  });

  test("list and quote marks survive a cut", () => {
    expect(ticket('> - a<!-- x -->\n>   [b](c "x")\n> - d').text).toBe("> - a\n>   [b](c)\n> - d");
  });

  test("no word is kept that a second Markdown parser puts in a comment or an attribute", () => {
    const marks = ["<!--", "-->", "`", "```", "\n", "\n\n", "> ", "- ", "    ", "\\", "<div>", '<b title="', '">', " "];
    const pieces = fc.array(fc.constantFrom(...marks, "![", "[", "](u)", '](u "', '")', "[r]: u ", "W", "W"), {
      minLength: 4,
      maxLength: 14,
    });
    const property = fc.property(pieces, (parts) => {
      // A word straight after a fence is its language, and is kept.
      const body = parts
        .map((part, index) => (part === "W" ? `w${index}w` : part))
        .join("")
        .replace(/(?<=```\s*)w/g, "");
      const shown = [];
      new HTMLRewriter().onDocument({ text: ({ text }) => void shown.push(text) }).transform(Bun.markdown.html(body));
      const seen = shown.join("");
      for (const word of ticket(body, { author: stranger }).text.match(/w\d+w/g) ?? []) expect(seen).toContain(word);
    });
    fc.assert(property, { seed: 5, numRuns: 1000 });
  });
});

describe("warnings and paths", () => {
  test.each([
    ["Make it faster.", ["no acceptance criteria"]],
    ["## Acceptance criteria\n\n## Blocked by\n\n- [ ] #3", ["no acceptance criteria"]],
    ["**Acceptance criteria:**\n- It loads", []],
    ["## Done when\n\nThe page loads.", []],
    ["Done when: the page loads", []],
    ["- [ ] The page loads", []],
    ["- [ ] The page loads\n".repeat(16), ["oversized"]],
    [CRITERIA + "word ".repeat(5000), ["oversized"]],
  ])("body %# warns of what it lacks", (body, warnings) => {
    expect(ticket(body).warnings).toEqual(warnings.map((words) => expect.stringContaining(words)));
  });

  test("paths are the files that the text names", () => {
    const files = "Edit `src/a.ts:12`, ./docs/b.md, (package.json), .github/workflows/ci.yml, Dockerfile and src/a.ts.";
    const others =
      "Use Node.js, e.g. v1.2, and/or res.json at https://example.com/c.html or example.com/d.js <!-- e.ts -->";
    const paths = ["src/a.ts", "docs/b.md", "package.json", ".github/workflows/ci.yml", "Dockerfile"];
    expect(ticket(`${files} ${others}`).paths).toEqual(paths);
  });
});
