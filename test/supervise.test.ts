import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { readPart } from "../scripts/lib/host/files.ts";
import { identityOf, isAlive } from "../scripts/lib/host/identity.ts";
import { LINE_LIMIT, LOG_LIMIT, splitLines } from "../scripts/lib/host/output.ts";
import { openSandbox } from "../scripts/lib/host/sandbox.ts";
import { supervise } from "../scripts/lib/host/supervise.ts";
import { endRun, parsePs } from "../scripts/lib/host/tree.ts";
import { eventually, processesWith, startRig } from "./rig/processes.ts";
import { scratch, writeFiles } from "./rig/scratch.ts";

setDefaultTimeout(90_000);

const linux = process.platform === "linux";

/** `nap` is a command that outlasts the test and whose argument no other process has. */
function place(enabled = false) {
  const cwd = scratch();
  const mark = crypto.randomUUID();
  const time = `100.${Math.random().toString().slice(2)}`;
  const env = { PATH: process.env.PATH };
  const sandbox = openSandbox({ enabled, cwd, write: [cwd], read: [], hide: [], cache: `${cwd}/cache`, env });
  const log = `${cwd}/log`;
  const run = (script, watch) =>
    supervise(sandbox.wrap(["sh", "-c", script]), { mark, log, timeout: 80_000, ...watch });
  return {
    cwd,
    mark,
    run,
    nap: `sleep ${time}`,
    napping: () => processesWith(`sleep\0${time}`).length,
    left: () => processesWith(time),
    text: () => readFileSync(log, "utf8"),
    session: (script) => startRig("supervisor.ts", cwd, mark, enabled ? "sandboxed" : "plain", script),
  };
}

async function abortWhen(ready, start) {
  const stop = new AbortController();
  const exit = start({ signal: stop.signal });
  await eventually(ready);
  stop.abort();
  return exit;
}

