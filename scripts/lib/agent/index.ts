import { mkdirSync } from "node:fs";
import { readPart } from "../host/files.ts";
import { scriptArgv } from "../host/home.ts";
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
import { withLogin } from "./shared-login.ts";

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
const TAIL_BYTES = 4096;

function cutBy(by: Limit, { timeout, settings }: Attempt): Exit["cut"] {
  const reasons = {
    timeout: `it was still working after ${formatDuration(timeout)}`,
    silence: `it printed nothing for ${formatDuration(settings.silence_timeout)}`,
    aborted: "it was stopped",
  };
  return { kind: "cut", by, reason: reasons[by] };
}

/** The last line that a log gained since it had the size `before`. It may have been cut down meanwhile. */
function lastLine(file: string, before: number): string {
  const gained = Bun.file(file).size - before;
  const tail = readPart(file, gained < 0 ? TAIL_BYTES : Math.min(gained, TAIL_BYTES), "end") ?? "";
  return oneLine(tail.trimEnd().split("\n").at(-1) ?? "");
}

/** Runs one fresh agent to its end, and leaves no process behind. */
export async function runAgent(attempt: Attempt): Promise<AgentResult> {
  const { settings, mark, log, errorLog, timeout } = attempt;
  mkdirSync(attempt.folder, { recursive: true });
  const driver = settings.build_cmd ? build : CLIS[settings.agent].driver;
  const { command, loan, reader, stdin, silence } = driver(attempt);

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

  const errorsBefore = Bun.file(errorLog).size;
  const signal = AbortSignal.any([attempt.signal, stalled.signal]);
  const options = { mark, log, errorLog, stdin, timeout, silence, signal, onLine };
  const end = await withLogin(loan, () => supervise(command, options)).finally(() => clearTimeout(timer));
  const limit = end.limit === "aborted" && !attempt.signal.aborted ? "silence" : end.limit;
  const cut = limit && cutBy(limit, attempt);
  const result = reader.result({
    code: end.code,
    signal: end.signal,
    cut,
    complaint: lastLine(errorLog, errorsBefore),
  });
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
  const { command, loan } = CLIS[place.settings.agent].interactive(place, id);
  if (!loan) return command;
  const argv = scriptArgv("lib/agent/attend.ts", JSON.stringify(loan), ...command.argv);
  // Bun must not take code from the cache that the sandbox can write.
  return { ...command, argv, env: { ...command.env, BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0" } };
}
