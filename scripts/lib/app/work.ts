/** The middle of a wave: the ticks run its issues, and what is green lands, until nothing more can move. */
import { repoNamed } from "../engine/engine.ts";
import { type Ground, readGround } from "../engine/footing.ts";
import { runUntilIdle } from "../engine/foreground.ts";
import { refuseUnlessLanding } from "../engine/land.ts";
import { specOn } from "../engine/wave.ts";
import { Stopped, shareOf, stopForMoney, stopForSpec } from "../rules/app.ts";
import { Failure, UsageError } from "../rules/errors.ts";
import { fixesDue } from "../rules/followup.ts";
import { KINDS, OUTCOMES } from "../rules/run.ts";
import { activeIn, claimOn, claimsOf, isDeferred, isParked } from "../rules/state.ts";
import { oneLine } from "../text/safe.ts";
import { type App, buildNow, clearFor, reopen, stopIfPaused } from "./clearance.ts";
import { describeLeft, type Left, landAll } from "./landing.ts";
import { backoff, outwait, PATIENCE } from "./waiting.ts";

/** The remote's branches now. Stops the loop if the base branch no longer holds the spec that a person accepted. */
export async function groundUnderSpec(app: App): Promise<Ground> {
  const { engine, repo } = app;
  const ground = await readGround(engine, repo);
  const spec = await specOn(engine, repo, ground).catch((error) => {
    if (!(error instanceof UsageError)) throw error;
  });
  const build = buildNow(app);
  if (spec?.wording !== build.wording) throw new Stopped(stopForSpec(build, repo.name, ground.tip));
  return ground;
}

export function stopIfBroke(app: App): void {
  const stop = stopForMoney(buildNow(app), app.repo.name);
  if (stop) throw new Stopped(stop);
}

export function outwaitAll(app: App): Promise<void> {
  return outwait(app.engine, app.repo, app, ({ kind }) => !KINDS[kind].attended);
}

/** Each run is capped at its share of the build's money. Every merge is gated, so no integration pass is needed. */
async function runIssues(app: App, numbers?: number[]): Promise<string[]> {
  const { faults } = await runUntilIdle({
    signal: app.signal,
    onRow: app.onRow,
    // Under a cap, the shares are worked out anew for each run.
    wish: { numbers, limit: buildNow(app).limits.usd === null ? undefined : 1 },
    reposOf(engine) {
      const repo = repoNamed(engine, app.repo.name);
      const active = activeIn(engine.ledger.read(), repo.name);
      const reserved = active.reduce((sum, row) => sum + (row.max_usd ?? 0), 0);
      const slots = Math.max(repo.jobs - active.length, 1);
      const share = shareOf(buildNow(app), repo.max_usd_per_run, reserved, slots);
      // With no slot to fill, it still waits for the runs that are active.
      return [{ ...repo, integration: false, ...(share === 0 ? { jobs: 0 } : { max_usd_per_run: share }) }];
    },
  });
  await reopen(app);
  return faults.map(({ message }) => message);
}

function neverRun(app: App): number[] {
  const filed = buildNow(app).waves.flatMap((wave) => [...wave.filed.values()]);
  const ran = app.journey.rows.filter(({ outcome }) => OUTCOMES[outcome].claim !== "released");
  return filed.filter((issue) => !ran.some((row) => row.issue === issue));
}

function hasUnstarted(app: App): boolean {
  const state = app.engine.ledger.read();
  const isDue = fixesDue(state, app.repo).length > 0 || claimsOf(state, app.repo.name).some(isDeferred);
  return isDue || neverRun(app).length > 0;
}

/** Stops the loop where work cannot start for want of money or a person. True when it took a wait. */
function clearForIssues(app: App, tip: string): Promise<boolean> {
  const { engine, repo } = app;
  stopIfBroke(app);
  const isRed = engine.ledger
    .read()
    .holds.some((hold) => hold.repo === repo.name && hold.cause === "base" && hold.base_sha === tip);
  return clearFor(app, { kind: "issue", maxUsd: repo.max_usd_per_run, despite: isRed ? [] : ["base"] });
}

/** GitHub works a conflict out a moment after it is asked, and only then is its fix due. */
function awaitsConflict({ engine, repo }: App, left: Left[]): boolean {
  const isSeen = ({ issue }: Left): boolean => claimOn(engine.ledger.read(), repo.name, issue)?.pr?.conflicting ?? true;
  return repo.fix_on.includes("conflict") && left.some((each) => each.conflicts && !isSeen(each));
}

function leftovers(app: App, left: Left[]): string[] {
  const { name } = app.repo;
  const parked = claimsOf(app.engine.ledger.read(), name).filter(isParked);
  return [
    ...left.map(describeLeft),
    ...parked.map(({ issue, row }) => `#${issue} (${row.title}) is parked, ${row.outcome}: ${row.reason}`),
    ...neverRun(app).map((issue) => `#${issue} could not start. Next: afk plan ${name} ${issue}`),
  ].map((line) => oneLine(line, 1000));
}

/** Returns what did not land, a sentence each. */
export async function workAndLand(app: App): Promise<string[]> {
  for (let wait = backoff(app), idle = 0; ; ) {
    await reopen(app);
    await refuseUnlessLanding(app.engine, app.repo);
    const { tip } = await groundUnderSpec(app);
    let faults = await runIssues(app);
    // A list can lag behind an issue that has just been filed.
    if (neverRun(app).length > 0) faults = await runIssues(app, neverRun(app));
    await outwaitAll(app);
    const { landed, left } = await landAll({ ...app, beforeEach: () => stopIfPaused(app.engine, app.repo) });
    const unstarted = hasUnstarted(app);
    // What has landed may free an issue that waited for it, or call for a fix to another pull request.
    if (landed.length > 0 ? unstarted || left.length > 0 : unstarted && (await clearForIssues(app, tip))) {
      [wait, idle] = [backoff(app), 0];
      continue;
    }
    const isFaulty = unstarted && faults.length > 0;
    // Whatever kept work from starting may have lifted just since.
    const patience = isFaulty || awaitsConflict(app, left) ? PATIENCE : Number(unstarted);
    if (left.some(({ passing }) => passing) || idle++ < patience) await wait();
    // A wave that could not be tried must not count as one that brought nothing.
    else if (isFaulty) throw new Failure(`${faults.join("\n")}\nNext: afk app ${app.repo.name}`);
    else return leftovers(app, left);
  }
}
