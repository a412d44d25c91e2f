/** What every step of a session works with. */
import { join } from "node:path";
import { isAgentVariable } from "../agent/variables.ts";
import { type Mirror, openMirror } from "../git/mirror.ts";
import { openWorktree, type Worktree } from "../git/worktree.ts";
import type { Home } from "../host/home.ts";
import { openSandbox, type Sandbox } from "../host/sandbox.ts";
import { type Brief, firstRunFiles, type RunFiles, runFiles } from "./contract.ts";
import type { Meter } from "./meter.ts";

export type Run = Brief & {
  home: Home;
  files: RunFiles;
  /** Those of the run that made the worktree. */
  first: RunFiles;
  mirror: Mirror;
  box: Sandbox;
  tree: Worktree;
  /** Variables for the agent alone. */
  keys: Record<string, string>;
  meter: Meter;
  /** Fires, with a verdict as its reason, when the run must end now. */
  signal: AbortSignal;
};

export function openRun(home: Home, brief: Brief, meter: Meter, signal: AbortSignal): Run {
  const { row, settings } = brief;
  const [files, first] = [runFiles(home, row.id), firstRunFiles(home, row)];
  const { shared = [], keys = [] } = Object.groupBy(Object.entries(process.env as Record<string, string>), ([name]) =>
    isAgentVariable(name) && !settings.env.includes(name) ? "keys" : "shared",
  );
  const env = { ...Object.fromEntries(shared), PATH: `${files.tools}:${process.env.PATH}` };
  const box = openSandbox({ ...brief.sandbox, env });
  const mirror = openMirror(home, row.repo);
  const tree = openWorktree(row.worktree, box, mirror);
  return { ...brief, home, files, first, mirror, box, tree, keys: Object.fromEntries(keys), meter, signal };
}

export function logOf(run: Run, name: string): string {
  return join(run.files.folder, name);
}
