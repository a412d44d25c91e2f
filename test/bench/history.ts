/** Ticks and `afk status` after years of use, beside the same on the first day. */
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { TICKS } from "../../scripts/lib/engine/tick.ts";
import { DAY } from "../../scripts/lib/rules/time.ts";
import { afkJob, compare, peak, sized, tickJob, time } from "./measure.ts";
import { copyNights, mergeAndClose, RUNS_A_NIGHT, realNight } from "./past.ts";
import { project } from "./project.ts";
import { ran, thousands } from "./table.ts";

const RUNS_A_DAY = 100;

export async function* history() {
  const runs = sized(100_000, 500);
  await using fresh = await project();
  await using old = await realNight();
  await mergeAndClose(old);
  copyNights(old, runs, (DAY * RUNS_A_NIGHT) / RUNS_A_DAY);
  const [size, folders] = [Bun.file(old.home.runsLog).size, readdirSync(old.home.runs).length];
  const past = `${thousands(runs)} runs (${Math.round(size / 2 ** 20)} MB of rows, ${thousands(folders)} run folders)`;

  const reap = tickJob(old, "reap");
  const cold = { ...reap, before: () => [rmSync(old.home.cache(), { recursive: true, force: true }), reap.before()] };
  yield { what: `The first tick with the cache deleted, ${past}`, value: (await compare(3, time, { cold })).cold };
  yield { what: "… its peak memory", value: await peak(cold), unit: "MB" };

  const command = (name) => (w) => afkJob(w, [name], (stdout) => assert.notEqual(stdout, ""));
  const cases = [
    ...TICKS.map((name) => [`Idle ${name} tick`, (w) => tickJob(w, name), 1.2]),
    ["`afk status`", command("status"), 1.2],
    ["The janitor's hourly sweep of run folders", (w) => tickJob(w, "janitor", "--now")],
    ["`afk report`", command("report")],
  ];
  for (const [what, jobOf, maxRatio] of cases) {
    const ms = await compare(maxRatio ? 21 : 3, time, { old: jobOf(old), fresh: jobOf(fresh) });
    yield { what: `${what}, ${thousands(runs)} runs`, value: ms.old, against: ran("with none", ms.fresh), maxRatio };
  }
  assert.deepEqual([Bun.file(old.home.runsLog).size, readdirSync(old.home.runs).length], [size, folders]);
}
