/** One launch pass over one repo: what every kind of work asks before it is made into an order. */
import { admit, type Request } from "../../rules/admission.ts";
import type { HoldCause } from "../../rules/attempt.ts";
import { mayMendBase } from "../../rules/effective.ts";
import { holdsOn } from "../../rules/holds.ts";
import type { IssueLines, RepoSettings } from "../../rules/settings.ts";
import type { Claim } from "../../rules/state.ts";
import { attempt, type Engine, hold } from "../engine.ts";
import { type Ground, readGround } from "../footing.ts";
import type { Order } from "../launch.ts";
import { sceneOf } from "../scene.ts";
import type { Wish } from "../schedule.ts";
import type { Survey } from "../survey.ts";

/** A string says why the work must wait; null, that it is no longer there. */
export type Prospect = Order | string | null;

export class Round {
  /** Why the latest piece of work could not start. */
  refusal: string | null = null;
  seen: Survey = { tickets: [], states: new Map() };
  private lastGround?: Promise<Ground>;

  constructor(
    readonly engine: Engine,
    readonly repo: RepoSettings,
    readonly wish: Wish,
  ) {}

  get takesNewWork(): boolean {
    return this.repo.auto || this.wish.by === "person";
  }

  isWished(issue: number): boolean {
    return this.wish.numbers?.includes(issue) ?? true;
  }

  cannotStart(issue: number, reason: string | null): string {
    const next = reason?.includes("Next:") ? "" : `. Next: afk plan ${this.repo.name} ${issue}`;
    return `${this.repo.name} #${issue} cannot start: ${reason}${next}`;
  }

  ground(): Promise<Ground> {
    this.lastGround ??= readGround(this.engine, this.repo);
    return this.lastGround;
  }

  /** Call it after deciding what has landed: branches that were read before may lack that work. */
  forgetGround(): void {
    this.lastGround = undefined;
  }

  async release(claim: Claim): Promise<void> {
    await attempt(this.engine, this.repo.name, async () => (await import("../release.ts")).release(this.engine, claim));
  }

  async admits(
    kind: Request["kind"],
    maxUsd = this.repo.max_usd_per_run,
    despite: HoldCause[] = ["base"],
  ): Promise<boolean> {
    const admission = admit(sceneOf(this.engine, this.repo), { kind, maxUsd, despite, by: this.wish.by });
    if (admission.refusal === null) return true;
    this.refusal = admission.refusal;
    const { refusal: reason, spentUntil: until } = admission;
    if (until) await hold(this.engine, this.repo.name, { cause: "spend", reason, until });
    return false;
  }

  /** A red base holds back neither an issue that may be the one to mend it, nor any once it has moved. */
  async holdsPassed(lines?: IssueLines): Promise<HoldCause[]> {
    const red = holdsOn(this.engine.ledger.read(), Date.now(), this.repo.name).find(({ cause }) => cause === "base");
    const passes = !red || mayMendBase(this.wish.numbers, lines) || red.base_sha !== (await this.ground()).tip;
    return passes ? ["base"] : [];
  }

  /** A remote that cannot be read ends the round. A fault in one piece of work must not block those behind it. */
  async prospect(make: (ground: Ground) => Promise<Prospect>): Promise<Prospect> {
    const ground = await this.ground();
    return (await attempt(this.engine, this.repo.name, () => make(ground))) ?? null;
  }
}
