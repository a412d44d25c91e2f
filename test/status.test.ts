import { expect, test } from "bun:test";
import { appendFileSync } from "node:fs";
import { scriptArgv } from "../scripts/lib/host/home.ts";
import { self } from "../scripts/lib/host/identity.ts";
import { section } from "../scripts/lib/report/terminal.ts";
import { history } from "./rig/history.ts";
import { writeFiles } from "./rig/scratch.ts";
import { until, world } from "./rig/world.ts";

const MINUTE = 60_000;
const kinds = ({ alerts }) => alerts.map(({ kind }) => kind);

/** On a busy machine the queue can miss the time that status gives it. */
function withQueue(w) {
  return until(async () => {
    const status = await w.json("status");
    return status.unread.length === 0 && status;
  });
}

async function onTerminal(w, cols, env) {
  let shown = "";
  const terminal = { cols, rows: 50, data: (_, bytes) => (shown += Buffer.from(bytes)) };
  const child = Bun.spawn(scriptArgv("afk.ts", "status"), { env: { ...w.env, TERM: "xterm", ...env }, terminal });
  await child.exited;
  await until(() => shown.includes("requeue"));
  child.terminal.close();
  return shown;
}

test.concurrent("a night is idle only while cron fires, and dead when it never has or has stopped", async () => {
  await using w = await world();
  await w.tick("launch");
  const never = await w.ok("status");
  expect(never).toContain("! cron has never run a tick");
  expect(never).not.toContain("Idle");

  for (const name of ["launch", "reap", "janitor"]) await w.tick(name, { now: false });
  await until(async () => (await w.ok("status")).includes("Idle: no issue is ready."));

  w.advance(20 * MINUTE);
  await w.tick("reap", { now: false });
  const dead = await w.ok("status");
  expect(dead).toMatch(/! cron is not running these ticks: launch \(last 20m.*\), janitor \(last 20m/);
  expect(dead).not.toContain("Idle");
});

test.concurrent("broken settings, a spoilt log, a pause and a hold are all shown, before anything else", async () => {
  await using w = await world({ host: { max_usd_per_day: 20 }, settings: { bugdet: "1h" } });
  const past = history(w);
  past.run(1, 0, 5, { outcome: "failed", reason: "the gate was red", cost_usd: 2.5 });
  past.event("pause", 6, { repo: "web" });
  past.event("hold", 6, { repo: null, cause: "usage", reason: "the usage limit is reached", until: past.at(700) });
  appendFileSync(w.home.runsLog, "not a row\n");

  expect(kinds(await w.json("status"))).toEqual(["cron", "settings", "ledger", "paused", "held"]);
  expect(await w.ok("status")).toMatch(
    /Did you mean budget.*runs.jsonl:3.*afk reset web.*usage limit.*\$2.50 of \$20.00.*Parked.*afk requeue web 1/s,
  );
});

test.concurrent("it shows what runs, what waits and why, what is open and what is parked, in that order", async () => {
  await using w = await world({ tracker: "github" });
  await w.addIssue({ title: "Opened" });
  await w.addIssue({ title: "Asks", agent: "labctl blocked 'which colour?'" });
  await w.addIssue({ title: "Slow", agent: "signal working; await never" });
  await w.addIssue({ title: "Later", body: "Blocked by #3" });
  await w.tick("launch");
  await w.reached("working");
  await until(() => Object.keys(w.state().owed).length === 0);

  expect(await withQueue(w)).toMatchObject({
    active: [{ issue: 3, phase: "agent", attempts: 1 }],
    waiting: [{ issue: 4, reason: "it waits for #3" }],
    pulls: [{ issue: 1, ci: "pending", url: w.finals()[0].pr_url }],
    parked: [{ issue: 2, reason: "which colour?", next: ["afk open web 2", "afk requeue web 2"] }],
  });
  expect(await w.ok("status")).toMatch(/Running.*Slow.*agent, \S+ of 3h.*Waiting.*Open pull.*CI pending.*Parked/s);
});

test.concurrent("with the tracker down, a green run that waits, an owed update and the tick's fault show", async () => {
  await using w = await world({ tracker: "github", settings: { jobs: 2 } });
  await w.addIssue({ agent: "signal one; await go; touch a; commit" });
  await w.addIssue({ agent: "signal two; await ask; labctl blocked why" });
  await w.tick("launch");
  await Promise.all([w.reached("one"), w.reached("two")]);
  w.github.fault("down");
  w.signal("go");
  w.signal("ask");
  await w.quiet();
  w.advance(MINUTE);

  const status = await w.json("status");
  expect(kinds(status)).toEqual(expect.arrayContaining(["tick", "unpublished", "owed"]));
  expect(status).toMatchObject({ active: [{ issue: 1, phase: "publishing" }], unread: [{ repo: "web" }] });
});

test.concurrent("with the tracker down, a slow reader still gets all of a long status", async () => {
  await using w = await world({ tracker: "github" });
  const past = history(w);
  for (let issue = 1; issue <= 300; issue++) past.run(issue, 0, 5, { outcome: "failed", title: "word ".repeat(40) });
  w.github.fault("down");

  const slowly = ["sh", "-c", '"$@" | { dd bs=1 count=1 2>/dev/null; sleep 0.5; cat; }', "sh"];
  const text = await Bun.spawn([...slowly, ...scriptArgv("afk.ts", "status", "--json")], { env: w.env }).stdout.text();
  expect(text.length).toBeGreaterThan(100_000);
  expect(JSON.parse(text).unread).toMatchObject([{ repo: "web" }]);
});

test.concurrent("a run whose session has died, with no tick to reap it, does not pass for working", async () => {
  await using w = await world();
  const row = { ...history(w).run(1, 0, 5), id: "web-2", issue: 2, outcome: "active", ended_at: null };
  appendFileSync(w.home.runsLog, `${JSON.stringify(row)}\n`);
  writeFiles(w.home.sessions, { "web-2": self().replace(/_\d+_/, "_0_") });
  expect(await w.json("status")).toMatchObject({
    alerts: [{ kind: "cron" }, { kind: "unreaped", message: expect.stringContaining("web #2 died 10h") }],
    active: [{ issue: 2, phase: "dead" }],
  });
});

test.concurrent("a narrow terminal is never overrun, a title drives nothing, and NO_COLOR is honoured", async () => {
  await using w = await world();
  const title = `\x1b[2J\x1b]0;owned\x07${"日本語 ".repeat(30)}`;
  history(w).run(1, 0, 5, { title, outcome: "failed", reason: `red\n\x1b[5m${"and more words ".repeat(9)}` });

  const [coloured, bare] = await Promise.all([onTerminal(w, 40), onTerminal(w, 40, { NO_COLOR: "1" })]);
  expect(coloured).toContain("\x1b[31m");
  expect(bare).not.toContain("\x1b");
  expect(bare).not.toContain("owned");
  expect(bare).toContain("日本語");
  expect(bare.split("\r\n").filter((line) => Bun.stringWidth(line) > 40)).toEqual([]);
});

test("a title is cut to every width, whatever its letters' widths", () => {
  for (let width = 20; width < 40; width++) {
    const lines = section({ width, colour: false }, "Parked", [{ name: "web #1", title: "a日👩‍💻本".repeat(20) }]);
    expect(Bun.stringWidth(lines.at(-1))).toBeWithin(width - 3, width + 1);
  }
});
