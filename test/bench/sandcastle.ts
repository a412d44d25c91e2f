/** The peer, installed from npm and run on Node, as its templates are. Its home is temporary: it edits ~/.gitconfig. */
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { git, scratch } from "../rig/scratch.ts";
import { COMMIT } from "./project.ts";

const VERSION = "0.13.0";
let folder;

async function install() {
  if (folder) return;
  folder = mkdtempSync(join(tmpdir(), "afk-bench-"));
  mkdirSync(join(folder, "home"));
  writeFileSync(join(folder, "package.json"), "{}");
  writeFileSync(join(folder, "load.mjs"), 'import "@ai-hero/sandcastle";');
  copyFileSync(join(import.meta.dir, "sandcastle-worker.mjs"), join(folder, "worker.mjs"));
  await Bun.$`npm install --ignore-scripts --no-audit --no-fund @ai-hero/sandcastle@${VERSION}`.cwd(folder).quiet();
  console.error(`sandcastle ${VERSION} on Node ${await Bun.$`${node()} --version`.text()}`.trim());
}

export function removeSandcastle() {
  if (folder) rmSync(folder, { recursive: true, force: true });
}

function node() {
  return Bun.which("node") ?? assert.fail("sandcastle needs Node. Next: install it");
}

function nodeJob(script, cwd, ...args) {
  const env = { PATH: "/usr/bin:/bin", HOME: join(folder, "home") };
  return { argv: [node(), join(folder, script), ...args], env, cwd };
}

export async function loadJob() {
  await install();
  return nodeJob("load.mjs", folder);
}

/** Sandcastle on a clone of `remote`. Each of its two functions works one issue, and gives the milliseconds. */
export async function sandcastleOn(remote) {
  await install();
  const clone = scratch();
  git(clone, "clone", "-q", remote, ".");
  let issues = 0;

  function start() {
    const { argv, env, cwd } = nodeJob("worker.mjs", clone, COMMIT);
    let reply;
    const child = Bun.spawn(argv, { env, cwd, stdout: "ignore", serialization: "json", ipc: (ms) => reply(ms) });
    const work = (sandbox, isLast = false) =>
      new Promise((resolve, reject) => {
        reply = resolve;
        child.exited.then((code) => code && reject(new Error(`sandcastle exited ${code}`)));
        child.send({ issue: `${++issues}`, sandbox, isLast });
      });
    return { child, work };
  }

  function checked(ms) {
    assert.equal(git(clone, "show", `issue/${issues}:issue-${issues}.txt`), `${issues}`);
    assert.equal(git(clone, "worktree", "list").split("\n").length, 1, "sandcastle left its worktree");
    return ms;
  }

  const resident = start();
  return {
    /** One `run()` in a process that has already loaded it. */
    loaded: async (sandbox) => checked(await resident.work(sandbox)),
    async asScript() {
      const started = performance.now();
      const { child, work } = start();
      await work("noSandbox", true);
      await child.exited;
      return checked(performance.now() - started);
    },
    async [Symbol.asyncDispose]() {
      resident.child.kill();
      await resident.child.exited;
    },
  };
}
