/** Floods a real session with output, and reads its peak memory from the kernel as it exits. */
import { join } from "node:path";
import { readText } from "../../scripts/lib/host/files.ts";
import { writeFiles } from "../rig/scratch.ts";
import { until, world } from "../rig/world.ts";

const BYTES = 2 ** 30;
const LIMIT_MB = 150;

const PEAK = `const fs = require("node:fs");
if (Bun.main.endsWith("/session.ts"))
  process.on("exit", () => fs.writeFileSync(__dirname + "/status", fs.readFileSync("/proc/self/status")));`;

const event = (fields) => `'${JSON.stringify(fields)}'`;
const reply = (characters) => ({
  type: "assistant",
  message: {
    model: "m",
    content: [{ type: "text", text: "word ".repeat(characters / 5) }],
    usage: { input_tokens: 1 },
  },
});
const repeated = (line) => `yes ${line} | head -c ${BYTES}; echo`;
const WORK = "touch work && git add work && git commit -qm Work";

/** What stands in for Claude Code, or the gate. */
export const FLOODS = {
  "agent events": { agent: repeated(event(reply(1000))) },
  "large agent events": { agent: repeated(event(reply(100_000))) },
  "agent output with no line end": { agent: `head -c ${BYTES} /dev/zero; echo` },
  "gate log": { gate: `test ! -e work || { ${repeated("'a line of a test log'")}; }` },
};

export async function flood(name) {
  const { agent = "", gate = "true" } = FLOODS[name];
  await using w = await world();
  const result = event({ type: "result", is_error: false, result: "Done.", total_cost_usd: 1 });
  writeFiles(w.shared, {
    "peak.cjs": PEAK,
    claude: `#!/bin/sh\necho ${event({ type: "system", subtype: "init" })}\n${agent}\n${WORK}\necho ${result}\n`,
  });
  const vars = { PATH: `${w.shared}:/usr/bin:/bin`, ANTHROPIC_API_KEY: "made-up-key" };
  w.configure({ settings: { build_cmd: undefined, verify_cmd: gate }, vars });
  w.env.BUN_OPTIONS = `--preload=${join(w.shared, "peak.cjs")}`;
  await w.addIssue();
  await w.tick("launch");
  await until(() => Bun.sleep(200).then(() => w.finals()[0]), "the run's end", 600_000);
  await w.quiet();

  const [row] = w.finals();
  if (row.outcome !== "success" || row.cost_usd !== 1) throw new Error(`${row.outcome}: ${row.reason}`);
  const passed = Number(/left out (\d+) bytes/.exec(w.runFile(row, agent ? "agent-1.jsonl" : "gate-1.log"))?.[1]);
  if (!(passed > BYTES * 0.95)) throw new Error(`only ${passed} bytes went through the session`);
  const peak = Math.round((Number(/VmHWM:\s*(\d+)/.exec(readText(join(w.shared, "status")))[1]) * 1024) / 1e6);
  if (peak > LIMIT_MB) throw new Error(`the session peaked at ${peak} MB, past ${LIMIT_MB}`);
  return peak;
}
