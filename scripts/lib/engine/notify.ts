import { closeSync, openSync } from "node:fs";
import { exec } from "../host/exec.ts";
import { shellArgv } from "../host/shell.ts";
import type { Notice } from "../rules/state.ts";
import { SECOND } from "../rules/time.ts";
import type { Engine } from "./engine.ts";

const NOTIFY_TIMEOUT = 10 * SECOND;

/** False when the command hung. */
async function send({ home, faults }: Engine, command: string, { seq: _, ...notice }: Notice): Promise<boolean> {
  const { describeNotice } = await import("../text/notices.ts");
  const stdin = `${JSON.stringify({ ...notice, text: describeNotice(notice) })}\n`;
  const into = openSync("/dev/null", "w");
  const result = await exec(shellArgv(command), { stdin, into, cwd: home.root, timeout: NOTIFY_TIMEOUT })
    .catch(() => null)
    .finally(() => closeSync(into));
  if (result?.code === 0) return true;
  const how = result
    ? `exited with ${result.code}: ${result.stderr.trim().slice(-300) || "no message"}`
    : `gave no answer in ${NOTIFY_TIMEOUT / SECOND}s`;
  const message = `notify_cmd ${how}. Next: try it by hand, with a line of JSON on its standard input`;
  if (!faults.some((fault) => fault.message === message)) faults.push({ repo: null, message });
  return result !== null;
}

/** Each notice is marked as sent before its command runs: one that hangs or fails is not repeated all night. */
export async function sendNotices(engine: Engine): Promise<void> {
  const { config, ledger } = engine;
  const command = config.host.notify_cmd;
  const notices = [...ledger.read().notices];
  // Under broken settings there may be a command after all.
  if (notices.length === 0 || config.problems.some(({ repo }) => repo === null)) return;
  if (!command) return ledger.write(() => [{ type: "notified", upto: notices.at(-1)?.seq ?? 0 }]);

  // One line of the logs can give two notices, which are marked together.
  for (const [upto, group] of Map.groupBy(notices, ({ seq }) => seq)) {
    await ledger.write(() => [{ type: "notified", upto }]);
    const answered = [];
    for (const notice of group) answered.push(await send(engine, command, notice));
    // The rest wait for the next tick, so that a hung command holds up no tick for long.
    if (answered.includes(false)) return;
  }
}
