import { readText } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import { isAlive } from "../host/identity.ts";
import { readVerdict, runFiles } from "../session/contract.ts";

/** How an active run stands. All but a `working` one wait only for the reap tick. */
export function standingOf(home: Home, id: string): "working" | "green" | "over" | "dead" {
  const session = readText(runFiles(home, id).session);
  // A session writes its verdict before it dies, so the verdict is read last.
  const isDead = session !== null && !isAlive(session);
  const verdict = readVerdict(home, id);
  if (verdict) return verdict.outcome === "green" ? "green" : "over";
  return isDead ? "dead" : "working";
}
