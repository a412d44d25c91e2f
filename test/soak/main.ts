// bun run soak [kills] [model] [memory] [--scenario NAME] [--seed N] [--steps N], or bun run soak --mutants
import { parseArgs } from "node:util";
import { formatDuration } from "../../scripts/lib/rules/time.ts";
import { removeScratch, scratch } from "../rig/scratch.ts";
import { play, SCENARIOS } from "./kills.ts";
import { runModel } from "./model.ts";

const LEAST = { kills: 1000, issues: 200 };
const SEEDS = 12;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    mutants: { type: "boolean" },
    scenario: { type: "string", multiple: true, default: Object.keys(SCENARIOS) },
    seed: { type: "string", multiple: true, default: Array.from({ length: SEEDS }, (_, at) => `${at + 1}`) },
    steps: { type: "string", default: "60" },
  },
});

const total = { kills: 0, issues: 0, failures: 0 };

function tally(names) {
  return Object.entries(Object.groupBy(names, String))
    .map(([name, list]) => `${list.length} ${name}`)
    .join(", ");
}

/** One failure does not hide the others. */
async function report(name, work) {
  const started = performance.now();
  try {
    console.log(`${name}: ${await work()} (${formatDuration(performance.now() - started)})`);
  } catch (error) {
    total.failures++;
    console.log(`${name} FAILED: ${error.message}`);
  }
}

async function sweep(stage, marks) {
  const [scripts, before] = [[], total.issues];
  for (let worlds = 1; ; worlds++) {
    const { kills, issues } = await play(stage, marks);
    scripts.push(...kills.map(({ script }) => script));
    total.kills += kills.length;
    total.issues += issues;
    if (kills.length === 0)
      return `${scripts.length} kills (${tally(scripts)}), ${total.issues - before} issues, ${worlds} worlds`;
  }
}

const PARTS = {
  async kills() {
    const marks = scratch();
    for (const stage of values.scenario) await report(`scenario ${stage}`, () => sweep(stage, marks));
  },

  async model() {
    for (const seed of values.seed) {
      await report(`seed ${seed}`, async () => {
        const { kills, issues, finals } = await runModel(seed, Number(values.steps));
        total.kills += kills;
        total.issues += issues;
        return `${issues} issues, ${kills} kills, ${finals.length} runs (${tally(finals.map(({ outcome }) => outcome))})`;
      });
    }
  },

  async memory() {
    const { FLOODS, flood } = await import("./memory.ts");
    for (const name in FLOODS)
      await report(`1 GB of ${name}`, async () => `the session peaked at ${await flood(name)} MB`);
  },

  async mutants() {
    const { MUTANTS, catches } = await import("./mutants.ts");
    for (const name in MUTANTS) await report(`without ${name}`, async () => `caught by "${await catches(name)}"`);
  },
};

const parts = values.mutants ? ["mutants"] : positionals.length > 0 ? positionals : ["kills", "model", "memory"];
const [unknown] = [...parts.filter((part) => !PARTS[part]), ...values.scenario.filter((name) => !SCENARIOS[name])];
if (unknown) {
  console.error(`${unknown} is no part or scenario of the soak. Next: see docs/testing.md`);
  process.exit(2);
}
for (const part of parts) await PARTS[part]();
removeScratch();

console.log(`${total.kills} kills, ${total.issues} issues, ${total.failures} failures`);
const isShort = Bun.argv.length === 2 && (total.kills < LEAST.kills || total.issues < LEAST.issues);
if (isShort) console.log(`A whole soak needs ${LEAST.kills} kills and ${LEAST.issues} issues.`);
process.exit(total.failures > 0 || isShort ? 1 : 0);
