import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { scriptArgv } from "../scripts/lib/host/home.ts";
import { DAY } from "../scripts/lib/rules/time.ts";
import { readProgress } from "../scripts/lib/session/contract.ts";
import { aftermath, filesAt, outcomes, savedFiles, sharedLines, withIssue, withModel } from "./rig/endings.ts";
import { AGENT_PATH } from "./rig/model.ts";
import { writeFiles } from "./rig/scratch.ts";
import { until } from "./rig/world.ts";

/** The interactive CLI calls its maker's host whatever the base URL, so a shell stands in for it. */
function standIn(w) {
  const claude = '#!/bin/sh\necho "$@" > $SHARED/argv; env > $SHARED/env; echo "Agent in $PWD"; exec sh\n';
  writeFiles(w.root, { "bin/claude": claude });
  w.configure({ vars: { PATH: `${join(w.root, "bin")}:${AGENT_PATH}` } });
}

/** `afk open` at a terminal. */
function open(w, ...args) {
  let screen = "";
  const child = Bun.spawn(scriptArgv("afk.ts", "open", "web", ...args), {
    env: { ...w.env, TERM: "xterm" },
    terminal: { cols: 200, rows: 30, data: (_, bytes) => (screen += Buffer.from(bytes)) },
  });
  return {
    exited: child.exited,
    type: (keys) => child.terminal.write(keys),
    shows: (text) => until(() => screen.includes(text), `${text} on the screen`),
  };
}

test("afk open gives an agent in a fresh worktree, with a row and a slot, and keeps what it leaves", async () => {
  await using w = await withIssue("", { settings: { setup_cmd: "touch $SHARED/set-up" } });
  standIn(w);
  const screen = open(w, "--model", "haiku");
  await screen.shows("Agent in");
  const [row] = w.rows();
  expect(row).toMatchObject({ kind: "manual", issue: null, deadline: null, model: "haiku" });
  expect(sharedLines(w, "argv")[0]).toContain("--model=haiku");
  expect(existsSync(join(w.shared, "set-up"))).toBe(true);
  expect(sharedLines(w, "env").join()).not.toContain(w.github.token);
  expect((await w.afk("start", "web")).code).toBe(3);

  screen.type("touch by-hand; exit\r");
  await screen.shows(`success: the work is in ${row.worktree}`);
  expect(await screen.exited).toBe(0);
  await w.quiet();
  expect([outcomes(w), existsSync(row.worktree), w.repo.pulls]).toEqual([["success"], true, []]);
  w.advance(31 * DAY);
  await w.ticks("janitor");
  expect([existsSync(row.worktree), savedFiles(w)]).toEqual([false, ["README.md", "by-hand"]]);
});

test("afk open with a number resumes the parked agent, is found again after a detach, and leads to afk publish", async () => {
  await using w = await withModel([{ run: "touch begun" }, { say: "AFK: BLOCKED on a decision" }]);
  await w.night();
  const [parked] = w.finals();
  standIn(w);
  const first = open(w, "1");
  await first.shows(`Agent in ${parked.worktree}`);
  expect(sharedLines(w, "argv")[0]).toContain(`--resume=${parked.resume}`);
  first.type("\x02d");
  await first.shows("It runs until you quit the agent");
  expect((await w.afk("requeue", "web", 1)).code).toBe(3);

  const second = open(w, "1");
  await second.shows("Agent in");
  second.type("touch decided; exit\r");
  await second.shows("afk publish web 1");
  await w.quiet();
  expect(aftermath(w)).toMatchObject({ strikes: 0, labels: ["ready-for-human"], worktree: true });
  await w.ok("publish", "web", 1);
  expect(filesAt(w.remote, "afk/1")).toEqual(["README.md", "begun", "decided"]);
});

test("a manual run starts in a paused repo and with no terminal, and afk stop ends its tmux server", async () => {
  await using w = await withIssue("");
  standIn(w);
  await w.ok("pause", "web");
  expect((await w.afk("open", "web", 1)).code).toBe(3);
  const said = await w.ok("open", "web");
  const { socket } = readProgress(w.home, w.rows()[0].id);
  expect(said).toContain(`tmux -S ${socket} attach`);
  await w.ok("stop", "web");
  await w.quiet();
  expect([outcomes(w), existsSync(socket)]).toEqual([["stopped"], false]);
});

test("Ctrl-C during the setup stops a manual run, and one that changed nothing leaves no worktree", async () => {
  await using w = await withIssue("", { settings: { setup_cmd: "touch $SHARED/setup; exec sleep 600" } });
  standIn(w);
  const impatient = open(w);
  await w.reached("setup");
  impatient.type("\x03");
  expect([await impatient.exited, outcomes(w)]).toEqual([1, ["stopped"]]);

  w.configure({ settings: { setup_cmd: undefined } });
  const idle = open(w);
  await idle.shows("Agent in");
  idle.type("exit\r");
  await idle.shows("nothing was changed");
  await w.quiet();
  expect(existsSync(w.finals()[1].worktree)).toBe(false);
});
