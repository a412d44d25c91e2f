import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { KINDS, OUTCOMES } from "../scripts/lib/rules/run.ts";
import { history } from "./rig/history.ts";
import { world } from "./rig/world.ts";

const PAGE = readFileSync(join(import.meta.dir, "../docs/state.md"), "utf8");

test("every recipe in the manual gives its answer, and all that a night writes is described", async () => {
  await using w = await world({ tracker: "github", settings: { sandbox: "none" } });
  await w.addIssue({ agent: "echo cost=0.5 > $AFK_STATUS_FILE; touch a; commit" });
  await w.addIssue({ agent: "echo cost=1 > $AFK_STATUS_FILE; date +%N > red; commit" });
  await w.night();
  const past = history(w);
  past.seen(past.run(8, 0, 1, { kind: "fix", peak_context: 9000 }), 2, { failing: ["lint"] });
  past.run(9, 0, 1, { kind: "fix", peak_context: 70_000 });
  past.event("hold", 1, { repo: null, cause: "usage", reason: "used up", until: past.at(2) });
  const slow = await w.addIssue({ title: "Slow", agent: "await never" });
  await w.tick("launch");

  const answers = [...PAGE.matchAll(/```sh\n(.*?)```/gs)].map(([, recipe]) => {
    const { stdout, stderr } = Bun.spawnSync(["sh", "-c", recipe], { cwd: w.home.state });
    return `${stdout}${stderr}`.trimEnd();
  });
  expect(answers).toEqual([
    "web\t1\tissue\tsuccess\nweb\t2\tissue\tfailed\nweb\t8\tfix\tsuccess\nweb\t9\tfix\tsuccess",
    `web #${slow} Slow`,
    '{"web":2.5}',
    '{"runs":2,"first_attempt":1}',
    "#9 70000\n#8 9000",
    `#2 gate: ${w.finals()[1].reason}`,
    '{"usage":1}',
    "lint",
  ]);
  const written = [...w.rows(), KINDS, OUTCOMES].flatMap(Object.keys).concat(w.events().map(({ type }) => type));
  expect(written.filter((name) => !PAGE.includes(`\`${name}\``))).toEqual([]);
});
