import { expect, test } from "bun:test";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptArgv } from "../scripts/lib/host/home.ts";
import { followLogs } from "../scripts/lib/report/logs.ts";
import { history } from "./rig/history.ts";
import { writeFiles } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

const STREAM = readFileSync(join(import.meta.dir, "fixtures/agent-output/claude-success.jsonl"), "utf8");

test.concurrent("-f follows a run from its setup through both attempts to its outcome", async () => {
  const settings = { sandbox: "none", setup_cmd: "echo installing", verify_cmd: "echo testing; test ! -e red" };
  await using w = await world({ tracker: "github", settings });
  const first = "echo thinking; await go; touch red";
  await w.addIssue({ agent: `if [ $AFK_ATTEMPT = 1 ]; then ${first}; else mv red a; printf mended; fi; commit` });
  await w.ok("start", "web");

  const child = Bun.spawn(scriptArgv("afk.ts", "logs", "-f", "web", "1"), { env: w.env });
  let shown = "";
  for await (const chunk of child.stdout) {
    shown += Buffer.from(chunk);
    if (shown.includes("thinking")) w.signal("go");
  }
  expect(await child.exited).toBe(0);
  const lines = shown.trimEnd().split("\n");
  expect(lines.slice(1, -1).join(" ")).toBe(
    "── setup.log installing ── base.log testing ── agent-1.jsonl thinking ── gate-1.log testing " +
      "── agent-2.jsonl mended ── gate-2.log testing",
  );
  expect(lines.at(-1)).toStartWith("web #1 success");
});

test.concurrent("an agent's stream is rendered, escapes are dropped, and every run can be reached", async () => {
  await using w = await world({ settings: { bugdet: "broken settings do not matter" } });
  const past = history(w);
  const [old, run] = [past.run(1, 0, 1, { outcome: "failed" }), past.run(1, 2, 3)];
  const [fix, integration] = [past.run(1, 4, 5, { kind: "fix" }), past.run(null, 6, 7, { kind: "integration" })];
  writeFiles(w.home.runs, {
    [`${run.id}/agent-2.jsonl`]: STREAM,
    [`${run.id}/gate-10.log`]: "\x1b]0;owned\x07\x1b[31mtenth\n",
    [`${fix.id}/gate-1.log`]: "fixed\n",
    [`${integration.id}/gate-1.log`]: "together\n".repeat(50_000),
  });

  const text = await w.ok("logs", "web", 1);
  expect(text).toMatch(/· \S+ started.*· finished.*\ntenth\n.*web #1 fix.*fixed/s);
  expect(text).not.toMatch(/owned|"type"/);
  expect(await w.ok("logs", "web", old.id)).toContain("It has no logs");
  const lines = await w.json("logs", "web", "integration");
  expect([lines.length, lines[0]]).toEqual([50_000, { run: integration.id, log: "gate-1.log", text: "together" }]);
  const head = Bun.spawnSync(["sh", "-c", '"$@" | head -1', "sh", ...scriptArgv("afk.ts", "logs", "web")], {
    env: w.env,
  });
  expect([`${head.stdout}`, `${head.stderr}`]).toEqual([expect.stringContaining(integration.id), ""]);
  expect(await w.afk("logs", "web", 7)).toMatchObject({ code: 1, stderr: expect.stringContaining("no run for 7") });
});

test.each([
  ["is shorter than what was read", "start\nend\n"],
  ["has grown past it again", `start\n${"later\n".repeat(5000)}end\n`],
])("a log that was cut down in place is followed on when it %s", async (_, cut) => {
  await using w = await world();
  const next = followLogs(w.home, "run");
  const read = (isLast) => [...next(isLast)].map(({ text }) => text);
  writeFiles(w.home.runs, { "run/gate-1.log": `start\n${"early\n".repeat(99)}half` });
  expect(read(false)).toHaveLength(100);
  writeFiles(w.home.runs, { "run/gate-1.log": cut });
  const after = read(false);
  expect([after[0], after.at(-1)]).toEqual([expect.stringContaining("cut down"), "end"]);
  appendFileSync(join(w.home.runs, "run/gate-1.log"), "more\nlast");
  expect(read(true)).toEqual(["more", "last"]);
});
