/** One repo's work in the order in which it starts: fixes, deferred claims, issues, and then the integration pass. */
import { admit, type Request } from "../rules/admission.ts";
import type { HoldCause } from "../rules/attempt.ts";
import { mayMendBase } from "../rules/effective.ts";
import { Refusal } from "../rules/errors.ts";
import { fixesDue, integrationTrigger } from "../rules/followup.ts";
import { holdsOn } from "../rules/holds.ts";
import type { Row } from "../rules/run.ts";
import type { Choice, World } from "../rules/select.ts";
import type { IssueLines, RepoSettings } from "../rules/settings.ts";
import { parentsFirst } from "../rules/stacks.ts";
import { activeIn, activeOn, type Claim, claimsOf, isDeferred, repoState } from "../rules/state.ts";
import { attempt, type Engine, hold } from "./engine.ts";
import { type Ground, obtainStart, readGround, type Start } from "./footing.ts";
import type { Order } from "./launch.ts";
import { sceneOf } from "./scene.ts";
import type { Wish } from "./schedule.ts";
import {
  branchesOf,
  choose,
  isReady,
  NO_BRANCHES,
  reread,
  type Survey,
  survey,
  ticketsOf,
  whyUnlisted,
} from "./survey.ts";

/** A string says why the work must wait; null, that it is no longer there. */
type Prospect = Order | string | null;

export class Queue {
  /** Why the latest piece of work could not start. */
  refusal: string | null = null;
  private seen: Survey = { tickets: [], states: new Map() };
  private ground?: Promise<Ground>;
  private branches?: Promise<World["branches"]>;
  private readonly prospects = this.list();

  private constructor(
    private readonly engine: Engine,
    readonly repo: RepoSettings,
    private readonly wish: Wish,
  ) {}

  /** A repo that has no room for an issue costs no request. */
  static async open(engine: Engine, repo: RepoSettings, wish: Wish): Promise<Queue> {
    const queue = new Queue(engine, repo, wish);
    for (const claim of claimsOf(engine.ledger.read(), repo.name).filter(({ releasing }) => releasing))
      await queue.release(claim);
    if (queue.takesNewWork() && (await queue.admits("issue", repo.max_usd_per_run, ["base"]))) {
      queue.seen = await survey(engine, repo, wish.betweenRuns ? repo.launch_interval : "polled");
    }
    return queue;
  }

