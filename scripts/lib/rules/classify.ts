import type { Obstacle } from "./attempt.ts";
import type { PullRequest } from "./issue.ts";
import { MINUTE } from "./time.ts";

/** A live session beats every few seconds. One that has not for this long was suspended with its host. */
export const SLEEP_GAP = MINUTE;

/** What the reaper read about an active row, in this order. */
export type Probe<Verdict> = {
  /** The launcher, or after it the waiting parent, is alive. */
  guarded: boolean;
  session: "unrecorded" | "alive" | "dead" | "rebooted";
  verdict: Verdict | null;
  /** An open or merged pull request from this claim's branch. */
  pull: PullRequest | null | "unreadable";
  /** The session's last sign of life. */
  beat: number;
  /** Set when the disk has no room left. */
  fullDisk: Obstacle | null;
  deadline: number | null;
  now: number;
};

export type Classification<Verdict> =
  | { is: "running" }
  | { is: "pull"; pull: PullRequest }
  | { is: "verdict"; verdict: Verdict }
  | { is: "ended"; outcome: "launch_failed" | "death" | "timeout" | "deferred"; reason: string; obstacle?: Obstacle };

/** The classification table of docs/how-a-run-is-decided.md. The first match wins. */
export function classify<Verdict>(probe: Probe<Verdict>): Classification<Verdict> {
  const { session, pull, verdict, fullDisk, deadline, now } = probe;
  if (session === "unrecorded") {
    if (probe.guarded) return { is: "running" };
    const reason = "the launch broke off before its session started";
    return { is: "ended", outcome: "launch_failed", reason, obstacle: { cause: "launch", reason } };
  }
  if (pull && pull !== "unreadable") return { is: "pull", pull };
  if (verdict) return { is: "verdict", verdict };
  if (session !== "alive") {
    if (pull === "unreadable") return { is: "running" };
    if (session === "rebooted") return { is: "ended", outcome: "deferred", reason: "the host rebooted" };
    if (fullDisk) return { is: "ended", outcome: "deferred", reason: fullDisk.reason, obstacle: fullDisk };
    return { is: "ended", outcome: "death", reason: "the session died without a verdict" };
  }
  if (deadline === null || now < deadline) return { is: "running" };
  if (probe.beat < deadline && now - probe.beat > SLEEP_GAP)
    return { is: "ended", outcome: "deferred", reason: "the host slept" };
  return { is: "ended", outcome: "timeout", reason: "the run's budget ran out" };
}

/**
 * The pull request that ends a run. A claim is only taken while its branch does not exist, so an open one is this
 * claim's; a merged one may be left from an earlier claim.
 */
export function pullOfRun(pulls: PullRequest[], startedAt: string, pushed?: string): PullRequest | null {
  const isOurs = (pull: PullRequest): boolean =>
    pull.head === pushed || Date.parse(pull.createdAt) >= Date.parse(startedAt);
  // One that afk opened and a person closed before the row was written must not be opened again.
  const counts = (pull: PullRequest): boolean => (pull.state === "merged" ? isOurs(pull) : pull.head === pushed);
  return pulls.find((pull) => pull.state === "open") ?? pulls.find(counts) ?? null;
}
