/** Where the time goes: every process, child and request of a world, on one clock. */
import { copyFileSync } from "node:fs";
import { basename, join } from "node:path";
import { readText } from "../../scripts/lib/host/files.ts";
import { gapProject, gapsIn } from "./flow.ts";

/** Returns a function that gives the spans that have ended so far, as `{script, kind, what, from, to}`. */
export function recordTimeline(w) {
  const preload = join(w.shared, "timeline-preload.js");
  copyFileSync(join(import.meta.dir, basename(preload)), preload);
  w.env.BUN_OPTIONS = `--preload=${preload}`;
  const lines = () => (readText(join(w.shared, "timeline.jsonl")) ?? "").split("\n").slice(0, -1);
  return () => lines().map((line) => JSON.parse(line));
}

/** Drops the sandbox's arguments, git's settings and the folders of paths. */
function brief(argv) {
  const box = argv.findIndex((word) => word.endsWith("bwrap"));
  const command = argv.slice(box < 0 ? 0 : argv.indexOf("--", box) + 1).join(" ");
  const short = command.replace(/ -c [\w.]+=\S*| --no-env-file \S+|(?<=^|[ =])\/(?!repos)\S+\//g, "");
  return `${box < 0 ? "" : "[sandbox] "}${short.replace(/\s+/g, " ").slice(0, 90)}`;
}

export async function printGap() {
  await using w = await gapProject();
  const spans = recordTimeline(w);
  const gaps = await gapsIn(w);
  const gap = gaps[gaps.length >> 1];
  const column = (ms) => ms.toFixed(1).padStart(8);
  console.log(`The median gap: ${(gap.to - gap.from).toFixed(0)} ms. 0 is the agent's exit.\n\n      at    took`);
  const during = spans().filter(({ from, to }) => to > gap.from && from < gap.to);
  for (const { script, kind, what, from, to } of during.sort((a, b) => a.from - b.from || b.to - a.to)) {
    console.log(`${column(from - gap.from)}${column(to - from)}  ${script.padEnd(13)}${kind.padEnd(8)}${brief(what)}`);
  }
}
