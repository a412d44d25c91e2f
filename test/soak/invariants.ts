/**
 * What must hold once the ticks have come to rest. It is judged from the two logs as plain lines, the tracker, git, and
 * the records of the agent and the gate; never from the state that afk derives.
 */
import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { listFolder } from "../../scripts/lib/host/files.ts";
import { DAY } from "../../scripts/lib/rules/time.ts";
import { git } from "../rig/scratch.ts";

const STRIKES = ["failed", "death", "timeout", "push_refused"];
/** These runs are not the issue's failures, so another may follow unasked. */
const RETRIED = ["deferred", "launch_failed"];

const repeats = (list) => list.filter((item, at) => list.indexOf(item) !== at);
const runsOf = ({ finals }, number) => finals.filter(({ issue, kind }) => issue === number && kind === "issue");
const worktreeDir = ({ w }) => join(w.userHome, ".afk/worktrees");

/** Each gives what breaks it. */
const INVARIANTS = {
  "one final row per run": ({ rows }) =>
    [...Map.groupBy(rows, ({ id }) => id)]
      .map(([id, lines]) => `${id}: ${lines.map(({ outcome }) => outcome).join(" ")}`)
      .filter((life) => !/: (active )+(?!active)\w+$/.test(life)),

  *"no issue run twice unasked"(seen) {
    const { t, finals } = seen;
    const agents = t.record("agents");
    yield* repeats(agents);
    for (const number of t.issues.keys()) {
      const worked = ({ id, outcome }) => outcome !== "launch_failed" || agents.includes(`${id}-1`);
      const runs = runsOf(seen, number).filter(worked);
      for (const { id, outcome } of runs.slice(0, -1)) if (outcome !== "deferred" && !t.asked.has(id)) yield id;
    }
    const fixes = finals.filter(({ kind, outcome }) => kind === "fix" && !RETRIED.includes(outcome));
    yield* repeats(fixes.flatMap(({ pr, triggers }) => triggers.map((trigger) => `${pr} ${trigger}`)));
  },

  *"no duplicate pull request or comment"(seen) {
    for (const { number, pulls, comments } of seen.issues) {
      const opened = runsOf(seen, number).filter((row) => row.outcome === "success" || row.pushed_sha);
      if (pulls.length > opened.length) yield `#${number} has ${pulls.length} pull requests`;
      yield* repeats(comments);
      yield* repeats(comments.flatMap((body) => body.match(/Said by \S+/) ?? []));
    }
  },

  *"the tracker is told every outcome"(seen) {
    for (const { number, open, labels, pulls, comments } of seen.issues) {
      const runs = runsOf(seen, number);
      const struck = runs.filter(({ outcome }) => STRIKES.includes(outcome));
      if (comments.length < struck.length) yield `#${number} has too few comments`;
      for (const { id, outcome, pr } of runs)
        if (outcome === "success" && !pulls.some((pull) => pull.number === pr)) yield `${id} has no pull request`;
      const last = runs.at(-1);
      const told = last && open && !seen.t.asked.has(last.id) && [...STRIKES, "success"].includes(last.outcome);
      const wanted = last?.outcome === "success" ? /^(in-review|ready-for-human)$/ : /^ready-for-human$/;
      if (told && !wanted.test(labels.join())) yield `#${number} is labelled ${labels} after ${last.outcome}`;
    }
  },

  "no commit or uncommitted file lost"({ t, w }) {
    const stores = [w.remote, w.mirror].filter((path) => existsSync(path));
    const names = stores.flatMap((path) =>
      git(path, "rev-list", "--objects", "--branches", "--glob=refs/afk").split(/\s/),
    );
    const onDisk = listFolder(worktreeDir(t)).flatMap((name) => listFolder(join(worktreeDir(t), name)));
    const kept = new Set([...names, ...onDisk]);
    return t.record("work").filter((name) => !kept.has(name));
  },

  "no unearned strike"({ t, finals }) {
    const killed = new Set([...t.shot, ...t.kills().map(({ run }) => run)]);
    const earned = {
      death: ({ id }) => killed.has(id),
      failed: ({ title, reason }) =>
        /interrupted 4 times/.test(reason) || (/\bred\b/.test(title) && /gate was red \(exit 1\) after 2/.test(reason)),
      timeout: ({ deadline, ended_at, title }) => /\bslow\b/.test(title) && ended_at >= deadline,
      push_refused: () => false,
    };
    return finals.filter((row) => earned[row.outcome]?.(row) === false).map(({ id, reason }) => `${id}: ${reason}`);
  },

  "no head that did not pass the gate": ({ t }) => t.desk.pushed().filter((sha) => !t.record("passed").includes(sha)),

  *"caps never passed"({ t, w, rows }) {
    const writtenAt = ({ id }, name) => statSync(join(w.home.runs, id, name), { throwIfNoEntry: false })?.mtimeMs;
    const isGreenBefore = (other, row) =>
      w.runFile(other, "verdict.json")?.includes('"green"') &&
      writtenAt(other, "verdict.json") <= (writtenAt(row, "brief.json") ?? Infinity);
    const [active, ended] = [new Map(), []];
    let latest = 0;
    for (const [line, row] of rows.entries()) {
      latest = Math.max(latest, Date.parse(row.ended_at ?? row.started_at));
      if (row.outcome !== "active") {
        active.delete(row.id);
        ended.push(row);
      } else if (!active.has(row.id)) {
        const others = [...active.values()].filter((other) => !isGreenBefore(other, row));
        // Stopping a deferred claim writes a run that ends as it begins.
        const isReal = rows[line + 1]?.id !== row.id || rows[line + 1].ended_at !== row.started_at;
        if (isReal && others.length >= t.caps.findLast(({ from }) => from <= line).jobs) yield `${row.id} had no slot`;
        active.set(row.id, row);
        const spent = ended.filter(({ ended_at }) => Date.parse(ended_at) > latest - DAY).map((each) => each.cost_usd);
        const usd = [...spent, ...[...active.values()].map(({ max_usd }) => max_usd)].reduce((a, b) => a + b, 0);
        if (isReal && row.max_usd && usd > w.given.host.max_usd_per_day + 1e-6) yield `${row.id} made it $${usd}`;
      }
    }
  },

  *"no process, lock, worktree or claim left over"(seen) {
    const { t, w, issues } = seen;
    yield* w.processes().map(({ argv }) => argv);
    yield* [w.home.locks, w.home.sessions].flatMap((folder) => listFolder(folder));
    const claims = issues
      .filter(({ open, pulls }) => open || pulls.some(({ state }) => state === "open"))
      .flatMap(({ number, pulls }) => {
        const row = runsOf(seen, number).findLast(({ outcome }) => outcome !== "launch_failed");
        return row ? { ...row, parked: row.outcome !== "success" || pulls.at(-1).state === "closed" } : [];
      });
    const parked = claims.filter((claim) => claim.parked).map(({ worktree }) => basename(worktree));
    // A blocker's claim outlives its issue while another builds on it.
    const branches = claims.flatMap(({ branch, stack }) => [branch, ...stack.map(({ issue }) => `afk/${issue}`)]);
    yield* listFolder(worktreeDir(t)).filter((name) => !parked.includes(name.replace(/\..*/, "")));
    const held = existsSync(w.mirror) ? git(w.mirror, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads") : "";
    yield* held.split("\n").filter((branch) => branch && !branches.includes(branch));
  },
};

export async function checkInvariants(t) {
  const { w } = t;
  const issues = await t.desk.issues([...t.issues.keys()]);
  const seen = { t, w, rows: w.rows(), finals: w.finals(), issues };
  const broken = Object.entries(INVARIANTS).flatMap(([name, check]) =>
    [...check(seen)].map((what) => `${name}: ${what}`),
  );
  if (broken.length > 0) throw new Error(`broken invariants:\n${broken.join("\n")}`);
}
