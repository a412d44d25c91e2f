/** One issue's worktree, agent and clean-up, beside sandcastle's on the same repo with the same agent. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { git } from "../rig/scratch.ts";
import { until } from "../rig/world.ts";
import { interleave, sized, tickJob, time } from "./measure.ts";
import { assertDelivered, issueRuns, issueText, project, USUAL_FILES } from "./project.ts";
import { sandcastleOn } from "./sandcastle.ts";
import { ran, thousands } from "./table.ts";
import { recordTimeline } from "./timeline.ts";

/** Works one more issue, and merges it so that the next one starts alike. */
async function oneIssue(w, spans, verify_cmd) {
  w.configure({ settings: { verify_cmd } });
  const issue = await w.addIssue(issueText(1));
  const started = Date.now();
  const lifeOf = (name) =>
    spans().find(({ kind, script, from }) => kind === "process" && script === name && from > started);
  await time(tickJob(w, "launch"));
  const parent = await until(() => lifeOf("parent"), "the session's parent to end");
  await w.quiet();

  const row = issueRuns(w).at(-1);
  assertDelivered(w, w.repo.issues.length);
  assert.equal(git(w.remote, "show", `${row.branch}:issue-${issue}.txt`), `${issue}`);
  assert.ok(!existsSync(row.worktree), "afk left its worktree");
  const [session, janitor] = [lifeOf("session"), lifeOf("tick-janitor")];
  w.repo.merge(row.pr, "squash");
  await w.ticks("janitor");
  return { core: session.to - Date.parse(row.started_at) + (janitor.to - janitor.from), whole: parent.to - started };
}

async function* beside(files, rounds, otherWays) {
  await using w = await project({ files });
  await using sandcastle = await sandcastleOn(w.remote);
  const spans = recordTimeline(w);
  const others = { asScript: sandcastle.asScript, boxed: () => sandcastle.loaded("bwrap") };
  const ms = await interleave(rounds, {
    core: async () => (await oneIssue(w, spans, "none")).core,
    loaded: () => sandcastle.loaded("noSandbox"),
    whole: async () => (await oneIssue(w, spans, "true")).whole,
    ...(otherWays && others),
  });
  const leanest = ran("sandcastle, already loaded, no sandbox", ms.loaded);
  const what = `Worktree, agent and clean-up, ${thousands(files)} files`;
  yield { what, value: ms.core, against: leanest, maxRatio: 0.5 };
  if (otherWays) {
    const same = { what: "… the same", value: ms.core, maxRatio: 0.5 };
    yield { ...same, against: ran("sandcastle, already loaded, in its Bubblewrap sandbox", ms.boxed) };
    yield { ...same, against: ran("sandcastle, one script an issue, no sandbox", ms.asScript) };
  }
  yield { what: "… afk's whole path, with selection, fetch, gate, push and PR", value: ms.whole, against: leanest };
}

export const orchestration = () => beside(USUAL_FILES, 9, true);
export const bigRepo = () => beside(sized(50_000, 2000), 3, false);
