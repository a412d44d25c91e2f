import { existsSync } from "node:fs";
import { writeCache } from "../host/files.ts";
import { steersSetup } from "../rules/setup.ts";
import { hiddenFilesNote } from "../text/brief.ts";
import { putBack, setAside } from "./aside.ts";
import { inTurn, type Red, runCommand } from "./command.ts";
import type { Committed } from "./commit.ts";
import { unfitForGate } from "./furniture.ts";
import { setUp, setupOf } from "./prepare.ts";
import type { Run } from "./run.ts";

/** The file whose existence says that this commit's tree has passed this gate. */
async function greenMark(run: Run, commit: string): Promise<string> {
  const tree = await run.mirror.git.run(["rev-parse", `${commit}^{tree}`]);
  const commands = Bun.hash(JSON.stringify([setupOf(run), run.settings.verify_cmd])).toString(36);
  return run.home.cache("green", `${run.row.repo}.${tree}.${commands}`);
}

async function runGate(run: Run, phase: "base" | "gate", logName: string, commit: string): Promise<Red | null> {
  const red = await runCommand(run, phase, logName, run.settings.verify_cmd as string);
  const [mark, { dirty }] = await Promise.all([greenMark(run, commit), run.tree.status()]);
  if (!red) writeCache(mark, "");
  if (dirty) await run.tree.clean();
  return red;
}

export async function isKnownGreen(run: Run, commit: string): Promise<boolean> {
  return existsSync(await greenMark(run, commit));
}

/** Gates the commit that the run starts from, unless its tree is known to be green. */
export async function gateBase(run: Run): Promise<Red | null> {
  if (!run.settings.verify_cmd) return null;
  const mark = await greenMark(run, run.head);
  if (existsSync(mark)) return null;
  // A run beside this one may gate the same tree while this one waits.
  return inTurn(run, async () => (existsSync(mark) ? null : runGate(run, "base", "base.log", run.head)));
}

/** Gates the commit that the worktree is at, as a fresh clone would have it. */
export async function gateCommit(
  run: Run,
  { head, ignored }: Pick<Committed, "head" | "ignored">,
): Promise<Red | null> {
  if (!run.settings.verify_cmd) return null;
  const logName = `gate-${Math.max(run.meter.progress.fields.attempts, 1)}.log`;
  // The setup's files were noted when the worktree was made.
  const installedAt = run.row.resumed ? run.row.start_sha : run.head;
  const { paths, altered } = unfitForGate(run, ignored);
  const reinstall = altered || (setupOf(run) && (await run.mirror.changedPaths(installedAt, head)).some(steersSetup));
  const hidden = setAside(run, paths);
  try {
    const red = (reinstall && (await setUp(run))) || (await inTurn(run, () => runGate(run, "gate", logName, head)));
    return red && { ...red, output: red.output + hiddenFilesNote(hidden, altered) };
  } finally {
    putBack(run);
  }
}
