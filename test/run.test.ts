import { expect, test } from "bun:test";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptArgv } from "../scripts/lib/host/home.ts";
import { withLock } from "../scripts/lib/host/lock.ts";
import { history } from "./rig/history.ts";
import { writeFiles } from "./rig/scratch.ts";
import { until, world } from "./rig/world.ts";

const FAST = { sandbox: "none", verify_base: false };
const open = (settings = {}) => world({ tracker: "github", settings: { ...FAST, ...settings } });
const outcomes = (w) => Object.fromEntries(w.finals().map(({ issue, outcome }) => [issue, outcome]));
const waits = (name) => `signal ${name}; await go; touch ${name}; commit`;

/** Starts a command whose output can be awaited while it runs. */
function listen(w, ...args) {
  const file = join(w.root, "said");
  const child = Bun.spawn(scriptArgv("afk.ts", ...args), { env: w.env, stdout: Bun.file(file), stderr: "pipe" });
  return {
    child,
    said: (pattern) => until(() => pattern.test(readFileSync(file, "utf8")), `${pattern}`),
    done: Promise.all([child.exited, child.stderr.text()]).then(([code, stderr]) => ({ code, stderr })),
  };
}

test.concurrent("it works through the queue, tells of each run in plain lines, and exits 0 despite a failure", async () => {
  await using w = await open({ max_attempts: 1 });
  await w.addIssue({ title: "First" });
  await w.addIssue({ title: "Second", body: "Blocked by #1" });
  await w.addIssue({ title: "Third", agent: "touch red; commit" });
  const { code, stdout, stderr } = await w.afk("run");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const told = stdout.trimEnd().split("\n");
  expect(
    told
      .map((line) => line.split(":")[0])
      .sort()
      .join(),
  ).toBe("web #1 started,web #1 success,web #2 started,web #2 success,web #3 failed,web #3 started");
  expect(w.state()).toMatchObject({ active: {}, owed: {} });
  expect(w.events().filter(({ type }) => type === "batch_end")).toHaveLength(1);
  expect(await w.ok("run")).toBe("Nothing is ready to run. Next: afk plan\n");
});

test.concurrent("-j runs the named issues side by side, and one that cannot start is a refusal", async () => {
  await using w = await open();
  for (const name of ["one", "two", "three"]) await w.addIssue({ agent: waits(name) });
  const { done } = w.spawn("afk.ts", "run", "web", 1, 3, 9, "-j", 2);
  await Promise.all([w.reached("one"), w.reached("three")]);
  w.signal("go");
  expect(await done).toMatchObject({ code: 3, stderr: expect.stringMatching(/^web #9 cannot start[^\n]*\n$/) });
  expect(outcomes(w)).toEqual({ 1: "success", 3: "success" });
});

test.concurrent("Ctrl-C stops its own runs and says so, and leaves cron's alone", async () => {
  await using w = await open();
  for (const name of ["crons", "mine", "never"]) await w.addIssue({ agent: waits(name) });
  await w.tick("launch");
  const { child, done } = w.spawn("afk.ts", "run", "-j", 2);
  await Promise.all([w.reached("crons"), w.reached("mine")]);
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 1, stdout: expect.stringContaining("web #2 stopped") });
  expect(outcomes(w)).toEqual({ 2: "stopped" });
  expect(Object.values(w.state().active)).toMatchObject([{ issue: 1 }]);
});

test.concurrent("a pause or a hold is exit 3, also when it comes half way", async () => {
  await using w = await open();
  await w.addIssue({ agent: waits("one") });
  await w.addIssue();
  const { done } = w.spawn("afk.ts", "run");
  await w.reached("one");
  await w.ok("pause", "web");
  w.signal("go");
  expect(await done).toMatchObject({ code: 3, stderr: expect.stringContaining("afk reset web") });

  await w.ok("reset", "web");
  const past = history(w);
  past.event("hold", 599, { repo: null, cause: "usage", reason: "the limit is reached", until: past.at(700) });
  const refused = { code: 3, stderr: expect.stringContaining("the limit is reached") };
  expect(await w.afk("run", "--no-wait")).toMatchObject(refused);
  past.event("hold", 599, { repo: null, cause: "usage", reason: "the limit is reached", until: past.at(3000) });
  expect(await w.afk("run")).toMatchObject(refused);
  expect(outcomes(w)).toEqual({ 1: "success" });
});

test.concurrent("it sits out a usage limit, and a pause that leaves nothing undone is no refusal", async () => {
  await using w = await open({ max_attempts: 1 });
  for (let count = 0; count < 3; count++) await w.addIssue({ agent: "touch red; commit" });
  const past = history(w);
  past.event("hold", 599, { repo: null, cause: "usage", reason: "the limit is reached", until: past.at(700) });
  const { said, done } = listen(w, "run");
  await said(/^Waiting: the host is held until .*the limit is reached\n$/);
  await w.ok("reset", "WEB");
  expect(await done).toMatchObject({ code: 0, stderr: expect.stringContaining("web is paused") });
  expect(outcomes(w)).toEqual({ 1: "failed", 2: "failed", 3: "failed" });
});

test.concurrent("it sits out an outage half way, in one batch, but not one at the start", async () => {
  await using w = await open();
  await w.addIssue({ agent: `${waits("one")}; echo AFK: BLOCKED why` });
  await w.addIssue();
  const { said, done } = listen(w, "run");
  await w.reached("one");
  const mend = w.github.fault("down");
  w.signal("go");
  await said(/Waiting up to 1h: web.*503/);
  mend();
  expect(await done).toMatchObject({ code: 0, stderr: "" });
  expect(outcomes(w)[2]).toBe("success");
  expect(w.events().filter(({ type }) => type === "batch_end")).toHaveLength(1);
  w.github.fault("down");
  expect(await w.afk("run")).toMatchObject({ code: 1, stdout: "" });
});

test.concurrent("an agent that will not start is tried once, not for ever", async () => {
  await using w = await open({ build_cmd: undefined });
  const waitsForGo = `cd '${w.shared}'; touch started; until [ -e go ]; do sleep 0.02; done`;
  writeFiles(w.shared, { "bin/claude": `#!/bin/sh\n${waitsForGo}\necho 'unknown option' >&2; exit 2\n` });
  chmodSync(join(w.shared, "bin/claude"), 0o755);
  w.configure({ vars: { PATH: `${w.shared}/bin:/usr/bin:/bin`, ANTHROPIC_API_KEY: "made-up" } });
  await w.addIssue();
  const { done } = w.spawn("afk.ts", "run");
  await w.reached("started");
  // The run ends while the loop, woken by a new event, is in the middle of its next launch.
  await withLock(w.home, "launch", async () => {
    await w.ok("reset", "web");
    w.signal("go");
    await until(() => w.finals().length > 0);
  });
  expect(await done).toMatchObject({ code: 3, stderr: expect.stringContaining("unknown option") });
  expect(w.finals()).toHaveLength(1);
});

test.concurrent("with --no-wait and the tracker down it ends, names the run that it leaves, and the next one publishes it", async () => {
  await using w = await open();
  await w.addIssue({ agent: waits("one") });
  const { done } = w.spawn("afk.ts", "run", "--no-wait");
  await w.reached("one");
  const mend = w.github.fault("down");
  w.signal("go");
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("web #1 is done, but") });

  mend();
  expect(await w.ok("run")).toStartWith("web #1 success");
  expect(w.finals()).toMatchObject([{ outcome: "success", attempts: 1 }]);
});