describe.concurrent.each([
  ["without a sandbox", false],
  ["in the sandbox", true],
])("%s", (_, enabled) => {
  test("a command gets its input and mark, and its output and code come back", async () => {
    const { cwd, mark, run, text } = place(enabled);
    writeFileSync(`${cwd}/brief`, "the brief\n");
    const lines = [];
    const watch = { stdin: `${cwd}/brief`, errorLog: `${cwd}/errors`, onLine: (line) => lines.push(line) };
    const exit = await run("cat; echo oops >&2; printf $AFK_RUN; exit 3", watch);
    expect(exit).toEqual({ code: 3, signal: null, limit: null });
    expect(lines).toEqual(["the brief", mark]);
    expect(text()).toBe(`the brief\n${mark}`);
    expect(readFileSync(`${cwd}/errors`, "utf8")).toBe("oops\n");
  });

  test("a command can write to /dev/stdout and /dev/stderr by name", async () => {
    const { run, text } = place(enabled);
    expect((await run("echo out > /dev/stdout && echo err > /dev/stderr")).code).toBe(0);
    expect(text()).toBe("out\nerr\n");
  });

  test("a command cannot change its input file through /dev/stdin", async () => {
    const { cwd, run } = place(enabled);
    writeFileSync(`${cwd}/brief`, "the brief");
    await run("echo forged > /dev/stdin", { stdin: `${cwd}/brief` });
    expect(readFileSync(`${cwd}/brief`, "utf8")).toBe("the brief");
  });

  test("a death by signal is never code 0", async () => {
    const exit = await place(enabled).run("kill -9 $$");
    expect(exit).toMatchObject(enabled && linux ? { code: 137 } : { code: null, signal: "SIGKILL" });
  });

  test("an abort sends INT to the command itself, and its last words are kept", async () => {
    const { run, text, nap, napping } = place(enabled);
    const exit = await abortWhen(napping, (watch) => run(`trap 'echo cost; exit 0' INT; ${nap}`, watch));
    expect(exit).toEqual({ code: 0, signal: null, limit: "aborted" });
    expect(text()).toBe("cost\n");
  });

  test.if(linux)("a command that ignores INT and TERM gets both, then goes with its detached grandchild", async () => {
    const { run, text, nap, napping, left } = place(enabled);
    const script = `(trap '' INT TERM; setsid ${nap} &)
      trap 'echo got INT' INT; trap 'echo got TERM' TERM; for turn in 1 2 3; do ${nap}; done`;
    const exit = await abortWhen(
      () => napping() === 2,
      (watch) => run(script, watch),
    );
    expect(exit).toEqual({ code: null, signal: "SIGKILL", limit: "aborted" });
    expect(text().match(/got \w+/g)).toEqual(["got INT", "got TERM"]);
    expect(left()).toEqual([]);
  });

  test.if(linux)("a success leaves nothing that is detached, has no environment or holds the pipes", async () => {
    const { cwd, run, nap, napping, left } = place(enabled);
    const exit = run(`trap '' TERM; (setsid ${nap} &); (env -i setsid ${nap} &); until [ -e go ]; do sleep 0.02; done`);
    await eventually(() => napping() === 2);
    writeFileSync(`${cwd}/go`, "");
    expect(await exit).toEqual({ code: 0, signal: null, limit: null });
    expect(left()).toEqual([]);
  });

  test("the time limit and the silence limit each end a command, even while it starts", async () => {
    const { run, nap, left } = place(enabled);
    expect((await run(nap, { timeout: 0 })).limit).toBe("timeout");
    expect((await run(nap, { silence: 100 })).limit).toBe("silence");
    expect(left()).toEqual([]);
  });

  test.if(linux)("a full disk stops the command and rejects with that error", async () => {
    const { run, nap, left } = place(enabled);
    await expect(run(`echo hello; ${nap}`, { log: "/dev/full" })).rejects.toMatchObject({ code: "ENOSPC" });
    expect(left()).toEqual([]);
  });

  test("endRun lets even a suspended session stop its command with INT", async () => {
    const { mark, session, nap, napping, text, left } = place(enabled);
    using rig = session(`trap 'echo cost; exit 0' INT; ${nap}`);
    await eventually(napping);
    rig.child.kill("SIGSTOP");
    expect(await endRun(mark, identityOf(rig.child.pid))).toBe(true);
    expect(JSON.parse(await rig.next()).limit).toBe("aborted");
    expect(text()).toBe("cost\n");
    expect(left()).toEqual([]);
  });

  test.if(linux)("endRun ends what a session killed with -9 left behind, and no other run", async () => {
    const [ours, other] = [place(enabled), place(enabled)];
    using rig = ours.session(`trap '' TERM; (setsid ${ours.nap} &); (env -i setsid ${ours.nap} &); sleep 100`);
    using bystander = other.session(other.nap);
    await eventually(() => ours.napping() === 2 && other.napping());
    const session = identityOf(rig.child.pid);
    rig.child.kill("SIGKILL");
    await rig.child.exited;
    expect(await endRun(ours.mark, session)).toBe(true);
    expect(ours.left()).toEqual([]);
    expect(await endRun(other.mark.slice(0, -1), null)).toBe(true);
    expect(other.napping()).toBe(1);
    await endRun(other.mark, identityOf(bystander.child.pid));
  });
});

