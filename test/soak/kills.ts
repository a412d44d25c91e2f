/**
 * Kills every process at every effect. In a scenario, a process dies at the first point at which none has died yet, so
 * the ticks that recover are killed too. The scenario is repeated in fresh worlds until it runs through with no kill.
 */
import { scratch } from "../rig/scratch.ts";
import { trial } from "./trial.ts";

/** Several times the points of a session. An effect with a random name would be a new point every time. */
const MOST_TRIES = 500;

/** Repeats what a person would do until it has worked. Only a kill excuses a try that did not. */
async function insist(t, act, isDone) {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const kills = t.kills().length;
    if (t.w.state().repos.web?.paused) await t.w.afk("reset", "web");
    await act();
    await t.settle();
    if (await isDone()) return;
    if (t.kills().length === kills) throw new Error(`with no kill, it did not come to ${isDone}`);
  }
  throw new Error("the points never run out. Next: see to `general` in test/soak/inject.cjs");
}

/** Files issues until one ends so. Closing those whose session was killed has their work saved. */
async function reach(t, title, outcome, body) {
  let number;
  const file = async () => {
    if (number) await t.desk.close(number);
    number = await t.add(title, body);
  };
  await insist(t, file, () => t.last(number)?.outcome === outcome);
  return number;
}

async function merge(t, number) {
  await t.desk.merge(t.last(number).pr);
  await t.settle();
}

async function requeue(t, number) {
  const { id } = t.last(number);
  await insist(
    t,
    () => t.requeue(number),
    () => t.last(number).id !== id,
  );
}

async function publishAndMerge(t, arm) {
  arm();
  await merge(t, await reach(t, "loose chatty", "success"));
}

/** `arm` starts the killing, so that a scenario need not be killed on the way to its subject. */
export const SCENARIOS = {
  publish: { play: publishAndMerge },

  failure: {
    async play(t, arm) {
      arm();
      await requeue(t, await reach(t, "red loose", "failed"));
    },
  },

  restack: {
    async play(t, arm) {
      const parent = await reach(t, "green", "success");
      const child = await reach(t, "green", "success", `Blocked by #${parent}`);
      const ask = () => t.desk.comment(t.last(child).pr, "/afk once more");
      const isFixed = () => t.last(child, "fix")?.outcome === "success";
      arm();
      await merge(t, parent);
      if (!isFixed()) await insist(t, ask, isFixed);
      await insist(t, ask, isFixed);
      await merge(t, child);
    },
  },

  stop: {
    async play(t, arm) {
      const number = await t.add("loose slow");
      await t.w.tick("launch");
      await t.working(number);
      arm();
      while (t.last(number).outcome === "active") await t.w.afk("stop", "web", number);
      // The drain must end the session if the command did not live to.
      await t.w.tick("reap");
      while (t.sessions().length > 0) await t.w.tick("reap");
      await t.settle();
    },
  },

  "built-in": { tracker: "builtin", play: publishAndMerge },
};

/** Plays a scenario once, and gives its kills and issues. `only` limits the killing to points that match. */
export async function play(stage, marks = scratch(), only = "") {
  const { tracker, play: steps } = SCENARIOS[stage];
  await using t = await trial({ tracker });
  try {
    await steps(t, () => t.inject({ kill: { stage, marks, only } }));
    await t.closeAll();
  } catch (error) {
    throw new Error(`scenario ${stage}: ${error.message}\n${t.story()}`, { cause: error });
  }
  return { kills: t.kills(), issues: t.issues.size };
}
