/** Writes rows and events straight into a world's logs, for pasts that would take too long to live through. */
import { appendFileSync, mkdirSync } from "node:fs";
import { UNSTARTED } from "../../scripts/lib/engine/launch.ts";

const MINUTE = 60_000;
const LABELS = { ready: "ready-for-agent", review: "in-review", human: "ready-for-human" };

export function history(w, start = Date.now() - 600 * MINUTE) {
  mkdirSync(w.home.state, { recursive: true });
  let seq = w.state().seq;
  const at = (minute) => new Date(start + minute * MINUTE).toISOString();
  const source = { name: "web", github: null, git: w.remote, trusted: [], labels: LABELS };
  const append = (log, entry) => appendFileSync(log, `${JSON.stringify({ v: 1, ...entry, seq: ++seq })}\n`);
  const event = (type, minute, fields) => append(w.home.eventsLog, { type, at: at(minute), ...fields });
  return {
    at,
    event,
    /** A run from minute `from` to `to`, a success unless `fields` say otherwise. Its tracker has been told. */
    run(issue, from, to, fields = {}) {
      const id = `web-${issue}-${seq}`;
      const begun = {
        ...UNSTARTED,
        ...{ id, repo: "web", issue, title: `Issue ${issue}`, kind: "issue", started_by: "person", models: [] },
        ...{ branch: `afk/${issue}`, base: "main", worktree: `/gone/${id}`, started_at: at(from), gate: "repo" },
        ...{ source, launcher: "0_0_0", stack: [], max_usd: null },
      };
      const pr = { pr: issue + 100, pr_url: `https://example.com/pull/${issue + 100}` };
      const pushed = issue && !fields.outcome && { ...pr, verified_sha: id, pushed_sha: id };
      const ended = { ...begun, outcome: "success", ended_at: at(to), attempts: 1, ...pushed, ...fields };
      append(w.home.runsLog, { ...begun, kind: ended.kind, continues: ended.continues });
      append(w.home.runsLog, ended);
      event("delivered", to, { key: id });
      return ended;
    },
    /** What the janitor saw of a run's pull request. */
    seen: ({ issue, pr }, minute, seen) => event("pr", minute, { repo: "web", issue, pr, seen }),
  };
}
