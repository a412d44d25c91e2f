/** The ticks in a loop, for as long as something can move: `afk run`. */
import { self } from "../host/identity.ts";
import { type Release, tryLock } from "../host/lock.ts";
import { followRows } from "../ledger/entries.ts";
import { type EndedRow, hasEnded, KINDS, OUTCOMES, type Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { claimOn, claimsOf, isDeferred } from "../rules/state.ts";
import { iso, MINUTE } from "../rules/time.ts";
import { attempt, type Engine, type Fault, openEngine } from "./engine.ts";
import { holdsBeforeNextReap, POLL } from "./follow.ts";
import { endBatch, launchRuns, type Wish } from "./schedule.ts";
import { standingOf } from "./standing.ts";
import { stop } from "./stop.ts";
import { readTick, wake } from "./tick.ts";

export type Foreground = {
  /** Asked before every launch, since the settings are read afresh. */
  reposOf(engine: Engine): RepoSettings[];
  wish: Omit<Wish, "by">;
  /** Stops the runs that this loop started. */
  signal: AbortSignal;
  /** Hears of each run in these repos twice: as it begins, and as it ends. */
  onRow(row: Row): void;
  /** Asked when nothing can move. It may wait, and says whether to go on. */
  outwait?(worked: Worked): Promise<boolean>;
};

/** `refusals` say why nothing more could start, and `faults` are those that still stand. */
export type Worked = { started: Row[]; ended: EndedRow[]; refusals: string[]; faults: Fault[] };

/** After this many reaps that end no finished run, the tracker is down, and nothing can move. */
const REAP_TRIES = 2;

class Loop {
  private readonly worked: Worked = { started: [], ended: [], refusals: [], faults: [] };
  private readonly began = iso(Date.now());
  private readonly begun: Set<string>;
  private readonly newRows: () => Row[];
  private readonly names: string[];
  private repos: RepoSettings[];
  private vainReaps = 0;
  private watched = performance.now();
  private batch: Release | null = null;

  constructor(
    private engine: Engine,
    private readonly given: Foreground,
  ) {
    // A run that is active already may get another row, which is no start.
    this.begun = new Set(Object.keys(engine.ledger.read().active));
    this.newRows = followRows(engine.home);
    this.repos = given.reposOf(engine);
    this.names = this.repos.map(({ name }) => name);
  }

  private isMine = ({ repo }: { repo: string | null }): boolean => repo === null || this.names.includes(repo);

  private tell(): void {
    const isOwn = ({ launcher }: Row): boolean => launcher === self();
    for (const row of this.newRows().filter((row) => this.isMine(row) || isOwn(row))) {
      if (hasEnded(row)) this.worked.ended.push(row);
      if (hasEnded(row) || !this.begun.has(row.id)) this.given.onRow(row);
      this.begun.add(row.id);
    }
  }

  /** The named issues that have not had their run yet. */
  private numbersLeft(): number[] | undefined {
    const done = this.worked.ended.filter(({ outcome }) => ["kept", "parked"].includes(OUTCOMES[outcome].claim));
    return this.given.wish.numbers?.filter((number) => !done.some(({ issue }) => issue === number));
  }

  /** A person's launch passes the hold after a broken launch, so without this the loop would repeat it for ever. */
  private brokenLaunches(): EndedRow[] {
    this.tell();
    return this.worked.ended.filter(({ held_by }) => held_by === "launch");
  }

  /** True when it started something. */
  private async launch(betweenRuns: boolean): Promise<boolean> {
    const { engine, worked } = this;
    this.tell();
    const isBarred = (name: string): boolean => this.brokenLaunches().some(({ repo }) => repo === name);
    const numbers = this.numbersLeft();
    const repos = this.repos.filter(({ name }) => numbers?.length !== 0 && !isBarred(name));
    const { rows, refusals } = await launchRuns(engine, repos, {
      ...this.given.wish,
      numbers,
      by: "person",
      betweenRuns,
      isBarred,
    });
    worked.started.push(...rows);
    const held = this.brokenLaunches().map(({ repo, reason }) => `${repo} is held: ${reason}`);
    worked.refusals = [...refusals.values(), ...held];
    worked.faults = engine.faults;
    return rows.length > 0;
  }

  /** Its own runs, and those whose end may let wished work start: in its repos, or any while the host is full. */
  private awaited(): Row[] {
    const state = this.engine.ledger.read();
    const active = Object.values(state.active).filter(({ kind }) => !KINDS[kind].attended);
    const numbers = this.numbersLeft();
    const isUnclaimed = (repo: string, issue: number): boolean => {
      const claim = claimOn(state, repo, issue);
      return !claim || isDeferred(claim);
    };
    const wanting = this.repos.filter(({ name }) => numbers?.some((issue) => isUnclaimed(name, issue)) ?? true);
    const isFull = Object.keys(state.active).length >= this.engine.config.host.max_runs;
    return active.filter(
      (row) =>
        row.launcher === self() ||
        (this.isMine(row) && numbers?.includes(row.issue ?? 0)) ||
        wanting.some(({ name }) => isFull || name === row.repo),
    );
  }

  /** What has ended may have freed work, which shows only once the tracker has been told and read. */
  private async catchUp(): Promise<void> {
    const { home, startEnv, ledger } = this.engine;
    const { active, owed } = ledger.read();
    if (Object.keys({ ...active, ...owed }).length > 0) await wake(home, "reap", startEnv, true);
    if (this.repos.some(({ name }) => claimsOf(ledger.read(), name).length > 0))
      await wake(home, "janitor", startEnv, true);
  }

  /** Waits for the logs to move on from `seq`. If they do not, it does what cron would. */
  private async waitFor(runs: Row[], seq: number): Promise<void> {
    const { home, startEnv, ledger } = this.engine;
    const isUnreaped = ({ id }: Row): boolean => id in ledger.read().active && standingOf(home, id) !== "working";
    // A run that is being published is worth waiting for: the next issue in line may be blocked by it.
    const hasMoved = (): boolean => ledger.read().seq !== seq && !runs.some(isUnreaped);
    if (await holdsBeforeNextReap(() => this.given.signal.aborted || hasMoved())) return;
    const wereOver = runs.every(isUnreaped);
    await wake(home, "reap", startEnv, true);
    this.vainReaps = wereOver && runs.every(isUnreaped) ? this.vainReaps + 1 : 0;
    if (performance.now() - this.watched < MINUTE) return;
    await wake(home, "janitor", startEnv, false);
    this.watched = performance.now();
  }

  private async work(): Promise<void> {
    this.vainReaps = 0;
    await this.catchUp();
    for (let caughtUp = true; this.vainReaps < REAP_TRIES; ) {
      this.engine = await openEngine();
      this.repos = this.given.reposOf(this.engine);
      // Cron's launch tick leaves the batch open between two runs while this is held.
      this.batch ??= await tryLock(this.engine.home, "batch");
      if (this.given.signal.aborted) return;
      const { seq } = this.engine.ledger.read();
      const launched = await this.launch(!caughtUp);
      const runs = this.awaited();
      if (launched) this.vainReaps = 0;
      if (launched || runs.length > 0) caughtUp = false;
      // A run that ended during the launch has left a slot that the launch did not see.
      else if (caughtUp && this.engine.ledger.read().seq === seq) return;
      else {
        await this.catchUp();
        caughtUp = true;
      }
      if (runs.length > 0) await this.waitFor(runs, seq);
    }
  }

  private async stopOwnRuns(): Promise<void> {
    const { engine } = this;
    // A green run has nothing left to stop, and waits only to be published.
    const own = Object.values(engine.ledger.read().active).filter(
      ({ id, launcher }) => launcher === self() && standingOf(engine.home, id) !== "green",
    );
    await Promise.all(own.map((row) => attempt(engine, row.repo, () => stop(engine, row))));
  }

  private async close(): Promise<void> {
    const { engine, given } = this;
    const { home, startEnv, ledger, config } = engine;
    if (given.signal.aborted) await this.stopOwnRuns();
    this.batch?.();
    await endBatch(engine);
    if (config.host.notify_cmd && ledger.read().notices.length > 0) await wake(home, "janitor", startEnv, false);
  }

  private soFar(): Worked {
    this.tell();
    const reap = readTick(this.engine.home, "reap");
    const faults = [...this.worked.faults, ...(reap && reap.at >= this.began ? reap.faults : [])].filter(this.isMine);
    return { ...this.worked, faults: [...new Map(faults.map((fault) => [fault.message, fault])).values()] };
  }

  async run(): Promise<Worked> {
    const { given } = this;
    // Neither waits for the loop, which may be waiting for the tracker.
    const telling = setInterval(() => this.tell(), POLL);
    const stopNow = (): Promise<void> => this.stopOwnRuns();
    given.signal.addEventListener("abort", stopNow);
    try {
      do await this.work();
      while (!given.signal.aborted && (await given.outwait?.(this.soFar())));
    } finally {
      clearInterval(telling);
      given.signal.removeEventListener("abort", stopNow);
      await this.close();
    }
    return this.soFar();
  }
}

export async function runUntilIdle(given: Foreground): Promise<Worked> {
  return new Loop(await openEngine(), given).run();
}
