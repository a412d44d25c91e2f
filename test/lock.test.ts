import { expect, setDefaultTimeout, test } from "bun:test";
import { readdirSync } from "node:fs";
import { homeAt } from "../scripts/lib/host/home.ts";
import { identityOf } from "../scripts/lib/host/identity.ts";
import { holderOf, tryLock, withLock } from "../scripts/lib/host/lock.ts";
import { startRig } from "./rig/processes.ts";
import { scratch } from "./rig/scratch.ts";

setDefaultTimeout(90_000);

const TAKEOVERS = Number(process.env.AFK_TEST_TAKEOVERS ?? 600);

async function holder(mode = "hold") {
  const home = homeAt(scratch());
  const rig = startRig("lock-contender.ts", home.root, mode);
  expect(await rig.next()).toBe("holding");
  return { home, ...rig };
}

test(`${TAKEOVERS} contended takeovers of a dead holder's lock give no double holder`, async () => {
  const root = scratch();
  using all = new DisposableStack();
  const rigs = [1, 2, 3, 4].map(() => all.use(startRig("lock-contender.ts", root, "contend", TAKEOVERS / 4)));
  for (const { next } of rigs) expect(await next()).toBe("ready");
  for (const { child } of rigs) child.stdin.end();
  expect(await Promise.all(rigs.map(({ next }) => next()))).toEqual(["0", "0", "0", "0"]);
});

test("a killed holder's lock is freed", async () => {
  using rig = await holder();
  expect(await tryLock(rig.home, "test")).toBeNull();
  const waiter = withLock(rig.home, "test", () => "mine");
  rig.child.kill("SIGKILL");
  expect(await waiter).toBe("mine");
  expect(readdirSync(rig.home.locks)).toEqual([]);
});

test("a suspended holder keeps its lock however old, and a waiter that gives up names it", async () => {
  using rig = await holder();
  const { home, child } = rig;
  child.kill("SIGSTOP");
  Bun.spawnSync(["touch", "-t", "200001010000", `${home.locks}/test.lock`]);
  await expect(withLock(home, "test", () => {}, { timeout: 20 })).rejects.toThrow(`Next: kill ${child.pid}`);
  expect(holderOf(home, "test")).toBe(identityOf(child.pid));
  child.kill("SIGCONT");
  child.stdin.end();
  expect(await withLock(home, "test", () => "mine")).toBe("mine");
});

test("a holder's own SIGTERM handler decides what the signal does", async () => {
  using rig = await holder("hold-with-handler");
  rig.child.kill("SIGTERM");
  expect(await rig.next()).toBe("handled");
  expect(await tryLock(rig.home, "test")).toBeNull();
  rig.child.stdin.end();
  expect(await rig.next()).toBe("released");
  expect(await rig.child.exited).toBe(0);
});

test("a holder with no handler dies of SIGTERM", async () => {
  using rig = await holder();
  rig.child.kill("SIGTERM");
  await rig.child.exited;
  expect(rig.child.signalCode).toBe("SIGTERM");
  expect(await withLock(rig.home, "test", () => "mine")).toBe("mine");
});

test("takers inside one process exclude each other, also when the work throws", async () => {
  const home = homeAt(scratch());
  const steps = [];
  const work = async () => {
    steps.push("in");
    await Bun.sleep(3);
    steps.push("out");
    throw new Error("broken");
  };
  await Promise.allSettled([1, 2, 3].map(() => withLock(home, "test", work)));
  expect(steps).toEqual(["in", "out", "in", "out", "in", "out"]);
});

test("releasing twice does not free the next taker's lock", async () => {
  const home = homeAt(scratch());
  const first = await tryLock(home, "test");
  first();
  const second = await tryLock(home, "test");
  first();
  expect(await tryLock(home, "test")).toBeNull();
  second();
});

test("an aborted waiter stops waiting and does no work", async () => {
  using rig = await holder();
  const stop = new AbortController();
  const waiter = withLock(rig.home, "test", () => "mine", { signal: stop.signal });
  stop.abort(new Error("stopped"));
  await expect(waiter).rejects.toThrow("stopped");
});
