/** The one way in which a worktree goes: whatever it alone holds is saved first. If that fails, it stays. */
import { existsSync, mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { placesOf, removeWorktree } from "../git/checkout.ts";
import { preserve } from "../git/history.ts";
import { openWorktree } from "../git/worktree.ts";
import { withLock } from "../host/lock.ts";
import { openSandbox, type Sandbox } from "../host/sandbox.ts";
import { shellArgv } from "../host/shell.ts";
import { supervise } from "../host/supervise.ts";
import { Failure, messageOf } from "../rules/errors.ts";
import { claimOn } from "../rules/state.ts";
import { MINUTE } from "../rules/time.ts";
import { type Brief, readBrief, readVerdict, runFiles } from "../session/contract.ts";
import { sessionEnv } from "./confine.ts";
import type { Engine } from "./engine.ts";
import { killSession } from "./finish.ts";
import { isWanted } from "./tidy.ts";

/** It runs inside a tick, which must not wait for long. */
const TEARDOWN_TIMEOUT = 2 * MINUTE;

async function save(engine: Engine, { row, head }: Brief, sandbox: Sandbox): Promise<void> {
  const { worktree } = row;
  const mirror = engine.mirror(row.repo);
  const pr = claimOn(engine.ledger.read(), row.repo, row.issue)?.pr;
  const known = [row.start_sha, head, ...(pr?.pushed ? [pr.pushed] : [])];
  await preserve(mirror, row.id, await openWorktree(worktree, sandbox, mirror).gather(known), known);
}

async function runTeardownCommand({ home, faults }: Engine, { row, settings }: Brief, sandbox: Sandbox): Promise<void> {
  if (!settings.teardown_cmd) return;
  // What it cleans up may outlast the files.
  mkdirSync(row.worktree, { recursive: true });
  const log = join(runFiles(home, row.id).folder, "teardown.log");
  const { code } = await supervise(sandbox.wrap(shellArgv(settings.teardown_cmd)), {
    mark: row.id,
    log,
    timeout: TEARDOWN_TIMEOUT,
  });
  if (code !== 0) faults.push({ repo: row.repo, message: `${row.repo}: teardown_cmd failed (log: ${log})` });
}

export async function tearDown(engine: Engine, worktree: string): Promise<void> {
  const { home } = engine;
  const id = basename(worktree);
  const brief = readBrief(home, id);
  const { repo, unfinished } = placesOf(worktree);
  await withLock(home, `worktree.${id}`, async () => {
    if (!brief || isWanted(engine, worktree) || ![worktree, repo, unfinished].some((path) => existsSync(path))) return;
    await killSession(engine, id);
    if (!existsSync(unfinished)) {
      const sandbox = openSandbox({ ...brief.sandbox, env: sessionEnv(engine, brief.settings, brief.row, false) });
      // An integration's merges are nobody's work.
      if (!readVerdict(home, id)?.fields?.integration) {
        await save(engine, brief, sandbox).catch((error) => {
          throw new Failure(
            `${worktree} is kept: ${messageOf(error)}. Next: take what you need, then delete it and ${repo}`,
          );
        });
      }
      await runTeardownCommand(engine, brief, sandbox);
    }
    await removeWorktree(worktree);
  });
}
