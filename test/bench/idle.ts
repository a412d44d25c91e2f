/** What cron costs when there is nothing to do. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { TICKS } from "../../scripts/lib/engine/tick.ts";
import { scriptArgv } from "../../scripts/lib/host/home.ts";
import { MINUTE } from "../../scripts/lib/rules/time.ts";
import { compare, interleave, peak, sized, tickJob, time } from "./measure.ts";
import { assertDelivered, project } from "./project.ts";
import { loadJob } from "./sandcastle.ts";
import { calculated, counted, ran } from "./table.ts";

const SHARE_OF_LOAD = { launch: 0.75, reap: 0.5, janitor: 0.5 };

/** Three open pull requests, and an issue that waits for one that is a person's. */
async function morningAfter() {
  const w = await project({ issues: 3 });
  await w.addIssue({ body: `Blocked by #${await w.addIssue({ labels: [] })}` });
  await w.ticks("launch", "janitor");
  assertDelivered(w, 3);
  return w;
}

/** The clock moves, so whatever expires within the hour is paid for. */
async function* anHourOf(w, state) {
  const requests = { launch: [], reap: [], janitor: [] };
  const minutes = sized(60, 3);
  for (let minute = 0; minute < minutes; minute++) {
    w.advance(MINUTE);
    for (const name of TICKS) {
      const before = w.github.requests.length;
      await time({ ...tickJob(w, name), before: undefined });
      requests[name].push(...w.github.requests.slice(before));
    }
  }
  assert.ok(requests.launch.length >= minutes, "the launch tick did not ask GitHub each minute");
  const count = (names, test) => names.flatMap((name) => requests[name]).filter(test).length;
  const [span, zero] = [`${minutes} minutes, ${state}`, { unit: "", limit: 0 }];
  const against = counted("polling daemons, at least", 120);
  yield { what: `Counted requests of launch in ${span}`, value: count(["launch"], (r) => r.counted), against, ...zero };
  yield { what: "… of reap and janitor", value: count(["reap", "janitor"], (r) => r.counted), unit: "" };
  yield { what: "… git requests of all three", value: count(TICKS, ({ path }) => path.includes(".git/")), ...zero };
}

export async function* idle() {
  await using empty = await project();
  await using morning = await morningAfter();
  const states = Object.entries({ "nothing open": empty, "3 PRs open and 1 issue waiting": morning });
  const rows = morning.rows().length;
  await Bun.write(join(empty.root, "empty.ts"), "");
  const bun = { argv: scriptArgv("").with(-1, join(empty.root, "empty.ts")), env: empty.env };
  const ticks = states.flatMap(([state, w]) => TICKS.map((name) => [`${name} tick, ${state}`, tickJob(w, name), name]));
  const jobs = { bun, sandcastle: await loadJob(), ...Object.fromEntries(ticks) };
  const [ms, mb] = [await compare(15, time, jobs), await compare(3, peak, jobs)];

  const loading = (figures) => ran("loading sandcastle", figures.sandcastle);
  yield { what: "An empty Bun process", value: ms.bun, against: loading(ms) };
  yield { what: "… its peak memory", value: mb.bun, unit: "MB", against: loading(mb) };
  for (const [what, , name] of ticks) {
    yield { what: `Idle ${what}`, value: ms[what], against: loading(ms), maxRatio: SHARE_OF_LOAD[name] };
    const limit = name === "launch" ? undefined : 45;
    yield { what: "… its peak memory", value: mb[what], unit: "MB", against: loading(mb), limit };
  }
  for (const [state, w] of states) yield* anHourOf(w, state);
  assert.deepEqual([empty.rows().length, morning.rows().length], [0, rows], "an idle tick started a run");
}

export async function* repos() {
  const [count, latency] = [sized(100, 5), 100];
  await using w = await project({ latency });
  const others = Array.from({ length: count - 1 }, (_, n) => {
    const { fullName } = w.github.addRepo(`acme/app${n}`);
    return [`app${n}`, { github: fullName, api_url: w.github.url, verify_cmd: "true", build_cmd: "true" }];
  });
  w.configure({ repos: Object.fromEntries(others) });
  async function pass() {
    w.github.requests = [];
    let ms = 0;
    for (const name of TICKS) ms += await time(tickJob(w, name));
    const asked = new Set(w.github.requests.flatMap(({ path }) => /^\/repos\/acme\/\w+/.exec(path) ?? []));
    assert.equal(asked.size, count, "a repo was not asked");
    return ms;
  }
  yield {
    what: `The three idle ticks in turn, ${count} repos at ${latency} ms a request`,
    value: (await interleave(5, { pass })).pass,
    against: calculated("one request each, one by one", count * latency),
    limit: 2000,
  };
}
