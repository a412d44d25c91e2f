/** A long history, made of copies of one real night, so that its rows, events and folders are what afk writes today. */
import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { DAY, iso } from "../../scripts/lib/rules/time.ts";
import { writeFiles } from "../rig/scratch.ts";
import { COMMIT, issueRuns, project } from "./project.ts";

const ISSUES = 9;
/** The issues and the integration pass. */
export const RUNS_A_NIGHT = ISSUES + 1;
/** Issues and pull requests share their numbers. */
const NUMBERS = 2 * ISSUES;
const FOLDERS_KEPT = 29.9 * DAY;
const SEQS = /("seq":|"upto":)(\d+)/g;
const NUMBERED = /("issue":|"pr":|"number":|afk\/|web-|pull\/)(\d+)\b/g;
/** An integration's id has no issue's number to tell its copies apart. */
const INTEGRATION_IDS = /(?<=integration-)\w{8}/g;
const TIMES = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/** One issue fails, and the others become pull requests. */
export async function realNight() {
  const build_cmd = `echo cost=1.25 > "$AFK_STATUS_FILE"; [ "$AFK_TICKET" != 5 ] && ${COMMIT}`;
  const w = await project({ issues: ISSUES, settings: { build_cmd } });
  await w.ticks("launch", "janitor");
  assert.equal(issueRuns(w).filter(({ outcome }) => outcome === "success").length, ISSUES - 1);
  assert.equal(w.finals().length, RUNS_A_NIGHT);
  return w;
}

export async function mergeAndClose(w) {
  for (const pull of w.repo.pulls) w.repo.merge(pull, "squash");
  for (const issue of w.repo.issues.filter(({ state }) => state === "open")) w.repo.close(issue);
  await w.ticks("janitor", "launch", "janitor");
  assert.deepEqual(w.state().repos.web.claims, {});
}

function filesUnder(root) {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return paths.map((path) => [relative(root, path), readFileSync(path, "utf8")]);
}

/** Replaces the logs and run folders by copies of the night that they hold, `apart` ms from each other. */
export function copyNights(w, runs, apart) {
  const { home } = w;
  const logs = [home.runsLog, home.eventsLog].map((path) => [path, readFileSync(path, "utf8")]);
  const [files, seqs, nights] = [filesUnder(home.runs), w.state().seq, runs / RUNS_A_NIGHT];
  for (const path of [home.runs, home.cache()]) rmSync(path, { recursive: true, force: true });
  for (const [path] of logs) writeFileSync(path, "");
  for (let night = 0; night < nights; night++) {
    const age = (nights - 1 - night) * apart;
    const adding = (step) => (_, key, number) => `${key}${Number(number) + night * step}`;
    const moved = (text) =>
      text
        .replace(SEQS, adding(seqs))
        .replace(NUMBERED, adding(NUMBERS))
        .replace(INTEGRATION_IDS, `${night}`.padStart(8, "0"))
        .replace(TIMES, (time) => iso(Date.parse(time) - age));
    for (const [path, text] of logs) appendFileSync(path, moved(text));
    if (age > FOLDERS_KEPT) continue;
    const copies = files.map(([path, text]) => [moved(path), moved(text)]);
    writeFiles(home.runs, Object.fromEntries(copies));
    const then = new Date(Date.now() - age);
    for (const id of new Set(copies.map(([path]) => path.split("/")[0]))) utimesSync(join(home.runs, id), then, then);
  }
}