  async launchNext(): Promise<Row | null> {
    for (let next = await this.prospects.next(); !next.done; next = await this.prospects.next()) {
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

  private takesNewWork(): boolean {
    return this.repo.auto || this.wish.by === "person";
  }

  private isWished(issue: number): boolean {
    return this.wish.numbers?.includes(issue) ?? true;
  }

  private readGround(): Promise<Ground> {
    this.ground ??= readGround(this.engine, this.repo);
    return this.ground;
  }

  private async release(claim: Claim): Promise<void> {
    await attempt(this.engine, this.repo.name, async () => (await import("./release.ts")).release(this.engine, claim));
  }

  private async admits(kind: Request["kind"], maxUsd: number | null, despite: HoldCause[]): Promise<boolean> {
    const admission = admit(sceneOf(this.engine, this.repo), { kind, maxUsd, despite, by: this.wish.by });
    if (admission.refusal === null) return true;
    this.refusal = admission.refusal;
    const { refusal: reason, spentUntil: until } = admission;
    if (until) await hold(this.engine, this.repo.name, { cause: "spend", reason, until });
    return false;
  }

  /** A red base holds back neither an issue that may be the one to mend it, nor any once it has moved. */
  private async holdsPassed(lines?: IssueLines): Promise<HoldCause[]> {
    const red = holdsOn(this.engine.ledger.read(), Date.now(), this.repo.name).find(({ cause }) => cause === "base");
    return !red || mayMendBase(this.wish.numbers, lines) || red.base_sha !== (await this.readGround()).tip
      ? ["base"]
      : [];
  }

  /** A fault in one piece of work must not block those behind it. */
  private async prospect(make: () => Promise<Prospect>): Promise<Prospect> {
    await this.readGround();
    return (await attempt(this.engine, this.repo.name, make)) ?? null;
  }

  private async *list(): AsyncGenerator<Prospect> {
    yield* this.fixes();
    yield* this.continuations();
    yield* this.issues();
    yield* this.integration();
  }

  private async *fixes(): AsyncGenerator<Prospect> {
    const { engine, repo, wish } = this;
    for (const fix of fixesDue(engine.ledger.read(), repo)) {
      const asked = fix.triggers.some(({ cause }) => cause === "ask");
      if (fix.waits || !this.isWished(fix.claim.issue) || !(asked || this.takesNewWork())) continue;
      if (!(await this.admits("fix", fix.agent === "never" ? 0 : repo.max_usd_per_run, ["base"]))) continue;
      yield this.prospect(async () =>
        (await import("./orders/fix.ts")).fixOrder(engine, repo, wish, await this.readGround(), fix),
      );
    }
  }

  private async *continuations(): AsyncGenerator<Prospect> {
    const { engine, repo, wish } = this;
    for (const claim of claimsOf(engine.ledger.read(), repo.name).filter(isDeferred)) {
      if (!this.isWished(claim.issue) || activeOn(engine.ledger.read(), repo.name, claim.issue)) continue;
      const despite = await this.holdsPassed(claim.row.lines);
      if (!(await this.admits("issue", claim.row.left?.usd ?? repo.max_usd_per_run, despite))) continue;
      yield this.prospect(async () => {
        const issue = await (await engine.tracker(repo)).issue(claim.issue);
        const [ticket] = await ticketsOf(repo, isReady(repo, issue) ? [issue] : []);
        if (!ticket) return this.release(claim).then(() => null);
        if (ticket.untrusted) return this.cannotStart(claim.issue, ticket.untrusted);
        const grounds = { repo, wish, ticket, listed: this.seen.tickets, despite };
        return (await import("./orders/issue.ts")).continuationOrder(engine, grounds, await this.readGround(), claim);
      });
    }
  }

  /** A first look that costs no git. Of an issue that was asked for by number, the reason for a no is kept. */
  private async candidates(): Promise<Choice[]> {
    const { engine, repo, wish, seen } = this;
    // A list can lag behind a label that a person has just added.
    const unlisted = wish.numbers?.filter((number) => !seen.tickets.some(({ issue }) => issue.number === number));
    for (const number of unlisted ?? []) {
      if (!isReady(repo, await reread(engine, repo, seen, number)))
        this.refusal = this.cannotStart(number, whyUnlisted(repo));
    }
    const wished = choose(engine, repo, seen, NO_BRANCHES).filter(({ ticket }) => this.isWished(ticket.issue.number));
    const [refused] = wish.numbers ? wished.filter(({ state }) => state !== "ready") : [];
    if (refused) this.refusal ??= this.cannotStart(refused.ticket.issue.number, refused.reason);
    return wished.filter(({ state }) => state === "ready");
  }

  private cannotStart(issue: number, reason: string | null): string {
    return `${this.repo.name} #${issue} cannot start: ${reason}`;
  }

  /** Chooses twice: with the branches, so that what cannot start costs no request, and with the issue read by number. */
  private async issueProspect(number: number, despite: HoldCause[]): Promise<Prospect> {
    const { engine, repo, wish } = this;
    const ground = await this.readGround();
    this.branches ??= branchesOf(engine, repo, ground);
    const decide = async (): Promise<{ choice: Choice; start: Start } | string> => {
      const choice = choose(engine, repo, this.seen, (await this.branches) ?? null).find(
        ({ ticket }) => ticket.issue.number === number,
      );
      if (!choice?.footing) return choice?.reason ?? whyUnlisted(repo);
      const start = await obtainStart(engine.mirror(repo.name), ground, choice.footing);
      return typeof start === "string" ? start : { choice, start };
    };
    const listed = await decide();
    const before = JSON.stringify(typeof listed === "object" && listed.choice.ticket);
    if (typeof listed === "object") await reread(engine, repo, this.seen, number);
    const unchanged = JSON.stringify(this.seen.tickets.at(-1)) === before;
    const decided = typeof listed === "string" || unchanged ? listed : await decide();
    if (typeof decided === "string") return this.cannotStart(number, decided);

    const { choice, start } = decided;
    if (choice.relabelled)
      await (await import("./release.ts")).release(
        engine,
        repoState(engine.ledger.read(), repo.name).claims[number] as Claim,
      );
    const grounds = { repo, wish, ticket: choice.ticket, listed: this.seen.tickets, despite };
    return (await import("./orders/issue.ts")).issueOrder(engine, grounds, start);
  }

  private async *issues(): AsyncGenerator<Prospect> {
    if (!this.takesNewWork() || !(await this.admits("issue", this.repo.max_usd_per_run, ["base"]))) return;
    for (const { ticket } of await this.candidates()) {
      if (!(await this.admits("issue", this.repo.max_usd_per_run, ["base"]))) return;
      const despite = await this.holdsPassed(ticket.lines);
      if (despite.length === 0) await this.admits("issue", this.repo.max_usd_per_run, despite);
      else yield this.prospect(() => this.issueProspect(ticket.issue.number, despite));
    }
  }

  private async *integration(): AsyncGenerator<Prospect> {
    const { engine, repo, wish } = this;
    const state = engine.ledger.read();
    if (
      !repo.integration ||
      wish.numbers ||
      wish.limit ||
      !this.takesNewWork() ||
      activeIn(state, repo.name).length > 0
    )
      return;
    const own = repoState(state, repo.name);
    const trigger = integrationTrigger(parentsFirst(own));
    if (!trigger || trigger === own.integration?.trigger || !(await this.admits("integration", 0, ["base"]))) return;
    yield this.prospect(async () =>
      (await import("./orders/integration.ts")).integrationOrder(engine, repo, wish.by, await this.readGround()),
    );
  }
}
