import { expect, test } from "bun:test";
import { findOversights } from "../scripts/lib/rules/oversights.ts";

const between = (...added) =>
  findOversights(
    added.map((paths, index) => ({ issue: index + 1, added: paths })),
    [],
  );

test("a number taken by several branches is one sentence", () => {
  expect(between(["db/0007_a.up.sql", "db/0007_a.down.sql"], ["db/0007_b.up.sql"], ["db/007_c.sql"])).toEqual([
    "#1 (0007_a.up.sql), #2 (0007_b.up.sql) and #3 (007_c.sql) each take number 7 in db/.",
  ]);
});

test.each([
  ["docs/adr/12-queues.md", "docs/adr/12-cache.md"],
  ["docs/ADR-12-queues.md", "docs/adr-012-cache.md"],
  ["db/V1_2__a.sql", "db/V1.2__b.sql"],
  ["prisma/migrations/0003_a/migration.sql", "prisma/migrations/0003_b/migration.sql"],
  ["db/migrate/20260301120000_a.rb", "db/migrate/20260301120000_b.rb"],
])("%s and %s take the same number", (one, other) => {
  expect(between([one], [other])).toEqual([expect.stringContaining("each take number")]);
});

test.each([
  ["a/migrations/0007_a.py", "b/migrations/0007_b.py"],
  ["db/0007_a.sql", "db/0008_b.sql"],
  ["db/0007_a.up.sql", "db/0007_a.down.sql"],
  ["docs/adr/2026-03-01-a.md", "docs/adr/2026-03-01-b.md"],
  ["migrations/20260301_a.sql", "migrations/20260301_b.sql"],
  ["migrations/2026/a.sql", "migrations/2026/b.sql"],
  ["db/V1_2__a.sql", "db/V1_3__b.sql"],
  ["pages/404.html", "pages/404-dark.css"],
])("%s and %s do not clash", (one, other) => {
  expect(between([one], [other])).toEqual([]);
});

test("one branch cannot clash with itself", () => {
  expect(between(["db/0007_a.sql", "db/0007_b.sql", "db/0007_b.sql"], [])).toEqual([]);
});

test("a path created twice is said once, even when it is numbered", () => {
  expect(between(["db/0007_a.sql"], ["src/b.ts"], ["db/0007_a.sql"])).toEqual(["#1 and #3 each create db/0007_a.sql."]);
});

test.each([
  ["Paging will come with #12.", true],
  ["Remove this once issue 12 lands.", true],
  ["Not yet supported. See https://example.com/acme/widgets/issues/12", true],
  ["TODO(#12): paging", true],
  ["Paging came with #12.", false],
  ["Paging came with #12. It will show ten rows.", false],
  ["Paging will come with #123 or acme/sdk#12.", false],
])("the doc line %j looks forward to a delivered issue: %p", (text, stale) => {
  const found = findOversights([{ issue: 12, added: [] }], [{ path: "docs/a.md", line: 3, text }]);
  expect(found).toEqual(stale ? ["docs/a.md:3 speaks of #12 in the future tense."] : []);
});
