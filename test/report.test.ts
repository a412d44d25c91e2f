import { expect, test } from "bun:test";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { diagnose } from "../scripts/lib/report/causes.ts";
import { lastBatch, runsNewestFirst } from "../scripts/lib/report/history.ts";
import { history } from "./rig/history.ts";
import { world } from "./rig/world.ts";

const MARKUP = '<img src=x onerror="alert(1)"> | **b** [l](x)';

async function pageOf(w) {
  await w.ok("report", "--html", "page.html");
  return readFileSync(join(w.root, "page.html"), "utf8");
}

function countOf(page, selector) {
  let count = 0;
  new HTMLRewriter().on(selector, { element: () => void count++ }).transform(page);
  return count;
}

test.concurrent("a real night gives results, costs, journals, evidence, logs and the merge order", async () => {
  const secret = "sk-made-up-0123456789abcdef";
  const verify_cmd = 'if [ -e red ]; then echo "error: bad $API_KEY"; exit 1; fi';
  const settings = { integration: true, sandbox: "none", verify_cmd, env: ["API_KEY"] };
  await using w = await world({ tracker: "github", settings, vars: { API_KEY: secret } });
  const pays = "echo cost=0.25 > $AFK_STATUS_FILE; echo $AFK_ATTEMPT > $AFK_TICKET";
  await w.addIssue({ body: "Blocked by #2", agent: `${pays}; commit` });
  await w.addIssue({ agent: `${pays}; commit; labctl note "Chose brass, with $API_KEY"` });
  await w.addIssue({ agent: `${pays}; touch red; commit` });
  await w.night();

  const report = await w.json("report");
  expect(report.totals).toMatchObject({ results: { green: 2, failed: 1 }, first_attempt: 2, cost_usd: 1, runs: 4 });
  expect(report.issues).toMatchObject([
    { issue: 1, result: "green", blockers: [2], cause: null },
    { issue: 2, runs: [{ journal: [expect.stringContaining("Chose brass")] }] },
    { issue: 3, attempts: 2, cause: "real failure", excerpt: [expect.stringContaining("error: bad")] },
  ]);
  expect(report.issues[2].next).toEqual(["afk open web 3", "afk requeue web 3"]);
  expect(report.issues[2].runs[0].logs).toContain(w.finals().find(({ issue }) => issue === 3).log);
  expect(report.repos).toMatchObject([
    { integration: { gate: "green", current: true }, merge_order: [{ issue: 2 }, { issue: 1 }] },
  ]);
  expect(JSON.stringify(report)).not.toContain(secret);
  expect(await w.ok("report")).toMatch(/2 green \(2 on the first attempt\), 1 failed.*real failure.*1\. #2.*2\. #1/s);
});

test.concurrent("follow-up folds under its issue and is paid once, and the morning does not hide the night", async () => {
  await using w = await world();
  const past = history(w);
  past.run(9, 0, 5, { cost_usd: 100 });
  past.event("batch_end", 6);
  const held = past.run(1, 60, 70, { outcome: "deferred", cost_usd: 1, phases: { agent: 5 }, peak_context: 9 });
  past.run(1, 80, 90, { continues: held.id, cost_usd: 2, phases: { agent: 7 }, peak_context: 4 });
  past.run(2, 90, 95, { draft_why: "cut", reason: "the agent was cut off: it spent its budget" });
  past.seen(past.run(3, 90, 95, { gate: "issue" }), 110, { ci: "no_verdict" });
  past.seen(past.run(4, 90, 95), 110, { ci: "red", failing: ["lint"] });
  past.run(5, 90, 95, { gate: "none", verified_sha: null });
  const parked = past.run(6, 90, 95, { outcome: "failed" });
  past.event("batch_end", 100);
  past.run(1, 500, 501, { kind: "fix", cost_usd: 4 });
  past.run(9, 500, 501, { kind: "fix", attempts: 0 });
  past.event("batch_end", 502);
  past.run(6, 510, 511, { continues: parked.id, attempts: 0, max_usd: 0 });
  past.event("batch_end", 512);

  const { totals, issues } = await w.json("report");
  expect(totals).toMatchObject({ issues: 6, first_attempt: 1, cost_usd: 7, unpriced_runs: 5 });
  expect(totals.results).toEqual({ green: 2, draft: 1, unproven: 1, ci_red: 1, unverified: 1 });
  expect(issues[0]).toMatchObject({ cost_usd: 7, attempts: 3, peak_context: 9, phases: { agent: 12 } });
  expect(issues.map(({ cause }) => cause)).toEqual([null, "too big", "gate", "gate", null, null, null]);
  expect(issues.at(-1)).toMatchObject({ issue: 9, earlier: true, cost_usd: null });

  expect((await w.json("report", "--since", "1d")).totals.cost_usd).toBe(107);
  expect((await w.json("report", "--since", past.at(400))).totals.runs).toBe(3);
  expect(await w.afk("report", "--since", "2027-02-30")).toMatchObject({ code: 2, stdout: "" });
});

test.concurrent("a merged issue keeps its CI in the report after its claim has gone", async () => {
  await using w = await world();
  expect(await w.ok("report")).toContain("No run to report");
  const past = history(w);
  past.seen(past.run(1, 0, 5), 10, { state: "merged", ci: "green" });
  past.event("released", 11, { repo: "web", issue: 1 });
  expect(await w.json("report")).toMatchObject({
    issues: [{ result: "green", pr_state: "merged", ci: "green" }],
    repos: [{ merge_order: [] }],
  });
});

test.concurrent("markup stays text in Markdown and in a page of 200 runs, which loads nothing", async () => {
  await using w = await world();
  const past = history(w);
  past.run(1, 0, 5, { title: MARKUP, pr_url: "javascript:alert(1)", cost_usd: 9, blockers: [2, "<b>/x#1"] });
  past.run(2, 0, 5, { title: MARKUP, outcome: "failed", reason: `${MARKUP}\n# x\x1b[2J`, blockers: [1] });
  for (let issue = 3; issue <= 200; issue++) past.run(issue, issue, issue + 3, { cost_usd: 1 });

  const markdown = await w.ok("report");
  const rendered = new MarkdownIt({ html: true }).render(markdown);
  expect(markdown).not.toContain("\x1b");
  expect(rendered).toContain(`<td>#1 ${Bun.escapeHTML(MARKUP)}</td>`);
  const page = await pageOf(w);
  expect(page).toContain(Bun.escapeHTML(MARKUP));
  for (const selector of ["img", "script", "link", "[src]", "[onerror]", '[href^="javascript"]', '[href="x"]'])
    expect([selector, countOf(page, selector), countOf(rendered, selector)]).toEqual([selector, 0, 0]);
  expect([".bar", ".lane", ".cost", "rect", "path"].map((each) => countOf(page, each))).toEqual([200, 4, 199, 3, 3]);
  expect(page).not.toMatch(/NaN|undefined|\[object/);
  expect(await w.afk("report", "--html", "no/such/page.html")).toMatchObject({ code: 1, stdout: "" });
});

test("history is read from its end, whatever the lines' lengths, and no further than the last batch", async () => {
  await using w = await world();
  const past = history(w);
  const lengths = [0, 600_000, 10, 262_144, 90_000, 131_000, 0, 300_000];
  const ids = lengths.map((length, at) => past.run(at + 1, at, at, { title: "é".repeat(length >> 1) }).id);
  expect([...runsNewestFirst(w.home)].map(({ id }) => id)).toEqual(ids.toReversed());

  // A reader that went on past the batch's start would take this row for the newest.
  appendFileSync(w.home.runsLog, `${JSON.stringify({ ...w.finals()[0], id: "beyond", seq: 1e6 })}\n`);
  past.run(20, 20, 21);
  past.event("batch_end", 22);
  const { id } = past.run(21, 23, 24);
  appendFileSync(w.home.runsLog, '{"v":1,"torn');
  expect(lastBatch(w.home).rows).toMatchObject([{ id }]);
});

const RED = { outcome: "failed", phase: "gate", attempts: 2, reason: "the gate was red (exit 1) after 2 attempts" };

test.each([
  ["base", { outcome: "deferred", phase: "base", held_by: "base" }, "1 fail"],
  ["base", { outcome: "needs_input", phase: "base" }, "1 fail"],
  ["environment", { phase: "setup", attempts: 0, reason: "the setup was red (exit 1)" }, ""],
  ["environment", {}, "Error: connect ECONNREFUSED 127.0.0.1:5432"],
  ["environment", { outcome: "death" }, ""],
  ["environment", { outcome: "push_refused" }, ""],
  ["environment", { outcome: "deferred", phase: "agent", held_by: "usage" }, ""],
  ["gate", { reason: "the gate was red (exit 127) after 2 attempts" }, "bash: pnmp: command not found"],
  ["gate", { reason: "the gate was red (still running after 30m) after 2 attempts" }, ""],
  ["gate", {}, 'npm error Missing script: "test"'],
  ["too big", { outcome: "timeout", phase: "agent" }, ""],
  ["too big", { phase: "agent", reason: "the agent committed nothing: it was still working after 45m" }, ""],
  ["too big", { peak_context: 190_000 }, "1 fail"],
  ["real failure", { peak_context: 60_000 }, "Expected: 1"],
  ["needs you", { outcome: "needs_input", phase: "agent", reason: "connection refused: which port?" }, ""],
])("the likely cause is %s for %j", (cause, row, log) => {
  expect(diagnose({ ...RED, ...row }, log)).toEqual({ cause, excerpt: log ? [log] : [] });
});
