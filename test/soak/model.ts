/** A seeded mix of all that people, the host and the tracker do. The seed fixes the steps; the processes still race. */
import { HOUR, MINUTE } from "../../scripts/lib/rules/time.ts";
import { seeded } from "../rig/random.ts";
import { scratch } from "../rig/scratch.ts";
import { until } from "../rig/world.ts";
import { trial } from "./trial.ts";

const AGENTS = [
  "green",
  "green",
  "loose chatty",
  "second",
  "red loose",
  "red chatty",
  "loose slow",
  "loose slow red",
  "blocked",
];
const FAULTS = ["write then 502", "cut body", "hang", "rate limit", "secondary limit", "down"];
const TARGETS = [
  "",
  "POST .*/pulls",
  "GET .*/pulls",
  "/comments|addComment",
  "mutation|labels",
  "graphql",
  "receive-pack",
];
const POINTS = ["append", "spawn git", "spawn \\w+\\.ts", "POST", "locks/", "rename"];

const ticksAre = (t) => t.w.processes().filter(({ argv }) => /tick-\w+\.ts/.test(argv));
const isSlow = (t, id) => t.w.rows().some((row) => row.id === id && row.kind === "issue" && /slow/.test(row.title));

/** Waits for all but slow agents. A parent with no session is about to start one, or to run ticks. */
function lull(t) {
  return until(() => {
    const sessions = t.sessions();
    const parents = t.w.processes().filter(({ argv }) => argv.includes("parent.ts"));
    const waits = ({ id }) => isSlow(t, id) && t.record("work").includes(`loose-${id}-1`);
    return parents.length <= sessions.length && ticksAre(t).length === 0 && sessions.every(waits);
  }, "a lull");
}

const cron = (t) => Promise.all(["launch", "reap", "janitor"].map((name) => t.w.tick(name)));
const active = (t) => [...new Map(t.w.rows().map((row) => [row.id, row])).values()].filter((row) => !row.ended_at);
const openPulls = (t) => t.w.repo.pulls.filter(({ state }) => state === "open");
const parked = (t) =>
  [...t.issues.keys()].filter(
    (number) =>
      t.w.repo.get(number).state === "open" && /failed$|death|timeout|stopped|needs/.test(t.last(number)?.outcome),
  );

/** Ends every fault, and lets the slow agents go on. */
async function recover(t) {
  for (const end of t.faults.splice(0)) end();
  t.inject({ disk: undefined, impatient: false, kill: undefined });
  for (const number of t.issues.keys()) t.w.signal(`go-${number}`);
  await t.w.quiet();
  await t.settle();
}

