/** Work on the pull requests that are open: fixes, and the integration pass. */
import { fixesDue, integrationTrigger, isAsked } from "../../rules/followup.ts";
import { parentsFirst } from "../../rules/stacks.ts";
import { activeIn, repoState } from "../../rules/state.ts";
import type { Prospect, Round } from "./round.ts";

export async function* fixes(round: Round): AsyncGenerator<Prospect> {
  const { engine, repo, wish } = round;
  for (const fix of fixesDue(engine.ledger.read(), repo)) {
    if (fix.waits || !round.isWished(fix.claim.issue) || !(isAsked(fix) || round.takesNewWork)) continue;
    if (!(await round.admits("fix", fix.agent === "never" ? 0 : repo.max_usd_per_run))) continue;
    yield round.prospect(async (ground) =>
      (await import("../orders/fix.ts")).fixOrder(engine, repo, wish, ground, fix),
    );
  }
}

export async function* integration(round: Round): AsyncGenerator<Prospect> {
  const { engine, repo, wish } = round;
  const state = engine.ledger.read();
  const isIdle = activeIn(state, repo.name).length === 0;
  if (!repo.integration || !isIdle || !round.takesNewWork || wish.numbers || wish.limit) return;
  const own = repoState(state, repo.name);
  const trigger = integrationTrigger(parentsFirst(own));
  if (!trigger || trigger === own.integration?.trigger || !(await round.admits("integration", 0))) return;
  yield round.prospect(async (ground) =>
    (await import("../orders/integration.ts")).integrationOrder(engine, repo, wish.by, ground),
  );
}
