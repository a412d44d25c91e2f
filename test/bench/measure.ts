/** How every figure is taken. A job is `{argv, env, cwd}`, with a `before()` that is not timed and a `check(stdout)`. */
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { scriptArgv } from "../../scripts/lib/host/home.ts";

export const { values: options, positionals: names } = parseArgs({
  options: { quick: { type: "boolean" }, latency: { type: "string", default: "0" } },
  allowPositionals: true,
});
assert.match(options.latency, /^\d+$/, "--latency takes a number of milliseconds");

/** `--quick` only shows that a measure works. */
export function sized(full, quick) {
  return options.quick ? quick : full;
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Each side's median. The sides take turns, and the order flips each round, so that drift in the machine hits them
 * alike. A first round warms the caches and is dropped.
 */
export async function interleave(rounds, sides) {
  const order = Object.keys(sides);
  const samples = Object.fromEntries(order.map((name) => [name, []]));
  for (let round = 0; round <= sized(rounds, 1); round++, order.reverse()) {
    for (const name of order) samples[name].push(await sides[name]());
  }
  return mapValues(samples, (values) => median(values.slice(1)));
}

export function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

async function run({ argv, env, cwd, before, check }, wrapper = []) {
  await before?.();
  const started = performance.now();
  const child = Bun.spawn([...wrapper, ...argv], { env, cwd, stderr: "pipe" });
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  const ms = performance.now() - started;
  assert.equal(code, 0, `${argv.join(" ")} exited ${code}: ${stderr}`);
  await check?.(stdout);
  return { ms, stderr };
}

/** Milliseconds from the spawn to the exit. */
export async function time(job) {
  const { ms, stderr } = await run(job);
  assert.equal(stderr, "", `${job.argv.join(" ")} complained: ${stderr}`);
  return ms;
}

/** Peak resident MB, from GNU time. Bun's own figure for a child starts at the size of the process that spawned it. */
export async function peak(job) {
  return Number((await run(job, ["/usr/bin/time", "--format=%M"])).stderr) / 1024;
}

/** The median of `time` or `peak` for each job. */
export function compare(rounds, take, jobs) {
  return interleave(
    rounds,
    mapValues(jobs, (job) => () => take(job)),
  );
}

export function afkJob(w, args, check) {
  return { argv: scriptArgv("afk.ts", ...args), env: w.env, cwd: w.root, check };
}

/** A tick as cron starts it. With no record of the last one, every repo is due. */
export function tickJob(w, name, ...flags) {
  const record = join(w.home.state, "ticks", `${name}.json`);
  return {
    argv: scriptArgv(`tick-${name}.ts`, ...flags),
    env: w.env,
    cwd: w.root,
    before: () => rmSync(record, { force: true }),
    async check() {
      const { passes } = await Bun.file(record).json();
      assert.ok(flags.length > 0 || passes.web > 0, `the ${name} tick skipped the repo`);
    },
  };
}
