import { type AgentPlace, runAgent } from "../agent/index.ts";
import { writeText } from "../host/files.ts";
import type { AgentResult } from "../rules/attempt.ts";
import { briefForAttempt } from "../text/brief.ts";
import { seedPrompt } from "../text/prompt.ts";
import type { Red } from "./command.ts";
import { type Message, readOutbox } from "./contract.ts";
import { logOf, type Run } from "./run.ts";

/** `said` holds what this attempt put in the outbox or on its last line. */
export type Attempted = AgentResult & { said: Pick<Message, "type" | "text">[] };

export function placeOf({ settings, box, row, first, keys }: Run): AgentPlace {
  return { settings, sandbox: box, worktree: row.worktree, folder: first.agent, keys };
}

/** Null when the run has no cap. */
export function moneyLeft({ row, meter }: Run): number | null {
  return row.max_usd === null ? null : row.max_usd - (meter.progress.fields.cost_usd ?? 0);
}

function lastLineOf(words: string): Attempted["said"] {
  const line = words.trim().split("\n").at(-1) ?? "";
  const found = /^[\s*_`>]*AFK:[\s*_`]*(?:(BLOCKED)|ALREADY[ _-]DONE)\b[\s*_`:—-]*(.*?)[*`]*$/i.exec(line);
  return found ? [{ type: found[1] ? "blocked" : "already-done", text: found[2] ?? "" }] : [];
}

/** One fresh agent, which is told what went wrong before it. */
export async function attempt(run: Run, failure: Red | null, prompt = seedPrompt(run.settings)): Promise<Attempted> {
  const { row, settings, signal, meter } = run;
  signal.throwIfAborted();
  const seen = readOutbox(run.first.outbox).at(-1)?.line ?? -1;
  const counter = meter.beginAttempt();
  const { number } = counter;
  const [briefFile, log] = [logOf(run, `brief-${number}.md`), logOf(run, `agent-${number}.jsonl`)];
  writeText(briefFile, briefForAttempt(run.text, failure));
  meter.enter("agent", log);
  const result = await runAgent({
    ...placeOf(run),
    mark: row.id,
    number,
    prompt,
    briefFile,
    log,
    errorLog: logOf(run, `agent-${number}.err`),
    timeout: settings.attempt_timeout,
    maxUsd: moneyLeft(run),
    signal,
    issue: { number: `${row.issue ?? ""}`, title: row.title, branch: row.branch, base: `origin/${row.base}` },
    gateLog: failure?.output ?? null,
    onUsage: counter.update,
  });
  const { usage, ending } = result;
  counter.end(usage, ending.kind === "held" && usage.cost_usd === 0, result.resume);
  signal.throwIfAborted();
  const posted = readOutbox(run.first.outbox).filter(({ line }) => line > seen);
  return { ...result, said: [...lastLineOf(result.lastWords), ...posted] };
}
