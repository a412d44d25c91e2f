import { exec } from "../host/exec.ts";
import { shellArgv } from "../host/shell.ts";
import { Failure } from "../rules/errors.ts";
import { SECOND } from "../rules/time.ts";
import { attempt, type Engine } from "./engine.ts";

const NOTIFY_TIMEOUT = 15 * SECOND;

/** Each notice is marked as sent before its command runs: one that hangs or fails is not repeated all night. */
export async function sendNotices(engine: Engine): Promise<void> {
  const { config, ledger } = engine;
  const command = config.host.notify_cmd;
  const notices = [...ledger.read().notices];
  // Under broken settings there may be a command after all.
  if (notices.length === 0 || config.problems.some(({ repo }) => repo === null)) return;
  if (!command) return ledger.write(() => [{ type: "notified", upto: notices.at(-1)?.seq ?? 0 }]);

  const { describeNotice } = await import("../text/notices.ts");
  // One line of the logs can give two notices, which are marked together.
  for (const [upto, group] of Map.groupBy(notices, ({ seq }) => seq)) {
    await ledger.write(() => [{ type: "notified", upto }]);
    for (const { seq: _, ...notice } of group) {
      const answered = await attempt(engine, null, async () => {
        const stdin = `${JSON.stringify({ ...notice, text: describeNotice(notice) })}\n`;
        const { code, stderr } = await exec(shellArgv(command), {
          stdin,
          cwd: engine.home.root,
          timeout: NOTIFY_TIMEOUT,
        }).catch(() => {
          throw new Failure(`notify_cmd gave no answer in ${NOTIFY_TIMEOUT / SECOND}s. Next: try it by hand`);
        });
        if (code !== 0)
          engine.faults.push({ repo: null, message: `notify_cmd exited with ${code}: ${stderr.trim().slice(-300)}` });
        return true;
      });
      // The rest wait for the next tick, so a hung command costs each tick one time limit.
      if (!answered) return;
    }
  }
}
