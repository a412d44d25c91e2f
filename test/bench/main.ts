// bun run bench [name…] [--quick] [--latency MS]. docs/figures.md says what each measure includes.
import { cpus, loadavg, release, totalmem, type } from "node:os";
import { git, removeScratch } from "../rig/scratch.ts";
import { commands, plan } from "./commands.ts";
import { gap, night, requests } from "./flow.ts";
import { history } from "./history.ts";
import { idle, repos } from "./idle.ts";
import { names, options } from "./measure.ts";
import { bigRepo, orchestration } from "./orchestration.ts";
import { removeSandcastle } from "./sandcastle.ts";
import { HEADER, tableRow } from "./table.ts";
import { printGap } from "./timeline.ts";

const MEASURES = { idle, repos, gap, night, requests, orchestration, plan, commands, history, "big-repo": bigRepo };

function machine() {
  const hardware = `${cpus().length} cores of ${cpus()[0].model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  const software = `${type()} ${release()}, Bun ${Bun.version}, ${git("/", "--version")}`;
  const run = `load ${loadavg()[0].toFixed(1)} at the start, ${options.latency} ms added to each request`;
  return `${hardware}; ${software}; ${run}.${options.quick ? " A quick run: its figures mean nothing." : ""}`;
}

/** A missed target is a result. A run that did not do its work is not, and fails the benchmark. */
async function printMeasure(name) {
  const started = performance.now();
  try {
    for await (const line of MEASURES[name]()) console.log(tableRow(name, line));
  } catch (error) {
    console.log(`| \`${name}\` | **FAILED** | | | | | |`);
    console.error(error);
    process.exitCode = 1;
  }
  removeScratch();
  return `${name} ${Math.round((performance.now() - started) / 1000)} s`;
}

const unknown = names.find((name) => !Object.hasOwn(MEASURES, name));
try {
  if (names.join() === "timeline") await printGap();
  else if (unknown) {
    console.error(`There is no measure ${unknown}. Name any of ${Object.keys(MEASURES).join(", ")}, or timeline alone`);
    process.exitCode = 2;
  } else {
    console.log(`${machine()}\n\n${HEADER}`);
    const took = [];
    for (const name of names.length > 0 ? names : Object.keys(MEASURES)) took.push(await printMeasure(name));
    console.error(`\nTook: ${took.join(", ")}`);
  }
} finally {
  removeScratch();
  removeSandcastle();
}
