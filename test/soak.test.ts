/** A slice of `bun run soak`. */
import { expect, test } from "bun:test";
import { git } from "./rig/scratch.ts";
import { checkInvariants } from "./soak/invariants.ts";
import { play } from "./soak/kills.ts";
import { runModel } from "./soak/model.ts";
import { trial } from "./soak/trial.ts";

const pointsOf = ({ kills }) => kills.map(({ point }) => point).join("\n");

test("killed around the row, the push and each tracker write, ticks still publish once", async () => {
  const points = pointsOf(await play("publish", undefined, "^tick-reap .*(runs.jsonl|git push|POST /repos)"));
  for (const point of [
    "during append afk/state/runs.jsonl success",
    "after spawn git push",
    "after POST /repos/acme/web/pulls",
  ])
    expect(points).toContain(point);
});

test("a session killed just after its agent loses no file", async () => {
  const { kills, issues } = await play("failure", undefined, "^session after spawn (prlimit|bwrap) #2");
  expect([kills.length, issues]).toEqual([1, 2]);
});

test("a seeded mix of actions and faults keeps every invariant", async () => {
  const { finals } = await runModel("quick", 14);
  expect(finals.length).toBeGreaterThan(1);
});

test("each invariant notices what it is about", async () => {
  await using t = await trial({ host: { max_usd_per_day: 5 }, settings: { max_usd_per_run: 1 } });
  const { w } = t;
  const number = await t.add("loose chatty");
  await t.settle();

  const [started, row] = [w.rows()[0], t.last(number)];
  const twin = { id: "twin", worktree: "/twin", max_usd: 9 };
  const forged = [{ ...started, ...twin }, { ...row, ...twin, outcome: "death" }, row];
  await Bun.write(
    w.home.runsLog,
    [...w.rows(), ...forged].map((line) => `${JSON.stringify(line)}\n`),
  );
  w.repo.comment(number, w.repo.get(number).comments[0].body);
  w.repo.unlabel(number, "in-review");
  await Bun.write(`${w.shared}/passed`, "");
  await Bun.write(`${w.home.locks}/stale.lock/holder`, "");
  for (const store of [w.remote, w.mirror]) git(store, "update-ref", "-d", `refs/heads/${row.branch}`);

  const { message } = await checkInvariants(t).catch((error) => error);
  expect(new Set(message.match(/(?<=\n)[a-z ,]+(?=: )/g)).size).toBe(9);
});
