/** One repo's work, in the order in which it starts. */
import { Refusal } from "../rules/errors.ts";
import type { Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { claimsOf } from "../rules/state.ts";
import type { Engine } from "./engine.ts";
import { continuations, issues } from "./queue/issues.ts";
import { fixes, integration } from "./queue/pulls.ts";
import { type Prospect, Round } from "./queue/round.ts";
import type { Wish } from "./schedule.ts";
import { survey } from "./survey.ts";

export class Queue extends Round {
  private readonly prospects = this.list();

  /** A repo that has no room for an issue costs no request. */
  static async open(engine: Engine, repo: RepoSettings, wish: Wish): Promise<Queue> {
    const queue = new Queue(engine, repo, wish);
    for (const claim of claimsOf(engine.ledger.read(), repo.name)) if (claim.releasing) await queue.release(claim);
    if (queue.takesNewWork && (await queue.admits("issue")))
      queue.seen = await survey(engine, repo, wish.betweenRuns ? repo.launch_interval : "polled");
    return queue;
  }

  private async *list(): AsyncGenerator<Prospect> {
    yield* fixes(this);
    yield* continuations(this);
    yield* issues(this);
    yield* integration(this);
  }

  /** Null when nothing more can start. */
  async launchNext(): Promise<Row | null> {
    for (let next = await this.prospects.next(); !next.done; next = await this.prospects.next()) {
      if (this.wish.isBarred?.(this.repo.name)) break;
      try {
        if (typeof next.value === "string") this.refusal = next.value;
        else if (next.value) return await (await import("./launch.ts")).launch(this.engine, next.value);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.refusal = error.message;
      }
    }
    return null;
  }
}
