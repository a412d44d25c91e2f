/** One run as the report has it, and the sums over several. */
import type { Engine } from "../engine/engine.ts";
import { redactorFor } from "../engine/secrets.ts";
import { hasEnded, type Phase, type Row } from "../rules/run.ts";
import { firstRunFiles, readOutbox, readProgress } from "../session/contract.ts";
import { logsOf } from "./logs.ts";
import { total } from "./words.ts";

export type RunReport = Awaited<ReturnType<typeof reportRun>>;

export type Usage = ReturnType<typeof usageOf>;

/** An agent may have copied a secret into a note, and a report gets passed on. */
async function journalOf(engine: Engine, row: Row): Promise<string[]> {
  const notes = row.source ? readOutbox(firstRunFiles(engine.home, row).outbox) : [];
  const texts = notes.filter(({ type }) => type === "note").map(({ text }) => text);
  return texts.length > 0 ? texts.map(await redactorFor(engine, row)) : [];
}

export async function reportRun(engine: Engine, stored: Row, now: number) {
  const row = hasEnded(stored) ? stored : { ...stored, ...readProgress(engine.home, stored.id)?.fields };
  const { id, repo, issue = null, kind, title = "", outcome, reason = null, started_at, ended_at = null } = row;
  const { attempts = 0, models = [], peak_context = null, cost_usd = null, phases = {}, continues = null } = row;
  const duration_ms = Math.max((ended_at ? Date.parse(ended_at) : now) - Date.parse(started_at), 0);
  return {
    ...{ id, repo, issue, kind, title, outcome, reason, continues, started_at, ended_at },
    ...{ attempts, models, peak_context, cost_usd, duration_ms, phases },
    journal: await journalOf(engine, row),
    logs: logsOf(engine.home, id),
  };
}

/** A row holds only what its own run used, so nothing counts twice. */
export function usageOf(runs: RunReport[]) {
  const phases: Partial<Record<Phase, number>> = {};
  for (const run of runs) {
    for (const [phase, ms] of Object.entries(run.phases) as [Phase, number][])
      phases[phase] = (phases[phase] ?? 0) + ms;
  }
  return {
    attempts: total(runs.map(({ attempts }) => attempts)) ?? 0,
    models: [...new Set(runs.flatMap(({ models }) => models))],
    peak_context: runs.reduce((peak, run) => Math.max(peak, run.peak_context ?? 0), 0) || null,
    cost_usd: total(runs.map(({ cost_usd }) => cost_usd)),
    /** Runs whose agent reported no cost, and which `cost_usd` therefore lacks. */
    unpriced_runs: runs.filter(({ attempts, cost_usd }) => attempts > 0 && cost_usd === null).length,
    duration_ms: total(runs.map(({ duration_ms }) => duration_ms)) ?? 0,
    phases,
  };
}
