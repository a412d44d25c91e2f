import { describe, expect, test } from "bun:test";
import cases from "./fixtures/cases/blockers.json";
import { comment, owner, stranger, ticket } from "./rig/ticket.ts";

const read = (body) => {
  const { blockers, unreadable } = ticket(body);
  return { blockers, unreadable: unreadable !== null };
};

test.each(cases)("the sample $name", ({ body, blockers, unreadable = false }) => {
  expect(read(body)).toEqual({ blockers, unreadable });
});

function each(title, bodies, blockers, unreadable = false) {
  describe(title, () => {
    test.each(bodies)("%j", (body) => {
      expect(read(body)).toEqual({ blockers, unreadable });
      expect(read(`Add paging.\n\n${body}\n`.replaceAll("\n", "\r\n"))).toEqual({ blockers, unreadable });
    });
  });
}

each(
  "one blocker",
  [
    "Blocked by\n----------\n\n- #12",
    "## Blocked by\n#12\n---\nSee #5",
    "## ⛔ Blocked by:\n\n1. #12",
    "### 3. Dependencies\n\n* #12 (the schema, see #5)",
    "## Blocked by #12",
    "## Dependencies / Blockers\n- #12",
    "## Prerequisites\n- Node 20\n- #12",
    "## Blockers\n\nThese must land first:\n\n- #12\n\nWe learned that in #5.",
    "## Blocked by\n- #12\n  - it replaces what #5 built\n  - needs review",
    "## Blocked by\n- #12 — replaces the parser from #5",
    "## Blocked by\n- Add the related posts table (#12)",
    "## Blocked by\n- `#12`",
    "## Blocked by\n- #12\n### Notes\n- #5",
    "## Blocked by\n- #12\n\n**Screens**\n\n- #5",
    "## Blocked by\n- #12\n\n---\n\n- #5",
    "## Blocked by\n- #12\n- #5 (optional)\n- #6 is no longer a blocker",
    "## Blocked by\n- #12\n- [x] design approved\n- ~~the audit~~",
    "## Blocked by\n\n| Issue | Why |\n|---|---|\n| #12 | replaces #5 |",
    "## Dependencies\n**Blocked by:**\n- #12\n\n**Blocks:**\n- #5",
    "## Dependencies\n### Blocked by\n- #12\n### Blocks\n- #5",
    "## Dependencies\n- Blocked by\n  - #12\n- Related\n  - #5",
    "## Dependencies\n- #12\n- #5 depends on this",
    "## Dependencies\n- Depends on #12\n- Should land before #5\n- Can run in parallel with #6",
    "**Blocked by**\n\n- #12\n\nBackground is in #5.",
    "**Blocked by:**\n#12",
    "Blocked by:\n\n#12\n\n#5 has the history.",
    "- Blocked by:\n  - #12\n- #5 has the history",
    "__Depends on__: #12",
    "<b>Blocked by:</b> #12",
    "<details><summary>Blocked by</summary>\n\n- #12\n\n</details>",
    "🚧 Blocked by #12",
    ":no_entry: Blocked by #12",
    "- [ ] Depends on #12",
    "Blocked-by: #12",
    "depends_on: [#12]",
    "BLOCKED BY #12",
    "Blocked by: 12",
    "Blocked by issue 12",
    "Blocked by Issue #012",
    "Depends on GH-12",
    "Depends on PR#12",
    "Depends on ACME/Widgets#12",
    "Depends on <https://git.example.com/acme/widgets/pull/12/files>",
    "Depends on [the schema][s]\n\n[s]: https://github.com/acme/widgets/issues/12",
    "Depends on [[P2] Schema](https://github.com/acme/widgets/issues/12)",
    "Depends on [#12](https://example.com/board)",
    "Depends on the new schema (#12).",
    "Blocked by the schema work in #12.",
    "Requires #12.",
    "Needs #12 first.",
    "Waiting on #12",
    "Prerequisite: #12",
    "After #12.",
    "After: #12",
    "## Context\n\n- Depends on the new schema (#12)\n- #5 has the history",
    "**Note:** blocked by #12",
    "Status: blocked by #12",
    "Do this after #12 lands.",
    "Once #12 is merged, switch the client over.",
    "Do not start until #12 has landed.",
    "This can't be started before #12.",
    "#12 must be merged first.",
    "#12 blocks this.",
    "This is small, but it depends on\n#12 for the types.",
    "Blocked by #12, related to #5",
    "Blocked by #12. #5 introduced the bug.",
    "Blocked by #12 but not #5",
    "Not blocked by #5, but blocked by #12",
    "Blocked by: none except #12",
    "Blocked by: none, but start after #12 merges",
    "**Size:** M  **Depends on:** #12   **Blocks:** #5",
    "Parent: #5 · Blocked by: #12 · Related: #6",
    "| Field | Value |\n|---|---|\n| Blocked by | #12 |\n| Related | #5 |",
    "| Size | Depends on | Blocks |\n|---|---|---|\n| M | #12 | #5 |",
    "| Issue | Depends on |\n|---|---|\n| #99 | #12 |\n| #7 | #5 |",
    "> [!IMPORTANT]\n> Blocked by #12",
    "> **Depends on:** #12",
    "Depends #12",
    "On hold pending #12",
    "Should be implemented after #12.",
    "Order: after #12",
    "Finish #12 first",
    "First finish #12.",
    "Complete #12 before starting this.",
    "#12 is blocking this",
    "#12 should go in first",
    "Assumes #12 has landed",
    "This has a hard dependency on #12.",
    "Requires the `users` table added in #12.",
    "It depends on the parser that #12 adds.",
    "## Task Dependencies\n- #12",
    "## Preconditions\n- #12 merged",
    "## Dependencies\n- **Upstream:** #12\n- **Downstream:** #5",
    "Blocked by#12",
    "Blocked by：＃12",
    "## Blocked by\n\n12",
    "## Blocked by\n\n- 012-add-schema.md",
  ],
  [12],
);