/** `[weight, action]`. Each action draws all that it needs before it looks at the world, and says what it did. */
const ACTIONS = {
  file: [
    9,
    async (t, { pick }) => {
      const [title, blocker] = [pick(AGENTS), pick([...t.issues.keys()])];
      const body = pick([true, false, false]) && blocker ? `Blocked by #${blocker}` : "";
      const number = await t.add(title, body);
      await t.w.tick("launch");
      return `#${number} ${title} ${body}`;
    },
  ],
  cron: [5, (t) => cron(t).then(() => "")],
  tick: [
    3,
    async (t, { pick }) => {
      const name = pick(["launch", "reap", "janitor"]);
      await t.w.tick(name, { now: pick([true, false]) });
      return name;
    },
  ],
  wait: [4, (t) => lull(t).then(() => "")],
  "let go": [
    2,
    (t, { pick }) => {
      const issue = pick(active(t))?.issue;
      t.w.signal(`go-${issue}`);
      return issue;
    },
  ],
  stop: [
    2,
    async (t, { pick }) => {
      const issue = pick(active(t))?.issue;
      if (issue) await Promise.all([t.w.afk("stop", "web", issue), t.w.afk("stop", "web", issue), t.w.tick("reap")]);
      return issue;
    },
  ],
  shoot: [
    1,
    async (t, { pick }) => {
      const session = pick(t.sessions());
      if (session) await t.shoot(session);
      return session?.id;
    },
  ],
  requeue: [
    3,
    async (t, { pick }) => {
      const [number, byLabel] = [pick(parked(t)), pick([true, false])];
      if (!number) return;
      t.ask(number);
      if (!byLabel) return `${number} exit ${(await t.requeue(number)).code}`;
      t.w.repo.unlabel(number, "ready-for-agent");
      t.w.repo.label(number, "ready-for-agent");
      return `${number} by label`;
    },
  ],
  reset: [2, async (t) => (await t.w.afk("reset", "web")).code],
  merge: [
    3,
    (t, { pick }) => {
      const [pull, method] = [
        pick(openPulls(t).filter(({ base }) => base === "main")),
        pick(["merge", "squash", "rebase"]),
      ];
      if (pull && t.w.repo.mergedTree(pull)) t.desk.merge(pull, method);
      return pull && `${pull.number} ${method}`;
    },
  ],
  "ask for a fix": [
    1,
    (t, { pick }) => {
      const pull = pick(openPulls(t));
      if (pull) t.desk.comment(pull, "/afk once more");
      return pull?.number;
    },
  ],
  close: [
    1,
    (t, { pick }) => {
      const number = pick(parked(t));
      if (number) t.desk.close(number);
      return number;
    },
  ],
  "edit settings": [
    2,
    async (t, { pick }) => {
      const [jobs, max_runs, bugdet] = [pick([1, 2, 3]), pick([1, 2, 4]), pick([undefined, undefined, "1h"])];
      t.caps.push({ from: t.w.rows().length, jobs: Math.max(t.caps.at(-1).jobs, Math.min(jobs, max_runs)) });
      t.w.configure({ host: { max_runs }, settings: { jobs, bugdet } });
      // A tick that has read the old cap may still act on it.
      await until(() => ticksAre(t).length === 0);
      t.noteCap();
      if (bugdet) await cron(t);
      t.w.configure({ settings: { bugdet: undefined } });
      return JSON.stringify({ jobs, max_runs, bugdet });
    },
  ],
  "jump the clock": [
    2,
    (t, { pick }) => {
      const ms = pick([-HOUR, 2 * MINUTE, 20 * MINUTE, 4 * HOUR, 25 * HOUR]);
      t.jump(ms);
      return `${ms / MINUTE}m`;
    },
  ],
  reboot: [1, (t) => t.reboot()],
  "fill the disk": [
    2,
    async (t, { pick }) => {
      const disk = pick(["low", "full", "full"]);
      t.inject({ disk });
      await cron(t);
      await lull(t);
      t.inject({ disk: undefined });
      return disk;
    },
  ],
  "delete the cache": [2, (t) => void Bun.spawnSync(["rm", "-rf", t.w.home.cache()])],
  "tracker fault": [
    5,
    (t, { pick }) => {
      const [kind, target, times] = [pick(FAULTS), pick(TARGETS), pick([1, 2, 5])];
      // Git has a time limit of minutes, and would only pass on the other faults as a broken connection.
      const on = kind === "hang" && target === "receive-pack" ? "" : target;
      if (kind === "hang") t.inject({ impatient: true });
      t.faults.push(t.w.github.fault(kind, { on, times, seconds: 600 }));
      return `${kind} on /${on}/ ${times} times`;
    },
  ],
  "kill ticks": [
    2,
    async (t, { pick }) => {
      const only = `^(tick|parent)\\S* ${pick(["before", "during", "after"])} .*(${pick(POINTS)})`;
      t.inject({ kill: { stage: "model", marks: scratch(), only } });
      await cron(t);
      t.inject({ kill: undefined });
      return only;
    },
  ],
  recover: [1, recover],
};

const WEIGHTED = Object.entries(ACTIONS).flatMap(([name, [weight]]) => Array(weight).fill(name));

export async function runModel(seed, length) {
  const host = { max_usd_per_day: 5 };
  await using t = await trial({ host, settings: { jobs: 2, max_usd_per_run: 1 } });
  t.faults = [];
  const steps = [];
  try {
    for (let step = 0; step < length; step++) {
      const random = seeded(`${seed} ${step}`);
      const name = step < 2 ? "file" : random.pick(WEIGHTED);
      steps.push(name);
      steps[step] += ` ${(await ACTIONS[name][1](t, random)) ?? ""}`;
    }
    await recover(t);
    await drain(t);
    await t.closeAll();
  } catch (error) {
    const replay = `bun run soak model --seed ${seed} --steps ${length}`;
    throw new Error(`seed ${seed} (${replay}): ${error.message}\nsteps:\n${steps.join("\n")}\n${t.story()}`, {
      cause: error,
    });
  }
  return { kills: t.kills().length, issues: t.issues.size, finals: t.w.finals() };
}

/** With the pauses lifted, every issue that has no blocker must have had its run. */
async function drain(t) {
  while (t.w.state().repos.web?.paused) {
    await t.w.ok("reset", "web");
    await t.settle();
  }
  const isOver = (number) => /^(?!deferred|launch_failed)./.test(t.last(number)?.outcome ?? "");
  const isFree = ({ state, body }) => state === "open" && !body;
  const stuck = [...t.issues.keys()].filter((number) => isFree(t.w.repo.get(number)) && !isOver(number));
  if (stuck.length > 0) throw new Error(`#${stuck.join(", #")} never ran: ${await t.w.ok("plan", "web")}`);
}
