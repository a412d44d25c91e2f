/** The repo, issues and agent that the measures work on. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readBrief } from "../../scripts/lib/session/contract.ts";
import { world } from "../rig/world.ts";
import { options } from "./measure.ts";

export const USUAL_FILES = 500;

/** All that the scripted agent does, under afk and under sandcastle. It is plain sh. */
export const COMMIT = `echo "$AFK_TICKET" > "issue-$AFK_TICKET.txt" && git add "issue-$AFK_TICKET.txt" &&
git -c user.name=agent -c user.email=agent@example.com commit -qm "Work on $AFK_TICKET"`;

/** An agent that notes, for `agentSpans`, when it starts and when it exits. */
export function clockedAgent(first = "true") {
  return `began=$EPOCHREALTIME; ${first} && ${COMMIT} && echo "$began $EPOCHREALTIME" >> "$SHARED/agents"`;
}

export function agentSpans(w) {
  const lines = readFileSync(join(w.shared, "agents"), "utf8").trim().split("\n");
  return lines.map((line) => line.split(" ")).map(([from, to]) => ({ from: from * 1000, to: to * 1000 }));
}

/** Each is different and about 1 KB, fifty to a folder. */
function sourceFiles(count) {
  const text = (n) => `export const part${n} = ${n};\n`.repeat(40);
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/${Math.floor(n / 50)}/${n}.ts`, text(n)]));
}

/** Issues come in chains of five. */
export function issueText(n) {
  const body = `## What to build

Show the total of report ${n} on its page, and keep it right when a row is edited. The sum is in \`src/report-${n}.ts\`.
Rows that were deleted do not count, and an empty report shows a dash.

## Acceptance criteria

- [ ] The page shows the total
- [ ] Editing a row updates it
- [ ] A test covers the empty report

## Blocked by

${n % 5 === 1 ? "None" : `- #${n - 1}`}
`;
  return { title: `Show the total of report ${n}`, body };
}

/** A world with the default settings, a gate that does nothing, and CI that is green at once. */
export async function project({ tracker = "github", files = 1, issues = 0, latency = options.latency, settings } = {}) {
  const defaults = { integration: undefined, verify_cmd: "true", build_cmd: COMMIT };
  const w = await world({ tracker, files: sourceFiles(files), settings: { ...defaults, ...settings } });
  if (w.github) {
    w.github.latency = Number(latency);
    w.repo.ci = () => [{ conclusion: "success" }];
  }
  for (let n = 0; n < issues; n++) await w.addIssue(issueText(1));
  return w;
}

export function issueRuns(w) {
  return w.finals().filter(({ kind }) => kind === "issue");
}

/** Waits for that many issue runs to end. It looks seldom, since it shares the cores with what is being timed. */
export async function runsEnded(w, count) {
  for (let lines = 0, giveUp; issueRuns(w).length < count; await Bun.sleep(200)) {
    if (w.rows().length > lines || !giveUp) [lines, giveUp] = [w.rows().length, Date.now() + 60_000];
    assert.ok(Date.now() < giveUp, `nothing has moved for a minute, after ${JSON.stringify(w.finals().at(-1))}`);
  }
}

/** Each issue must have had one attempt, and have a pull request at the commit that passed the gate. */
export function assertDelivered(w, count) {
  for (const { kind, outcome, reason } of w.finals()) assert.equal(outcome, "success", `${kind} ${outcome}: ${reason}`);
  assert.deepEqual([issueRuns(w).length, w.repo.pulls.length], [count, count]);
  for (const { id, pr, gate, attempts, draft_why, verified_sha } of issueRuns(w)) {
    assert.deepEqual({ attempts, draft_why }, { attempts: 1, draft_why: null });
    assert.ok(readBrief(w.home, id).sandbox.enabled, "the sandbox was off");
    if (gate !== "none") assert.equal(w.repo.get(pr).sha, verified_sha);
  }
}
