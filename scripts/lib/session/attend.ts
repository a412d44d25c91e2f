/** A manual run: the agent at a person's keyboard, in a tmux server that has only the session's environment. */
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { interactiveAgent } from "../agent/index.ts";
import { exec } from "../host/exec.ts";
import { writeText } from "../host/files.ts";
import { identityOf, isAlive } from "../host/identity.ts";
import { execScript } from "../host/shell.ts";
import { endRun, withMark } from "../host/tree.ts";
import { Failure } from "../rules/errors.ts";
import { placeOf } from "./agent.ts";
import { saveWork } from "./commit.ts";
import type { Verdict } from "./contract.ts";
import { openWorkplace, setUp } from "./prepare.ts";
import { logOf, type Run } from "./run.ts";

const POLL = 200;

async function converse(run: Run, resume: string | null, socket: string): Promise<void> {
  const { argv, env, cwd } = interactiveAgent(placeOf(run), resume);
  // tmux refuses a long command line.
  const script = logOf(run, "agent.sh");
  writeText(script, execScript(argv));
  const start = ["new-session", "-d", "-P", "-F", "#{pid}", "-s", "afk", "--", "sh", script];
  const tmux = withMark({ argv: ["tmux", "-u", "-S", socket, "-f", "/dev/null", ...start], env, cwd }, run.row.id);
  const { code, stdout, stderr } = await exec(tmux.argv, tmux);
  if (code !== 0) throw new Failure(`tmux did not start: ${stderr.trim()}`);
  const server = identityOf(Number(stdout)) ?? "";
  run.meter.progress.socket = socket;
  run.meter.enter("agent");
  while (isAlive(server) && !run.signal.aborted) await Bun.sleep(POLL);
}

export async function attend(run: Run, resume: string | null): Promise<Verdict> {
  // A red setup is one of the things that a person comes to look at.
  if (await openWorkplace(run)) await setUp(run);
  // A socket's path may be only about 100 bytes long.
  const folder = mkdtempSync("/tmp/afk-");
  try {
    await converse(run, resume, join(folder, "tmux"));
  } finally {
    await endRun(run.row.id, null);
    rmSync(folder, { recursive: true, force: true });
  }
  run.signal.throwIfAborted();
  const keep = (await saveWork(run)).length > 0;
  return { outcome: "success", reason: keep ? `the work is in ${run.row.worktree}` : "nothing was changed", keep };
}