describe.concurrent("limits", () => {
  test("output on either stream resets the silence limit", async () => {
    const script = "for i in $(seq 25); do echo tick >&2; sleep 0.2; done";
    expect(await place().run(script, { silence: 4000 })).toEqual({ code: 0, signal: null, limit: null });
  });

  test("limits past 2^31 ms do not fire at once, and standard input is closed", async () => {
    const exit = await place().run("cat; sleep 0.1", { timeout: 2 ** 32, silence: 2 ** 32 });
    expect(exit).toEqual({ code: 0, signal: null, limit: null });
  });

  test("a run that is already aborted starts nothing", async () => {
    const { cwd, run } = place();
    expect((await run("touch ran", { signal: AbortSignal.abort() })).limit).toBe("aborted");
    expect(existsSync(`${cwd}/ran`)).toBe(false);
  });

  test.if(linux)("a process that escaped with the pipes does not hold the run", async () => {
    const { run, nap, left, text } = place();
    const exit = await run(
      `env -i prlimit --locks=unlimited setsid sh -c 'touch out; exec ${nap}' & until [ -e out ]; do sleep 0.02; done; echo end`,
    );
    for (const pid of left()) process.kill(Number(pid), "SIGKILL");
    expect(exit.code).toBe(0);
    expect(text()).toBe("end\n");
  });

  test("a program is found by a path from the working folder", async () => {
    const { cwd, mark } = place();
    writeFiles(cwd, { "my-agent": "#!/bin/sh\nexit 7\n" });
    const watch = { mark, log: `${cwd}/log`, timeout: 80_000 };
    expect((await supervise({ argv: ["./my-agent"], env: {}, cwd }, watch)).code).toBe(7);
  });

  test("a missing program is named", async () => {
    const { cwd, mark } = place();
    const exit = supervise({ argv: ["no-such-agent"], env: {}, cwd }, { mark, log: `${cwd}/log`, timeout: 1000 });
    await expect(exit).rejects.toThrow(`cannot start no-such-agent in ${cwd}`);
  });

  test.each([
    ["one line", "cat /dev/zero"],
    ["many lines", `yes ${"x".repeat(200)}`],
  ])("1 GB of output as %s keeps memory and the log small, with its start and end", async (_, source) => {
    const { cwd, session } = place();
    using rig = session(`echo first; ${source} | head -c 1000000000; echo; echo ready`);
    expect(await rig.next()).toBe("ready");
    expect(JSON.parse(await rig.next()).peakKb).toBeLessThan(110 * 1024);
    expect(statSync(`${cwd}/log`).size).toBeLessThanOrEqual(LOG_LIMIT);
    expect(readPart(`${cwd}/log`, 6, "start") + readPart(`${cwd}/log`, 6, "end")).toBe("first\nready\n");
  });

  test("lines are whole however the bytes arrive, and only an overlong one is skipped", () => {
    const lines = [];
    const sink = splitLines((line) => lines.push(line.length > 9 ? line.length : line));
    for (const byte of Buffer.from("größe\n\n")) sink.write(Uint8Array.of(byte));
    sink.write(Buffer.from(`${"x".repeat(LINE_LIMIT)}\n${"x".repeat(LINE_LIMIT + 1)}\nlast`));
    sink.close();
    expect(lines).toEqual(["größe", "", LINE_LIMIT, "last"]);
  });
});

describe.concurrent("endRun", () => {
  test("a session that ignores TERM is killed with its unmarked child", async () => {
    const { mark, nap, napping, left } = place();
    const session = Bun.spawn(["sh", "-c", `trap '' TERM; ${nap}; :`]);
    await eventually(napping);
    expect(await endRun(mark, identityOf(session.pid))).toBe(true);
    expect(left()).toEqual([]);
  });

  test("a process that merely has the session's pid is left alone", async () => {
    const stranger = Bun.spawn(["sleep", "100"]);
    const identity = identityOf(stranger.pid);
    expect(await endRun(place().mark, identity.replace(/_\w+_/, "_1_"))).toBe(true);
    expect(isAlive(identity)).toBe(true);
    stranger.kill();
  });

  test("the caller and its ancestors are spared, though they carry the mark", async () => {
    const { mark } = place();
    const tree = Bun.resolveSync("../scripts/lib/host/tree.ts", import.meta.dir);
    const code = `console.log(await require("${tree}").endRun("${mark}", null))`;
    const argv = ["sh", "-c", '"$0" -e "$1"; echo parent', process.execPath, code];
    expect(await Bun.spawn(argv, { env: { AFK_RUN: mark }, detached: true }).stdout.text()).toBe("true\nparent\n");
  });

  test("a listing in the form of macOS's ps is read", () => {
    const text = `  70   1  70 Ss  Mon Jan  4 18:50:42 2027 /bin/sh -c x AFK_RUN=r1 A=b
      71  70  70 Z   Mon Jan  4 18:50:43 2027 (sh)
      72   1  72 S   Mon Jan  4 18:50:44 2027 sleep 9 AFK_RUN=r12\n`;
    expect(parsePs(text, "r1")).toMatchObject([
      { pid: 70, parent: 1, group: 70, name: "sh", marked: true, started: Date.parse("2027-01-04T18:50:42") },
      { pid: 72, marked: false },
    ]);
  });
});