each(
  "several blockers",
  [
    "Blocked by #1, #2 and #3",
    "Blocked by #1 #2 #3",
    "Blocked by #1 as well as #2 and #3",
    "Depends on #1 → #2 → #3",
    "Depends on #1, 2 and 3",
    "Blocked by: [1, 2, 3]",
    "Blocked by: #1\n#2\n#3",
    "This issue is blocked by:\n- #1\n- #2\n- #3",
    "This depends on the following issues:\n\n- #1\n- #2\n- #3",
    "The following must be merged first:\n1. #1\n2. #2\n3. #3",
    "Blocked by #1/#2/#3",
    "Blocked by #1 & #2 + #3",
    "Blocked by #1,\n#2, and #3",
    "Blocked by #1–3",
    "Blocked by #1 through #3",
    "Blocked by issues 1, 2 and 3",
    "Blocked by: 1, 2, 3",
    "Depends on #1 (schema), #2 (API, from #5) and #3 (UI)",
    "Depends on #1 for the schema, #2 for the API and #3 for the UI.",
    "Depends on: schema (#1), API (#2), UI (#3)",
    "Depends on: #1 — schema; #2 — API; #3 — UI",
    "Start once #1, #2 and #3 are merged.",
    "Blocked by #1\nRequires #2\n\n## Blocked by\n- #1\n- #3",
    "## Blocked by\n### Server\n- #1\n- #2\n### Client\n- #3",
    "## Blocked by\n- Server:\n  - #1\n  - #2\n- Client:\n  - #3",
    "## Blocked by\n- #1\n  - #2\n- #3",
  ],
  [1, 2, 3],
);

each(
  "no blocker",
  [
    "The result depends on the locale.",
    "Depends on the locale, as #5 showed.",
    "Requires Node 20.",
    "The price depends on:\n- the locale\n- the plan",
    "This does not depend on the following:\n- #5",
    "This needs the same fix as in #5.",
    "It needs the layout described in #5.",
    "I saw #5 first.",
    "The button needs #000 as its background",
    "Nothing depends on #5 any more",
    "Blocked by: nobody",
    "## Blocked by\nThis issue has no blockers.",
    "Before: nothing\nAfter: the issue list shows #5",
    "## Prerequisites\n- a token that can read issues",
    "Requires: Node 20",
    "Waiting for the spinner takes ages.",
    "The request is blocked by the firewall.",
    "Blocked by CORS policy: no header is present",
    "**Note** the size depends on the font.",
    "## Dependencies\n- lodash\n- UTF-8 support",
    "## Blocked by\n\n_No response_",
    "## Blocked by\n\n<!-- list them -->\n\n## Notes\n#5",
    "## Blocked by\n- None",
    "## Blocked by\nN/A",
    "## Blocked by\nNo blockers. #5 is merged already.",
    "## Blocked by\nNothing, can start now.\n\nVerify: make test",
    "## Blocks\n- #5",
    "## Related\n- #5",
    "Blocked by: —",
    "Blocked by: none (but see #3)",
    "Blocked by: ~~#5~~\n\nThe page is slow.",
    "~~Blocked by #5~~",
    "Not blocked by #5.",
    "This is no longer blocked by #5.",
    "This doesn't depend on #5.",
    "It does not strictly require #5.",
    "No need to wait for #5.",
    "No need to wait until #5 lands.",
    "Was blocked by #5.",
    "Soft dependency: #5",
    "Blocks #5, unblocks #6, required by #7",
    "This is a prerequisite for #5.",
    "#5 depends on #6.",
    "#5 is blocked by this.",
    "Other work is blocked by #99.",
    "After #5 landed, the page broke.",
    "It broke after #5.",
    "Follow-up to #5. See also #6.",
    "Write `Blocked by #5` in the body.",
    'The bot prints "blocked by #5" there.',
    "    Blocked by #5",
    "> Blocked by #5",
    "They wrote:\n\n> **Blocked by** #5",
    "[//]: # (Blocked by #5)",
  ],
  [],
);

