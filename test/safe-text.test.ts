import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import MarkdownIt from "markdown-it";
import * as safe from "../scripts/lib/text/safe.ts";

const { closingRefs, code, fenced, findSecret, inert, isSecret, lastLines, oneLine, plain, redact } = safe;
const parser = new MarkdownIt({ html: true });

/** What a page made from this HTML holds: its tags, all its words, and its words outside code. */
function page(html) {
  const tags = html.match(/(?<=<)[^\s/>]+/g) ?? [];
  const words = (part) => parser.utils.unescapeAll(part.replace(/<[^>]*>/g, "").replaceAll("\\", "\\\\"));
  return { tags, words: words(html), prose: words(html.replace(/<code[^>]*>.*?<\/code>/gs, " ")) };
}

test("plain text has no escapes, controls or bidi marks", () => {
  expect(plain("\x1b[31ma\x1b[0m\x1b]0;title\x07\tb\r\nc\rd\0\x08\u202e\x9b2Je\x1bc")).toBe("a\tb\nc\nde");
  expect(plain("a\x1b]never closed\nb")).toBe("anever closed\nb");
});

test("one line is cut with an ellipsis, between characters", () => {
  expect(oneLine(" a\n\tb\x1b[2J ")).toBe("a b");
  expect([oneLine("abcde", 5), oneLine("abcdef", 5), oneLine("abc😀def", 5)]).toEqual(["abcde", "abcd…", "abc…"]);
});

test("last lines do not count the final newline", () => {
  expect([2, 9, 0].map((count) => lastLines("a\nb\nc\n", count))).toEqual(["b\nc", "a\nb\nc", ""]);
});

describe("closing keywords", () => {
  test.each([
    ["Fixes #12", ["#12"]],
    ["a\n\nCLOSED: #1, resolve acme/sdk#2 and #3; fix #1", ["#1", "acme/sdk#2"]],
    ["resolves https://github.com/acme/sdk/issues/4", ["acme/sdk#4"]],
    ["(fixed GH-5)", ["#5"]],
    ["close#6", ["#6"]],
    ["fix:\n#7", ["#7"]],
    ["Prefix #12, fixing #13, see #14, fix the #15 bug, fixtures/a#1", []],
  ])("%j closes %j, and nothing once inert", (message, refs) => {
    expect(closingRefs(message)).toEqual(refs);
    for (const make of [inert, fenced, code]) expect(closingRefs(make(message))).toEqual([]);
  });

  test.each(["**Fixes** #12", "Fixes \\#12", "Fixes [#12](u)", "Fix\u200bes #12", "Fixes &#35;12", "F&#105;xes #12"])(
    "%j closes nothing once rendered",
    (text) => expect(closingRefs(page(parser.render(inert(text))).words)).toEqual([]),
  );

  test("the reference stays readable", () => expect(inert("Fixes #12")).toBe("Fixes issue #12"));
});

