import { readFileSync } from "node:fs";
import { codeOf } from "../rules/errors.ts";

/** A process as `pid_start_boot`. A pid alone is reused; the three together are not. Usable as a file name. */
export type Identity = string;

export const LINUX = process.platform === "linux";

/** What a system tool prints, in a fixed locale and time zone. */
export function ask(...argv: string[]): string {
  return Bun.spawnSync(argv, { env: { LC_ALL: "C", TZ: "UTC" } })
    .stdout.toString()
    .trim();
}

let boot: string | undefined;

function bootId(): string {
  boot ??= (
    LINUX
      ? readFileSync("/proc/sys/kernel/random/boot_id", "utf8")
      : ask("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid")
  )
    .replace(/\W/g, "")
    .slice(0, 12);
  return boot;
}

type Stat = { name: string; ended: boolean; parent: number; group: number; kernel: boolean; started: number };

const PF_KTHREAD = 0x200000;

/** What `/proc/<pid>/stat` says, or null when the process is gone or the system hides it from this user. */
export function procStat(pid: number): Stat | null {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const nameEnd = stat.lastIndexOf(")");
    const fields = stat.slice(nameEnd + 2).split(" ", 20);
    return {
      name: stat.slice(stat.indexOf("(") + 1, nameEnd),
      ended: fields[0] === "Z" || fields[0] === "X",
      parent: Number(fields[1]),
      group: Number(fields[2]),
      kernel: (Number(fields[6]) & PF_KTHREAD) !== 0,
      started: Number(fields[19]),
    };
  } catch (error) {
    if (["ENOENT", "ESRCH", "EPERM"].includes(codeOf(error) ?? "")) return null;
    throw error;
  }
}

function startOf(pid: number): string | null {
  if (LINUX) {
    const stat = procStat(pid);
    return stat && !stat.ended ? `${stat.started}` : null;
  }
  const [state, ...started] = ask("/bin/ps", "-o", "state=,lstart=", "-p", `${pid}`).split(/\s+/);
  return state && !state.startsWith("Z") ? started.join("").replace(/\W/g, "") : null;
}

/** Null for a process that is gone or a zombie. */
export function identityOf(pid: number): Identity | null {
  const started = startOf(pid);
  return started && `${pid}_${started}_${bootId()}`;
}

let own: Identity | undefined;

export function self(): Identity {
  own ??= identityOf(process.pid) as Identity;
  return own;
}

export function pidOf(identity: Identity): number {
  return Number.parseInt(identity, 10);
}

export function isAlive(identity: Identity): boolean {
  const pid = pidOf(identity);
  return pid > 0 && identityOf(pid) === identity;
}

export function isFromEarlierBoot(identity: Identity): boolean {
  return !identity.endsWith(`_${bootId()}`);
}