each(
  "a blocker that cannot be read",
  [
    "Blocked by: the design review",
    "Blocked by the auth rewrite.",
    "Blocked by: TBD",
    "This is blocked by:\n- the design review",
    "Blocked by: ?",
    "Depends on PROJ-41",
    "Depends on: #step-1",
    "This is blocked by the billing ticket.",
    "## Blocked by\n\nThe schema has to exist.",
    "## Blocked by\n\n- Create the feeds table",
    "## Dependencies\n\n- The ticket that adds the feeds table",
    "Blocked by: https://tracker.example.com/browse/41",
    "Blocked by #9-#3",
    "Blocked by #1-#999999",
  ],
  [],
  true,
);

each(
  "one blocker that can be read and one that cannot",
  ["## Blocked by\n- #12\n- the design review", "Blocked by: #12 and the design review", "Blocked by: #12, PROJ-41"],
  [12],
  true,
);

test("blockers are the union of the tracker's links and the text", () => {
  const { blockers } = ticket("Blocked by #2, acme/sdk#7 and #3", { links: [1, 2, "Acme/SDK#7"] });
  expect(blockers).toEqual([1, 2, "acme/sdk#7", 3]);
});

test("links that could not be read are not no links", () => {
  expect(ticket("Blocked by #2", { links: null })).toMatchObject({ blockers: [2], unreadable: expect.any(String) });
});

test("with no GitHub repo, a URL is another repo's issue", () => {
  expect(ticket("Needs https://github.com/acme/widgets/issues/2", {}, null).blockers).toEqual(["acme/widgets#2"]);
});

test("a trusted comment lifts a blocker from the text, but not a link, and a stranger's lifts none", () => {
  const comments = [comment(owner, "No longer blocked by #1 or #2."), comment(stranger, "Not blocked by #3")];
  expect(ticket("Blocked by #1, #2, #3", { comments, links: [2] }).blockers).toEqual([2, 3]);
});

test.each(["Bloked by #5", "Blocked (by #5)", "It follows #5 (must land first)."])("%j is a warning", (body) => {
  expect(ticket(`- [ ] It works\n\n${body}`)).toMatchObject({
    blockers: [],
    warnings: ['it does not wait for #5; if it should, write "Blocked by #5"'],
  });
});

test.each(["We wait too long. See #5.", "It broke in #5. Waiting helps.", "Not blocked by #5.", "This blocks #5."])(
  "%j is no warning",
  (body) => expect(ticket(`- [ ] It works\n\n${body}`).warnings).toEqual([]),
);

test("a quoted blocker is a warning", () => {
  expect(ticket("> Blocked by #5").warnings).toContainEqual(expect.stringContaining("#5"));
});

test.each([
  ["## Parent\n\n#2\n\n## What to build\n\nSee #5", [2]],
  ["## Parent PRD\n\n[Billing](https://github.com/acme/widgets/issues/2)", [2]],
  ["**Parent:** #2", [2]],
  ["Parent issue: #2", [2]],
  ["Part of #2.", [2]],
  ["This is part of #2. Blocked by #5.", [2]],
  ["Sub-issue of #2", [2]],
  ["Epic: #2, see also #5", [2]],
  ["## Parent\n\n#2\n\nIt replaces what #5 built.", [2]],
  ["The hard part of #2 was the cache.", []],
  ["Parent: acme/sdk#2", []],
  ["Parent: none (split from #2)", []],
  ["Parent: #99", []],
])("the parents of %j", (body, parents) => {
  expect(ticket(body).parents).toEqual(parents);
});
