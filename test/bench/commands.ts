/** The operator's and the agent's commands, at a usual size and at ten times it. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { writeFiles } from "../rig/scratch.ts";
import { afkJob, compare, sized, time } from "./measure.ts";
import { copyNights, realNight } from "./past.ts";
import { issueText, project } from "./project.ts";
import { counted, ran, thousands } from "./table.ts";

const TRACKERS = { builtin: "built-in tracker", github: "GitHub" };

async function backlog(tracker, issues) {
  const w = await project({ tracker });
  for (let n = 1; n <= issues; n++) {
    const { title, body } = issueText(n);
    const page = `---\ntitle: ${title}\nlabels: ready-for-agent\n---\n\n${body}`;
    if (w.github) await w.addIssue({ title, body });
    else writeFiles(w.home.tracker("web"), { [`issues/${n}.md`]: page });
  }
  return w;
}

function listing(issues) {
  return (stdout) => assert.equal(stdout.match(/^ *#\d+ .*Show the total/gm)?.length, issues, stdout.slice(0, 500));
}

/** Five waves show that the blockers were read. */
function planJob(w, issues) {
  return afkJob(w, ["plan"], (stdout) => {
    listing(issues)(stdout);
    assert.match(stdout, /wave 5/);
  });
}

async function* tenfold(what, size, noun, rounds, [usual, large], { limit, maxRatio } = {}) {
  const ms = await compare(rounds, time, { usual, large });
  yield { what: `${what}, ${thousands(size)} ${noun}`, value: ms.usual, limit };
  const against = ran(`${thousands(size)} ${noun}`, ms.usual);
  yield { what: `… ${thousands(size * 10)} ${noun}`, value: ms.large, against, maxRatio };
}

export async function* plan() {
  await using fifty = await backlog("github", 50);
  await time(planJob(fifty, 50));
  yield {
    what: "Counted requests to plan 50 issues with blockers in their bodies",
    value: fifty.github.counted.length,
    unit: "",
    against: counted("afk.sh's `gh` calls", 251),
    limit: 3,
  };
  const size = sized(1000, 20);
  for (const [tracker, name] of Object.entries(TRACKERS)) {
    await using usual = await backlog(tracker, size);
    await using large = await backlog(tracker, size * 10);
    const jobs = [planJob(usual, size), planJob(large, size * 10)];
    yield* tenfold(`\`afk plan\`, ${name}`, size, "issues", 3, jobs, { limit: 1000, maxRatio: 10 });
  }
}

async function* onIssues(size) {
  await using usual = await backlog("builtin", size);
  await using large = await backlog("builtin", size * 10);
  const both = (jobOf) => [jobOf(usual, size), jobOf(large, size * 10)];
  yield* tenfold("`afk plan`", size, "issues", 7, both(planJob));
  const list = (w, issues) => afkJob(w, ["issue", "list", "web"], listing(issues));
  yield* tenfold("`afk issue list`", size, "issues", 7, both(list));

  // The script and the snapshot that a real run gave its agent.
  for (const w of [usual, large]) await w.ok("start", "web", 1).then(() => w.quiet());
  const labctl = (args, pattern) => (w) => ({
    argv: [join(w.home.runs, w.finals()[0].id, "tools/labctl"), ...args],
    env: w.env,
    check: (stdout) => assert.match(stdout, pattern),
  });
  yield* tenfold("`labctl issue list`", size, "issues", 7, both(labctl(["issue", "list"], /^#50 /m)));
  yield* tenfold("`labctl note`", size, "issues", 7, both(labctl(["note", "Chose brass."], /Recorded/)));
}

async function* onRuns(size) {
  await using usual = await realNight();
  await using large = await realNight();
  copyNights(usual, size, 60_000);
  copyNights(large, size * 10, 60_000);
  // As cron would have, this leaves a checkpoint. A copied pull request is not on the tracker, so no janitor may look.
  for (const w of [usual, large]) await w.ticks("reap");
  for (const args of [["status"], ["report", "--since", "24h"]]) {
    const jobs = [usual, large].map((w) => {
      const { issue } = w.finals().findLast(({ outcome }) => outcome === "failed");
      return afkJob(w, args, (stdout) => assert.match(stdout, new RegExp(`#${issue}\\b`)));
    });
    yield* tenfold(`\`afk ${args[0]}\``, size, "runs, none merged", 7, jobs);
  }
}

export async function* commands() {
  yield* onIssues(50);
  yield* onRuns(20);
}