describe("inert text", () => {
  test.each([
    "fix: page the list (#12)",
    "## Done\n\n- **a** and `@types/node`, `Vec<T>`\n- [docs](https://example.com/a) by a@example.com, 1 < 2",
    "| a | b |\n|---|---|\n| `c` | d |",
    "Run:\n\n```ts\n@Component() <b> ![a](b)\n```\n\nDone.",
    "See <https://example.com/a>.",
  ])("%j is left as it is", (text) => expect(inert(text)).toBe(text));

  test("a fence left open is closed, wherever the caller puts the text", () => {
    expect(parser.render(`Reason: ${inert("```\n@owner")} After.`)).toEndWith("</pre>\n<p>After.</p>\n");
  });

  test("a marker cannot be forged, even from inside code", () => {
    for (const make of [inert, fenced, code])
      expect(make("`<!-- afk:run -->`\n```\n<!--afk:x")).not.toMatch(/<!--\s*afk/);
  });

  test("shortening it does not arm it again", () => {
    expect(oneLine(inert("/afk @owner <b>"))).not.toMatch(/^\/afk|@owner|<b/);
  });

  const marks = [
    "`",
    "``",
    "```",
    "~~~",
    "\n",
    "\n",
    "\n\n",
    " ",
    "    ",
    "> ",
    "- ",
    "\\",
    "|",
    "\n|-|\n",
    "*",
    "\u200b",
  ];
  const acts = [
    "@owner",
    "&#64;owner",
    "<!--",
    "-->",
    "<details>",
    "<!-- afk:x -->",
    "![",
    "[",
    "]",
    "](u)",
    '](u "',
    '")',
  ];
  const hostile = fc
    .array(
      fc.constantFrom(...marks, ...acts, "](", ")", "]: u", "/afk", "fixes ", "#1", "<", "http://a.b/", " W ", " W "),
      {
        maxLength: 16,
        size: "max",
      },
    )
    .map((parts) => parts.map((part, index) => part.replace("W", `w${index}w`)).join(""));
  const runs = { seed: 5, numRuns: Number(process.env.RUNS ?? 1000) };

  test("under two parsers it mentions nobody, hides nothing, loads nothing and swallows nothing", () => {
    const property = fc.property(hostile, (text) => {
      const posted = `${inert(text)}\n\nThe end.`;
      expect(posted).not.toMatch(/^\s*\/afk|<!-- afk/);
      expect(closingRefs(posted)).toEqual([]);
      for (const html of [parser.render(posted), Bun.markdown.html(posted)]) {
        const { tags, words, prose } = page(html);
        expect(html).toEndWith("<p>The end.</p>\n");
        expect(prose).not.toMatch(/(?<!\w)@owner/);
        for (const tag of tags) expect(tag).not.toMatch(/^(?:img|details|!)/);
        // A word straight after a fence is its language.
        for (const word of text.match(/(?<!(?:```|~~~).*)w\d+w/g) ?? []) expect(words).toContain(word);
      }
    });
    fc.assert(property, runs);
  });

  test("nothing escapes a block or a span", () => {
    const property = fc.property(hostile, (text) => {
      expect(parser.parse(`${fenced(text)}\n`, {}).map(({ type }) => type)).toEqual(["fence"]);
      const [, inline] = parser.parse(`a ${code(text)} b`, {});
      expect(inline.children.map(({ type }) => type)).toEqual(["text", "code_inline", "text"]);
    });
    fc.assert(property, { ...runs, numRuns: 300 });
    expect([fenced("a\n```\n"), code("`a")]).toEqual(["````\na\n```\n````", "`` `a ``"]);
  });
});

describe("secrets", () => {
  const secret = "made/up+v@lue 4 tests?";
  const base64 = (text) => Buffer.from(text).toString("base64");

  test.each([
    secret,
    base64(secret),
    encodeURIComponent(secret),
    new URLSearchParams({ key: secret }).toString(),
    ...["a:", "ab:", "abc:"].map((user) => base64(`${user}${secret} and more`)),
  ])("%j is found and redacted", (form) => {
    expect(findSecret(`a ${form} b`, ["other-value", secret])).toBe(secret);
    const redacted = redact(`a ${form} b ${form}`, [secret]);
    expect(redacted).toMatch(/^a .{0,6}\[redacted\].{0,16} b .{0,6}\[redacted\]/);
    expect(findSecret(redacted, [secret])).toBeNull();
  });

  test("overlapping secrets leave nothing behind, and an empty one matches nothing", () => {
    expect(redact("a abcdefghijkl b", ["abcdefgh", "efghijkl", ""])).toBe("a [redacted] b");
    expect(findSecret("a", [""])).toBeNull();
  });

  test("a key of several lines is found in a diff", () => {
    const key = `-----BEGIN MADE UP KEY-----\n${"Ab1".repeat(20)}\n-----END MADE UP KEY-----`;
    expect(findSecret(key.replace(/^/gm, "+"), [key])).toBe(key);
    expect(findSecret("+-----BEGIN MADE UP KEY-----", [key])).toBeNull();
  });

  const guards = (line) => isSecret(...line.split(/=(.*)/s));

  test.each([
    "GITHUB_TOKEN=made-up-token",
    "DB_PASSWORD=hunter2",
    "JWT_SECRET=correct horse battery",
    "SECRET_KEY_BASE=lowercaseonly",
    "SECRET_FOR_WEB=plain-words-here",
    "DATABASE_URL=postgres://app:pw@db/app",
    "REDIS_URL=redis://:pw@db",
    "HOOK=https://hooks.example.com/services/T01/x8Kq2mPz7Lw4Rt9V",
    "THING=3f2b8c1e-9d4a-4b7e-8c21-5a6f0e9d1b3c",
    "THING=qzXkRwPmTbVnLcHd",
    "THING=/k3Jd9+Qm2xZp7Lw/a1==",
    "THING=Tr0ub4dor&3",
  ])("%s is guarded", (line) => expect(guards(line)).toBe(true));

  test.each([
    "PATH=/nix/store/8f3k2j1h9g7d6s5a4q-bun/bin:/usr/bin",
    "NODE_ENV=development",
    "PORT=3000",
    "APP_URL=http://localhost:3000",
    "API=https://api.example.com/v1/users",
    "DATABASE_URL=postgres://127.0.0.1:5432/app_test",
    "AWS_REGION=ap-southeast-2",
    "LANG=en_US.UTF-8",
    "TZ=America/New_York",
    "MODEL=claude-sonnet-4-5-20250929",
    "MAIL_FROM=noreply@example.com",
    "APP_NAME=My Shop",
    "MAX_TOKENS=100000",
    "PASSWORD_RESET_URL=http://localhost:3000/reset",
    "SSH_KEY=~/.ssh/id_ed25519",
    "API_KEY=your-api-key",
    "DB_PASSWORD=postgres",
    "API_KEY=",
  ])("%s is not guarded", (line) => expect(guards(line)).toBe(false));
});
