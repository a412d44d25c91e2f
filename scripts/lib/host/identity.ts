import { readFileSync } from "node:fs";
import { codeOf } from "../rules/errors.ts";

/** A process as `pid_start_boot`. A pid alone is reused; the three together are not. Usable as a file name. */
export type Identity = string;

const LINUX = process.platform === "linux";

function ask(...argv: string[]): string {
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

/** The fields of `/proc/<pid>/stat` from the state on, or null when the process is gone. */
export function procStat(pid: number): string[] | null {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ESRCH") return null;
    throw error;
  }
}

/** Null for a process that is gone or a zombie. */
export function identityOf(pid: number): Identity | null {
  const [state, ...rest] =
    (LINUX ? procStat(pid) : ask("/bin/ps", "-o", "state=,lstart=", "-p", `${pid}`).split(/\s+/)) ?? [];
  if (!state || /^[ZX]/.test(state)) return null;
  return `${pid}_${LINUX ? rest[18] : rest.join("").replace(/\W/g, "")}_${bootId()}`;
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
