/** Issues from their labels to their pull requests, started by one launch tick. */
import assert from "node:assert/strict";
import { TICKS } from "../../scripts/lib/engine/tick.ts";
import { claimsOf } from "../../scripts/lib/rules/state.ts";
import { MINUTE } from "../../scripts/lib/rules/time.ts";
import { median, options, sized, tickJob, time } from "./measure.ts";
import {
  agentSpans,
  assertDelivered,
  COMMIT,
  clockedAgent,
  issueRuns,
  project,
  runsEnded,
  USUAL_FILES,
} from "./project.ts";
import { calculated, counted } from "./table.ts";

async function workThrough(w, issues) {
  await time(tickJob(w, "launch"));
  await runsEnded(w, issues);
  await w.quiet();
  assertDelivered(w, issues);
}

export function gapProject(latency) {
  return project({ files: USUAL_FILES, issues: sized(12, 3), latency, settings: { build_cmd: clockedAgent() } });
}

/** Each is `{from, to}`, shortest first. */
export async function gapsIn(w) {
  await workThrough(w, w.repo.issues.length);
  const agents = agentSpans(w);
  const gaps = agents.slice(1).map((next, n) => ({ from: agents[n].to, to: next.from }));
  return gaps.sort((a, b) => a.to - a.from - (b.to - b.from));
}

export async function* gap() {
  for (const latency of new Set([Number(options.latency), 100])) {
    await using w = await gapProject(latency);
    yield {
      what: `One agent's exit to the next one's start, ${latency} ms a request`,
      value: median((await gapsIn(w)).map(({ from, to }) => to - from)),
      against: counted("afk.sh's poll", 3000),
      limit: 750,
    };
  }
}

export async function* night() {
  const [issues, seconds, jobs] = [sized(20, 4), sized(10, 1), 2];
  const settings = { jobs, build_cmd: clockedAgent(`sleep ${seconds}`) };
  await using w = await project({ files: USUAL_FILES, issues, settings });
  const started = Date.now();
  await workThrough(w, issues);
  assert.ok(agentSpans(w).every(({ from, to }) => to - from >= seconds * 1000));
  yield {
    what: `${issues} issues, \`jobs: ${jobs}\`, ${seconds} s agents, to the last PR`,
    value: Math.max(...issueRuns(w).map(({ ended_at }) => Date.parse(ended_at))) - started,
    against: calculated("the agents alone", (issues * seconds * 1000) / jobs),
    maxRatio: 1.08,
  };
}

/** From an empty cache, until the janitor has seen every pull request's CI green. */
async function requestsFor(issues, build_cmd, drive) {
  await using w = await project({ issues, settings: { build_cmd } });
  await drive(w);
  await w.ticks("janitor");
  assertDelivered(w, issues);
  assert.deepEqual(
    claimsOf(w.state(), "web").map(({ pr }) => pr.ci),
    Array(issues).fill("green"),
  );
  return w.github.counted.length;
}

export async function* requests() {
  const issues = sized(10, 2);
  const target = { unit: "", against: counted("afk.sh's `gh` calls", 82), limit: 41 };
  yield {
    what: `Counted requests, ${issues} green issues from labels to PRs with CI read`,
    value: await requestsFor(issues, COMMIT, (w) => workThrough(w, issues)),
    ...target,
  };

  // A real agent outlasts the lists that afk keeps, and cron's ticks come while it works.
  const waiting = `touch "$SHARED/at-$AFK_TICKET"; until [ -e "$SHARED/go-$AFK_TICKET" ]; do sleep 0.02; done; ${COMMIT}`;
  async function withCron(w) {
    w.advance(0);
    await time(tickJob(w, "launch"));
    for (let n = 1; n <= issues; n++) {
      await w.reached(`at-${n}`);
      w.advance(2 * MINUTE);
      for (const name of TICKS) assert.equal((await w.tick(name, { now: false })).code, 0);
      w.signal(`go-${n}`);
    }
    await w.quiet();
  }
  const what = "… when each agent takes two minutes, and cron's ticks come meanwhile";
  yield { what, value: await requestsFor(issues, waiting, withCron), ...target };
}
