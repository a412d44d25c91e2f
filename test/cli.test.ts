import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { scriptArgv } from "../scripts/lib/host/home.ts";
import { writeFiles } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

test.concurrent("a repo may be named in any case, and under broken settings its brakes still work", async () => {
  await using w = await world({ settings: { sandbox: "none" } });
  await w.addIssue();
  await w.ok("run", "WEB");
  expect(await w.ok("cr", "diff", "Web", 1)).toContain("+++ b/issue-1.txt");
  expect(readdirSync(dirname(w.mirror))).toEqual(["web.git"]);
  expect(await w.ok("issue", "close", "WEB", 1)).toBe("web #1 is closed as completed\n");
  expect(await w.ok("issue", "close", "web", 1, "--not-planned")).toBe("web #1 was already closed as completed\n");
  writeFiles(w.home.root, { "config/repos.yaml": "repos: [\n" });
  expect(await w.ok("stop", "WEB")).toStartWith("web is paused");
});

test.concurrent("bad usage points to that command's help, and a system error to doctor", async () => {
  await using w = await world();
  expect(await w.afk("issue", "view", "web", "x")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/'x'.*not a number.*\nNext: afk issue view --help\n$/),
  });
  writeFiles(w.home.root, { "state/locks": "a file" });
  expect(await w.afk("pause", "web")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/state\/locks.*Next: afk doctor\n$/),
  });
});

test.concurrent("a reader that has gone changes no exit code", async () => {
  await using w = await world();
  // The command starts only once the pipe's other end is closed.
  const script = 'exec 3> >(exit); wait $!; "$@" >&3 2>&3';
  const exitOf = (...args) =>
    Bun.spawn(["bash", "-c", script, "bash", ...scriptArgv("afk.ts", ...args)], { env: w.env }).exited;
  expect(await Promise.all([exitOf("--help"), exitOf("status"), exitOf("plan", "nope")])).toEqual([0, 0, 2]);
});

test.skipIf(process.platform !== "linux").concurrent("output that a full disk loses fails the command", async () => {
  await using w = await world();
  await w.addIssue();
  await w.night();
  for (const line of ["--help", "status", "report", "report --json", "logs web 1", "issue list web --json"]) {
    const argv = ["sh", "-c", '"$@" >/dev/full', "sh", ...scriptArgv("afk.ts", ...line.split(" "))];
    const child = Bun.spawn(argv, { env: w.env, stderr: "pipe" });
    expect([line, await child.exited]).toEqual([line, 1]);
    expect(await child.stderr.text()).toMatch(/^afk: cannot write to standard output: .*ENOSPC.*\n$/);
  }
});
