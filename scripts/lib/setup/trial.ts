/** Tries a repo's setup and gate on its base as a run would, with no row, claim or agent. */
import { join } from "node:path";
import { sandboxFor, sessionEnv } from "../engine/confine.ts";
import type { Engine } from "../engine/engine.ts";
import { type Ground, onBase } from "../engine/footing.ts";
import { newId } from "../engine/launch.ts";
import { scriptArgv } from "../host/home.ts";
import { Failure } from "../rules/errors.ts";
import type { Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { formatDuration } from "../rules/time.ts";
import type { Red } from "../session/command.ts";
import type { Brief } from "../session/contract.ts";
import { lastLines } from "../text/safe.ts";

export type RedTrial = Red & { phase: "setup" | "gate"; log: string };

/** As much of a row as a worktree and a sandbox need. It is never logged. */
export function trialRow({ config }: Engine, { name }: RepoSettings): Row {
  const about = { repo: name, issue: null, kind: "manual" } as const;
  const id = newId(about).replace("-manual-", "-trial-");
  return { ...about, id, branch: `afk-${id}`, worktree: join(config.host.worktree_dir, id) } as Row;
}

/** The mirror must have the base. A green result spares the first run its own gate of that tree. */
export async function tryGate(
  engine: Engine,
  settings: RepoSettings,
  ground: Ground,
): Promise<{ red: RedTrial | null; took: string }> {
  const start = onBase(ground);
  const row = { ...trialRow(engine, settings), ...start.row };
  const sandbox = sandboxFor(engine, settings, row);
  const brief: Brief = {
    row,
    settings,
    work: { do: "regate" },
    head: ground.tip,
    branches: start.branches,
    text: "",
    sandbox,
  };
  const began = Date.now();
  // A process of its own, since a session's steps take the environment that they find.
  const child = Bun.spawn(scriptArgv("lib/setup/trial-session.ts", engine.home.root), {
    env: sessionEnv(engine, settings, row, false),
    cwd: "/",
    stdio: ["pipe", "pipe", "pipe"],
  });
  await child.stdin.write(`${JSON.stringify(brief)}\n`);
  await child.stdin.flush();
  const [code, answer, complaint] = await Promise.all([
    child.exited,
    new Response(child.stdout).text(),
    new Response(child.stderr).text(),
  ]);
  if (code !== 0) throw new Failure(`the gate could not be tried: ${complaint.trim() || `exit ${code}`}`);
  return { red: JSON.parse(answer), took: formatDuration(Date.now() - began) };
}

export function describeRed({ reason, output, log }: RedTrial): string {
  const tail = lastLines(output.trimEnd(), 12).replace(/^/gm, "  | ");
  return `${reason} (log: ${log})${output.trim() && `\n${tail}`}`;
}
