import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { readPart } from "../host/files.ts";
import type { AgentEnding, Usage } from "../rules/attempt.ts";
import type { Driver, Exit, Reader } from "./driver.ts";
import { abnormal } from "./ending.ts";
import { amount, endOf, oneLine } from "./events.ts";
import { placeFile } from "./folder.ts";

const MAX_STATUS_BYTES = 64 * 1024;
const UNKNOWN: Usage = { cost_usd: null, models: [], subagents: 0, peak_context: null };

/** The last `key=value` line wins. */
function statusValue(status: string, key: string): string | null {
  const line = status.split("\n").findLast((each) => each.startsWith(`${key}=`));
  return line?.slice(key.length + 1).trim() || null;
}

function endingOf({ cut, signal, code, complaint }: Exit): AgentEnding {
  if (cut) return cut;
  // The sandbox, like a shell, reports a death by signal n as 128 + n.
  const killer = signal ?? Object.entries(constants.signals).find(([, number]) => code === 128 + number)?.[0];
  if (killer) return abnormal(`build_cmd was killed by ${killer}`);
  return code === 0
    ? { kind: "normal" }
    : { kind: "gave_up", reason: complaint || `build_cmd exited with code ${code}` };
}

function buildReader(statusFile: string): Reader {
  let tail = "";
  return {
    read(line) {
      if (line.trim()) tail = endOf(tail ? `${tail}\n${line}` : line);
    },
    phase: () => "working",
    usage: () => UNKNOWN,
    result(exit) {
      const status = readPart(statusFile, MAX_STATUS_BYTES, "end") ?? "";
      const cost = statusValue(status, "cost")?.replace(/^\$(?=.)/, "");
      const resume = statusValue(status, "resume");
      const usage = { ...UNKNOWN, cost_usd: amount(Number(cost)) };
      return { ending: endingOf(exit), usage, lastWords: tail, resume: resume && oneLine(resume) };
    },
  };
}

/** `build_cmd`: any program that puts commits in the worktree. It may work elsewhere, so silence means nothing. */
export const build: Driver = ({ settings, sandbox, folder, keys, number, prompt, briefFile, issue, gateLog }) => {
  const contract = {
    AFK_PROMPT_FILE: placeFile(folder, "prompt.md", `${prompt}\n\n${readFileSync(briefFile, "utf8")}`),
    AFK_TICKET: issue.number,
    // No variable can hold a NUL.
    AFK_TITLE: issue.title.replaceAll("\0", ""),
    AFK_ATTEMPT: String(number),
    AFK_BRANCH: issue.branch,
    AFK_BASE: issue.base,
    AFK_GATE_LOG: gateLog === null ? "" : placeFile(folder, "gate.log", gateLog),
    AFK_STATUS_FILE: placeFile(folder, "status", ""),
  };
  const command = sandbox.wrap(["bash", "-c", "--", settings.build_cmd ?? ""], { env: { ...keys, ...contract } });
  return { command, reader: buildReader(contract.AFK_STATUS_FILE) };
};
