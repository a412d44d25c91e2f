// A session's waiting parent. However the session ends, the ticks run at once, so that cron is only the safety net.
// Its orders come on standard input, once the launcher has recorded it as the run's start guard.
import { openSync, writeFileSync } from "node:fs";
import { findHome, scriptArgv } from "../host/home.ts";
import { runFiles } from "../session/contract.ts";
import { wake } from "./tick.ts";

export type ParentOrders = { id: string; env: Record<string, string>; launch: boolean };

const { id, env, launch }: ParentOrders = await Bun.stdin.json();
const home = findHome();
const files = runFiles(home, id);
try {
  const log = openSync(files.log, "a");
  const argv = scriptArgv("session.ts", home.root, id);
  await Bun.spawn(argv, { env, cwd: "/", stdio: ["ignore", log, log], detached: true }).exited;
} finally {
  // An empty record guards nothing, and emptying a file needs no room on the disk.
  writeFileSync(files.parent, "");
  await wake(home, "reap", process.env, true);
  if (launch) await wake(home, "launch", process.env, true);
  await wake(home, "janitor", process.env, false);
}
