import { mkdirSync, mkdtempSync, rmdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Failure } from "../rules/errors.ts";
import { exec } from "./exec.ts";
import { listFolder, readPart, readText } from "./files.ts";
import { LINUX } from "./identity.ts";
import { bubblewrapArgv, bubblewrapFix, NO_SANDBOX } from "./sandbox/bubblewrap.ts";
import { cacheVariables } from "./sandbox/caches.ts";
import { look, trace, withinAny } from "./sandbox/paths.ts";
import { seatbeltArgv } from "./sandbox/seatbelt.ts";
import { type Rule, standingRules, traceGrant, type View, viewOf, writableOf } from "./sandbox/view.ts";

/** Of two paths the deeper one decides; on the same path `hide` beats `write`, which beats `read`. */
export type SandboxSpec = {
  enabled: boolean;
  cwd: string;
  write: string[];
  read: string[];
  hide: string[];
  /** A writable folder for package managers. It is made if missing; any other missing path is passed over. */
  cache: string;
  env: Record<string, string>;
};

/** Shows `from` at `to` for one command. */
export type Mount = { from: string; to: string; write: boolean };

export type Command = { argv: string[]; env: Record<string, string>; cwd: string };

export type Sandbox = {
  enabled: boolean;
  wrap(argv: string[], extra?: { env?: Record<string, string>; mounts?: Mount[]; terminal?: boolean }): Command;
};

/** A symlink where a mount is to go was planted, or stood in for it before. Either way it must not be followed. */
function clearMountPoint({ from, to }: Mount, writable: string[]): void {
  if (from === to) return;
  const path = join(traceGrant(dirname(to), writable).path, basename(to));
  if (withinAny(path, writable) && look(path)?.isSymbolicLink()) rmSync(path);
}

/** Stands in for a mount where there are none. It never replaces anything that has content. */
function link({ from, to }: Mount): void {
  if (from === to || !look(from)) return;
  const stats = look(to);
  if (stats?.isDirectory() && listFolder(to).length === 0) rmdirSync(to);
  else if (stats?.isSymbolicLink() || readPart(to, 1, "start") === "") rmSync(to);
  else if (stats) return;
  mkdirSync(dirname(to), { recursive: true });
  symlinkSync(from, to);
}

/** Seatbelt cannot replace `/tmp`, so the sandbox gets a folder of its own. */
function privateTemp(): string {
  const folder = mkdtempSync(join(tmpdir(), "afk-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function confine(view: View, cwd: string, terminal: boolean): string[] {
  return LINUX ? bubblewrapArgv(view, cwd, terminal) : seatbeltArgv(view);
}

function openConfined(given: SandboxSpec): Sandbox["wrap"] {
  const temp = LINUX ? "/tmp" : privateTemp();
  const spec = LINUX ? given : { ...given, write: [...given.write, temp] };
  const env = {
    // Root has no capabilities inside, so tar cannot give files away.
    ...(process.getuid?.() === 0 && { TAR_OPTIONS: "--no-same-owner" }),
    // mise's record of trusted folders is hidden.
    MISE_TRUSTED_CONFIG_PATHS: spec.cwd,
    ...spec.env,
    ...cacheVariables(spec.cache, spec.env),
    TMPDIR: temp,
  };
  let standing: Rule[] | undefined;
  return (argv, { env: extra, mounts = [], terminal = false } = {}) => {
    mkdirSync(spec.cache, { recursive: true });
    standing ??= standingRules(spec);
    for (const mount of mounts) clearMountPoint(mount, writableOf(spec));
    const view = viewOf(spec, standing, mounts);
    if (!LINUX) mounts.forEach(link);
    const prefix = confine(view, trace(spec.cwd).path, terminal);
    return { argv: [...prefix, ...argv], env: { ...env, ...extra }, cwd: spec.cwd };
  };
}

export function openSandbox(spec: SandboxSpec): Sandbox {
  if (spec.enabled) return { enabled: true, wrap: openConfined(spec) };
  return {
    enabled: false,
    wrap(argv, extra = {}) {
      extra.mounts?.forEach(link);
      return { argv, env: { ...spec.env, ...extra.env }, cwd: spec.cwd };
    },
  };
}

/** Why no sandbox can start on this host, with the fix; null when one can. */
export async function sandboxProblem(): Promise<string | null> {
  try {
    const argv = [...confine({ rules: [], links: [] }, "/", false), "/bin/sh", "-c", ":"];
    const { code, stderr } = await exec(argv, { cwd: "/", env: {} });
    if (code === 0) return null;
    const fix = LINUX
      ? bubblewrapFix(stderr, readText("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")?.trim() === "1")
      : "run afk outside any other sandbox";
    return `the sandbox cannot start (${stderr.trim() || `exit ${code}`}). Next: ${fix}, ${NO_SANDBOX}`;
  } catch (error) {
    if (error instanceof Failure) return error.message;
    throw error;
  }
}
