import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { SECOND } from "../rules/time.ts";
import { signal } from "./exec.ts";
import { ask, type Identity, isAlive, LINUX, pidOf, procStat } from "./identity.ts";
import type { Command } from "./sandbox.ts";

/** The variable that marks a run's processes. It survives `setsid` and the death of every parent. */
const MARK = "AFK_RUN";

/** Longer than the INT, TERM, KILL ladder that the session climbs when it is told to end. */
const SESSION_GRACE = 12 * SECOND;
/** A process that outlives KILL for this long is stuck in the kernel or belongs to another user. */
const KILL_WAIT = 2 * SECOND;

export type Process = { pid: number; parent: number; group: number; started: number; name: string; marked: boolean };

/**
 * Daemons such as Redis write over their environment, so on Linux a run has a second mark: a number in the limit on
 * file locks, which every child inherits and the kernel no longer enforces.
 */
function limitFor(mark: string): string {
  return `${BigInt.asUintN(62, BigInt(Bun.hash(mark)))}`;
}

/** The same command, with marks that all its processes will carry. */
export function withMark({ argv, env, cwd }: Command, mark: string): Command {
  const prlimit = LINUX && Bun.which("prlimit", { PATH: "/usr/bin:/bin" });
  const prefix = prlimit ? [prlimit, `--locks=${limitFor(mark)}:`, "--"] : [];
  return { argv: [...prefix, ...argv], env: { ...env, [MARK]: mark }, cwd };
}

function carries(pid: number, mark: string): boolean {
  const read = (file: string): string => readFileSync(`/proc/${pid}/${file}`, "latin1");
  try {
    return read("limits").includes(` ${limitFor(mark)} `) || `\0${read("environ")}`.includes(`\0${MARK}=${mark}\0`);
  } catch {
    return false; // Gone, or another user's.
  }
}

function listFromProc(mark: string): Process[] {
  return readdirSync("/proc").flatMap((entry) => {
    const pid = Number(entry);
    const stat = pid ? procStat(pid) : null;
    if (!stat || stat.ended || stat.kernel) return [];
    return { pid, ...stat, marked: carries(pid, mark) };
  });
}

/** Reads `ps -o pid=,ppid=,pgid=,state=,lstart=,command=`, where the environment follows the command. */
export function parsePs(text: string, mark: string): Process[] {
  return text.split("\n").flatMap((line) => {
    const [pid, parent, group, state = "Z", ...rest] = line.trim().split(/\s+/);
    if (!Number(pid) || state.startsWith("Z")) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started: Date.parse(rest.slice(0, 5).join(" ")),
      name: basename(rest[5] ?? ""),
      marked: rest.includes(`${MARK}=${mark}`),
    };
  });
}

function listProcesses(mark: string): Process[] {
  if (LINUX) return listFromProc(mark);
  return parsePs(ask("/bin/ps", "-axwwE", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="), mark);
}

/** Lists the living processes of a run, parents first. */
export type Tree = () => Process[];

/**
 * The processes that carry `mark`, `root` and its group, and all that descend from those; never the caller or its
 * ancestors. A process that was seen once stays a member, even after its parent has gone.
 */
export function treeOf(mark: string, root: number | null): Tree {
  const seen = new Map<number, number>();
  return () => {
    const all = new Map(listProcesses(mark).map((each) => [each.pid, each]));
    for (let own = all.get(process.pid); own; own = all.get(own.parent)) all.delete(own.pid);
    const others = [...all.values()].sort((a, b) => a.started - b.started);
    const members = new Set(
      others.filter(({ pid, group, started, marked }) => {
        return marked || pid === root || group === root || seen.get(pid) === started;
      }),
    );
    for (const { pid, started } of members) {
      seen.set(pid, started);
      for (const other of others) if (other.parent === pid || other.group === pid) members.add(other);
    }
    return [...members];
  };
}

/** Kills until a listing is empty, since a member may fork between the listing and the signal. */
export async function killTree(tree: Tree): Promise<boolean> {
  const giveUp = performance.now() + KILL_WAIT;
  for (let members = tree(); members.length > 0; members = tree()) {
    for (const { pid } of members) signal(pid, "SIGKILL");
    if (performance.now() > giveUp) return false;
    await Bun.sleep(2);
  }
  return true;
}

/** Asks a run's session to end, then kills all that is left of the run. True when nothing is. */
export async function endRun(mark: string, session: Identity | null): Promise<boolean> {
  if (!session || !isAlive(session)) return killTree(treeOf(mark, null));
  const pid = pidOf(session);
  const tree = treeOf(mark, pid);
  // Listing now also notes the descendants that nothing will tie to the run once the session has gone.
  if (tree().some((member) => member.pid === pid)) {
    signal(pid, "SIGTERM");
    signal(pid, "SIGCONT");
    const giveUp = performance.now() + SESSION_GRACE;
    while (isAlive(session) && performance.now() < giveUp) await Bun.sleep(LINUX ? 3 : 50);
  }
  return killTree(tree);
}

/** Keeps a Mac from idle sleep for as long as this process lives. */
export function keepAwake(): void {
  if (process.platform !== "darwin") return;
  const argv = ["/usr/bin/caffeinate", "-i", "-w", `${process.pid}`];
  // With no environment it carries no mark, so the end of one command does not end it.
  Bun.spawn(argv, { env: {}, stdio: ["ignore", "ignore", "ignore"] }).unref();
}
