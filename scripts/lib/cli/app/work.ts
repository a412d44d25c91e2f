/** The middle of a wave: the ticks run its issues, and what is green lands, until nothing more can move. */
import { repoNamed } from "../../engine/engine.ts";
import { type Ground, readGround } from "../../engine/footing.ts";
import { runUntilIdle } from "../../engine/foreground.ts";
import { refuseUnlessLanding } from "../../engine/land.ts";
import { specOn } from "../../engine/wave.ts";
import { Stopped, shareOf, stopForMoney, stopForSpec } from "../../rules/app.ts";
import { Failure, UsageError } from "../../rules/errors.ts";
import { KINDS } from "../../rules/run.ts";
import { activeIn, claimsOf, isDeferred, isParked } from "../../rules/state.ts";
import { oneLine } from "../../text/safe.ts";
import { type App, buildNow, clearFor, reopen, stopIfPaused } from "./clearance.ts";
import { describeLeft, landAll } from "./landing.ts";
import { backoff, outwait } from "./waiting.ts";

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
  return filed.filter((issue) => !app.journey.rows.some((row) => row.issue === issue));
}

/** True when work that could not start has been waited for, and may start now. */
async function awaitUnstarted(app: App, faults: string[], tip: string): Promise<boolean> {
  const { engine, repo } = app;
  const state = engine.ledger.read();
  if (neverRun(app).length === 0 && !claimsOf(state, repo.name).some(isDeferred)) return false;
  stopIfBroke(app);
  const isRed = state.holds.some((hold) => hold.repo === repo.name && hold.cause === "base" && hold.base_sha === tip);
  if (await clearFor(app, { kind: "issue", maxUsd: repo.max_usd_per_run, despite: isRed ? [] : ["base"] })) return true;
  // A wave that could not be tried must not count as one that brought nothing.
  if (faults.length > 0) throw new Failure(`${faults.join("\n")}\nNext: afk app ${repo.name}`);
  return false;
}

/** Returns what did not land, a sentence each. */
export async function workAndLand(app: App): Promise<string[]> {
  for (const wait = backoff(app); ; ) {
    await reopen(app);
    await refuseUnlessLanding(app.engine, app.repo);
    const { tip } = await groundUnderSpec(app);
    let faults = await runIssues(app);
    // A list can lag behind an issue that has just been filed.
    if (neverRun(app).length > 0) faults = await runIssues(app, neverRun(app));
    await outwaitAll(app);
    const { landed, left } = await landAll({ ...app, beforeEach: () => stopIfPaused(app.engine, app.repo) });
    // What has landed may free an issue that waited for it, or call for a fix to another pull request.
    const claims = claimsOf(app.engine.ledger.read(), app.repo.name);
    const isAllIn = left.length + neverRun(app).length === 0 && !claims.some(isDeferred);
    if (!isAllIn && (landed.length > 0 || (await awaitUnstarted(app, faults, tip)))) continue;
    if (!left.some(({ passing }) => passing)) {
      return [
        ...left.map(describeLeft),
        ...claims
          .filter(isParked)
          .map(({ issue, row }) => `#${issue} (${row.title}) is parked, ${row.outcome}: ${row.reason}`),
        ...neverRun(app).map((issue) => `#${issue} could not start. Next: afk plan ${app.repo.name} ${issue}`),
      ].map((line) => oneLine(line, 1000));
    }
    await wait();
  }
}