test.concurrent("Ctrl-C during an outage leaves a green run to be published", async () => {
  await using w = await open();
  await w.addIssue({ agent: waits("one") });
  const { child, said, done } = listen(w, "run");
  await w.reached("one");
  const mend = w.github.fault("down");
  w.signal("go");
  await said(/Waiting up to 1h: web.*503/s);
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 1 });
  mend();
  expect(await w.ok("run")).toStartWith("web #1 success");
});

test.concurrent("two at once, beside cron's ticks, run each issue once, and each run is reported", async () => {
  await using w = await open({ jobs: 2 });
  for (const name of ["one", "two", "three"]) await w.addIssue({ agent: waits(name) });
  const both = [w.afk("run"), w.afk("run")];
  await Promise.all([w.reached("one"), w.reached("two")]);
  w.signal("go");
  await Promise.all(["launch", "reap", "janitor"].map((name) => w.tick(name)));
  const ends = await Promise.all(both);
  await w.quiet();
  expect(ends).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(
    w
      .finals()
      .map(({ issue, outcome }) => `${issue} ${outcome}`)
      .sort(),
  ).toEqual(["1 success", "2 success", "3 success"]);
  for (const { issue } of w.finals()) expect(ends[0].stdout + ends[1].stdout).toContain(`web #${issue} success`);
});

test.concurrent("on a terminal it shows the live status, and leaves only the lines that last", async () => {
  await using w = await open();
  await w.addIssue({ title: "Slow", agent: waits("one") });
  await w.addIssue({ title: "Later", body: "Blocked by #1" });
  const tmux = (...args) =>
    Bun.spawnSync(["tmux", "-f", "/dev/null", "-S", join(w.root, "tmux"), ...args], { env: w.env }).stdout.toString();
  const script = '"$@"; echo "exit $?"; read _';
  tmux("new-session", "-d", "-x", "60", "-y", "24", "sh", "-c", script, "sh", ...scriptArgv("afk.ts", "run"));
  const screen = (pattern) => until(() => pattern.exec(tmux("capture-pane", "-p", "-J"))?.input, `${pattern}`);

  await screen(/Running\s+web #1 {2}Slow\s+agent, \S+ of 3h\s+Waiting\s+web #2 {2}Later\s+it waits for #1/);
  w.signal("go");
  const lines = (await screen(/exit 0/)).trim().split("\n");
  expect(lines.map((line) => line.split(":")[0].trim()).join()).toBe(
    "web #1 started,web #1 success,web #2 started,web #2 success,exit 0",
  );
});

test.concurrent("a notify_cmd that hangs is ended, and costs neither a run nor a later notice", async () => {
  await using w = await open();
  const notify_cmd = 'cd "$SHARED"; if mkdir hung; then sleep 600; fi; jq -r .event >> heard';
  w.configure({ host: { notify_cmd } });
  await w.addIssue();
  expect(await w.afk("run")).toMatchObject({ code: 0 });
  await w.quiet();
  expect(outcomes(w)).toEqual({ 1: "success" });
  expect(readFileSync(w.home.tickLog, "utf8")).toContain("notify_cmd gave no answer");
  expect(readFileSync(join(w.shared, "heard"), "utf8")).toBe("batch\n");
});

// Here, so that its wait overlaps those above.
test.concurrent("while the tracker hangs, status says that the queue is unknown and shows all else", async () => {
  await using w = await open();
  const past = history(w);
  past.run(1, 0, 1, { title: "Opened" });
  past.run(2, 0, 1, { outcome: "needs_input", reason: "which colour?" });
  w.github.fault("hang");
  expect(await w.ok("status")).toMatch(/its queue could not be read.*gave no answer.*Opened.*which colour/s);
});
