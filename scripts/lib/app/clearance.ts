/** What the loop of `afk app` works with, and what it must be sure of before it starts a run. */
import { type Engine, openEngine, repoNamed } from "../engine/engine.ts";
import { runToEnd } from "../engine/follow.ts";
import type { Order } from "../engine/launch.ts";
import { sceneOf } from "../engine/scene.ts";
import { wake } from "../engine/tick.ts";
import type { Journey } from "../ledger/build.ts";
import { admit, type Request } from "../rules/admission.ts";
import { type Build, Stopped } from "../rules/app.ts";
import type { HoldCause } from "../rules/attempt.ts";
import { Failure, Refusal } from "../rules/errors.ts";
import { describeHold } from "../rules/holds.ts";
import type { EndedRow } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { repoState } from "../rules/state.ts";
import { describeRow } from "../text/notices.ts";
import type { Spec } from "../text/spec.ts";
import type { Lander } from "./landing.ts";
import { backoff } from "./waiting.ts";

/** `engine` and `repo` are replaced as the settings are read afresh. */
export type App = Lander & { spec: Spec; journey: Journey; say(line: string): void };

/** These lift with time alone, so the loop waits them out. The rest need a person. */
const PASSING: HoldCause[] = ["usage", "outage", "rate"];

export function buildNow({ journey }: App): Build {
  return journey.build() as Build;
}

export function stopIfPaused(engine: Engine, { name }: RepoSettings): void {
  const { paused } = repoState(engine.ledger.read(), name);
  if (paused)
    throw new Stopped({
      cause: "paused",
      reason: `it is paused: ${paused}. Next: afk reset ${name}, then afk app ${name}`,
    });
}

export async function reopen(app: App): Promise<void> {
  app.signal.throwIfAborted();
  app.engine = await openEngine();
  app.repo = repoNamed(app.engine, app.repo.name);
  stopIfPaused(app.engine, app.repo);
}

/** Returns once such a run may start, and says whether that took a wait. Stops the loop where waiting would not help. */
export async function clearFor(app: App, request: Omit<Request, "by">): Promise<boolean> {
  for (let told = "", wait = backoff(app); ; await wait()) {
    await reopen(app);
    const { engine, repo } = app;
    const admission = admit(sceneOf(engine, repo), { ...request, by: "person" });
    if (admission.refusal === null) return told !== "";
    if (admission.spentUntil) {
      const reason = `${admission.refusal}. Next: wait or raise it, then afk app ${repo.name}`;
      throw new Stopped({ cause: "spend", reason });
    }
    const { hold } = admission;
    if (hold && !PASSING.includes(hold.cause)) {
      const reason = `${describeHold(hold)}. Next: mend that, then afk reset ${repo.name} and afk app ${repo.name}`;
      throw new Stopped({ cause: "held", reason });
    }
    if (told !== admission.refusal) app.say(`waiting: ${admission.refusal}`);
    told = admission.refusal;
    // With no cron, nothing else would free the slot of a session that has died.
    if (!hold) await wake(engine.home, "reap", engine.startEnv, false);
  }
}

/** Runs the order to its end, and again if it was only deferred. */
export async function runInTurn(app: App, order: () => Order): Promise<EndedRow> {
  for (;;) {
    const { row: wanted, maxUsd, despite } = order();
    await clearFor(app, { kind: wanted.kind, maxUsd, despite });
    const row = await runToEnd(app.engine, async () => order(), app.signal).catch((error) => {
      // A tick has just taken the slot.
      if (!(error instanceof Refusal)) throw error;
    });
    if (!row) continue;
    app.onRow(row);
    app.signal.throwIfAborted();
    if (row.outcome === "launch_failed" || row.outcome === "stopped") {
      stopIfPaused(app.engine, app.repo);
      throw new Failure(`${describeRow(row)}. Next: afk app ${row.repo}`);
    }
    if (row.outcome !== "deferred") return row;
  }
}
