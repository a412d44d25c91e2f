import { mkdirSync } from "node:fs";
import { readPart } from "../host/files.ts";
import type { Command } from "../host/sandbox.ts";
import { supervise } from "../host/supervise.ts";
import type { AgentResult, Limit } from "../rules/attempt.ts";
import { Failure } from "../rules/errors.ts";
import { formatDuration, MINUTE, SECOND } from "../rules/time.ts";
import { build } from "./build.ts";
import { claude, interactiveClaude } from "./claude.ts";
import { codex, interactiveCodex } from "./codex.ts";
import type { AgentPlace, Attempt, Exit, Phase } from "./driver.ts";
import { oneLine, SESSION_ID } from "./events.ts";

export { userConfigDir } from "./config-dir.ts";
export type { AgentPlace, AgentSettings, Attempt } from "./driver.ts";
export { checkLogin } from "./login.ts";
export { agentProblem } from "./problem.ts";
export { renderLine } from "./render.ts";
export { isAgentVariable } from "./variables.ts";

const CLIS = {
  claude: { driver: claude, interactive: interactiveClaude },
  codex: { driver: codex, interactive: interactiveCodex },
};

/** How long each phase may last. A CLI can hang after its result, and Codex reconnects for ever, never silent. */
const PATIENCE: Record<Phase, number | null> = { working: null, finished: 5 * SECOND, retrying: 5 * MINUTE };

function cutBy(by: Limit, { timeout, settings }: Attempt): Exit["cut"] {
  const reasons = {
    timeout: `it was still working after ${formatDuration(timeout)}`,
    silence: `it printed nothing for ${formatDuration(settings.silence_timeout)}`,
    aborted: "it was stopped",
  };
  return { kind: "cut", by, reason: reasons[by] };
}

function lastLine(file: string): string {
  return oneLine((readPart(file, 4096, "end") ?? "").trimEnd().split("\n").at(-1) ?? "");
}

/** Runs one fresh agent to its end, and leaves no process behind. */
export async function runAgent(attempt: Attempt): Promise<AgentResult> {
  const { settings, mark, log, errorLog, timeout } = attempt;
  mkdirSync(attempt.folder, { recursive: true });
  const { command, reader, stdin, silence } = (settings.build_cmd ? build : CLIS[settings.agent].driver)(attempt);

  const stalled = new AbortController();
  let timer: Timer | undefined;
  let told = JSON.stringify(reader.usage());
  function onLine(line: string): void {
    const before = reader.phase();
    reader.read(line);
    if (reader.phase() !== before) {
      clearTimeout(timer);
      const patience = PATIENCE[reader.phase()];
      if (patience) timer = setTimeout(() => stalled.abort(), Math.min(patience, settings.silence_timeout));
    }
    const usage = reader.usage();
    if (JSON.stringify(usage) === told) return;
    told = JSON.stringify(usage);
    attempt.onUsage(usage);
  }

  const signal = AbortSignal.any([attempt.signal, stalled.signal]);
  const options = { mark, log, errorLog, stdin, timeout, silence, signal, onLine };
  const end = await supervise(command, options).finally(() => clearTimeout(timer));
  const limit = end.limit === "aborted" && !attempt.signal.aborted ? "silence" : end.limit;
  const cut = limit && cutBy(limit, attempt);
  const result = reader.result({ code: end.code, signal: end.signal, cut, complaint: lastLine(errorLog) });
  if (JSON.stringify(result.usage) !== told) attempt.onUsage(result.usage);
  return result;
}

/** The agent for a person at a terminal. A `build_cmd` has no conversation, so its `resume` text is not used. */
export function interactiveAgent(place: AgentPlace, resume: string | null): Command {
  const id = place.settings.build_cmd ? null : resume;
  if (id !== null && !SESSION_ID.test(id)) {
    throw new Failure(`${JSON.stringify(id)} is not a ${place.settings.agent} session id, so it cannot be resumed`);
  }
  mkdirSync(place.folder, { recursive: true });
  return CLIS[place.settings.agent].interactive(place, id);
}
