import { writeJson } from "../host/files.ts";
import type { Usage } from "../rules/attempt.ts";
import type { Phase } from "../rules/run.ts";
import type { Progress } from "./contract.ts";

export type Meter = ReturnType<typeof openMeter>;

function sum(a: Usage, b: Usage): Usage {
  return {
    cost_usd: (a.cost_usd ?? 0) + (b.cost_usd ?? 0) || null,
    models: [...new Set([...a.models, ...b.models])],
    subagents: a.subagents + b.subagents,
    peak_context: Math.max(a.peak_context ?? 0, b.peak_context ?? 0) || null,
  };
}

/** Keeps `progress.json` true: the phase, the time in each, and what the agents have used. */
export function openMeter(file: string) {
  let earlier: Usage = { cost_usd: null, models: [], subagents: 0, peak_context: null };
  const phases: Partial<Record<Phase, number>> = {};
  const progress: Progress = {
    beat: Date.now(),
    fields: { attempts: 0, ...earlier, phases },
    spent: false,
    unpriced: false,
  };
  const { fields } = progress;
  let since = performance.now();

  function write(): void {
    const now = performance.now();
    if (fields.phase) phases[fields.phase] = Math.round((phases[fields.phase] ?? 0) + now - since);
    since = now;
    try {
      writeJson(file, progress);
    } catch {
      // A full disk is for the step that needs the room to report.
    }
  }

  return {
    progress,
    write,

    enter(phase: Phase, log?: string): void {
      write();
      Object.assign(fields, { phase, log });
      write();
    },

    /** Until the attempt reports its cost, it counts as spent and unpriced. `free`: it never reached a model. */
    beginAttempt() {
      const before = { spent: progress.spent, unpriced: progress.unpriced };
      fields.attempts++;
      Object.assign(progress, { spent: true, unpriced: true });
      return {
        number: fields.attempts,
        update: (usage: Usage): void => void Object.assign(fields, sum(earlier, usage)),
        end(usage: Usage, free: boolean, resume: string | null): void {
          earlier = sum(earlier, usage);
          Object.assign(fields, earlier, resume && { resume });
          Object.assign(progress, free ? before : { unpriced: before.unpriced || usage.cost_usd === null });
          write();
        },
      };
    },
  };
}
