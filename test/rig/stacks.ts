/** A world in which pull requests are reviewed and merged in the same words on both trackers. They go by issue number. */
import { changesOf } from "../../scripts/lib/tracker/builtin/changes.ts";
import { issuesOf } from "../../scripts/lib/tracker/builtin/issues.ts";
import { git, pushFiles } from "./scratch.ts";
import { agentBlock, world } from "./world.ts";

const LABELS = { ready: "ready-for-agent", review: "in-review", human: "ready-for-human" };

export function blockedBy(...numbers) {
  return numbers.length > 0 ? `Blocked by ${numbers.map((number) => `#${number}`).join(", ")}` : "";
}

export async function stackWorld({ settings, ...options } = {}) {
  const w = await world({ ...options, settings: { jobs: 4, sandbox: "none", verify_base: false, ...settings } });
  const source = { name: "web", git: w.remote, labels: LABELS };
  const [issues, changes] = [issuesOf(w.home, source), changesOf(w.home, source)];
  const allPulls = () =>
    w.github ? w.repo.pulls : changes.list(() => true).changes.toSorted((a, b) => a.number - b.number);
  const pull = (issue) => allPulls().findLast(({ branch }) => branch === `afk/${issue}`);

  return Object.assign(w, {
    allPulls,
    pull,

    /** Each is its blockers, or `{after, body, agent}`. */
    async addIssues(...list) {
      for (const each of list) {
        const { after = [], body = "", agent } = Array.isArray(each) ? { after: each } : each;
        const text = `${blockedBy(...after)}\n\n${body}${agent ? agentBlock(agent) : ""}`;
        if (w.github) w.repo.addIssue({ body: text });
        else await issues.add("Add a widget", text, [LABELS.ready]);
      }
    },

    /** `{open, labels, comments}`. */
    issue(number) {
      if (w.github) {
        const { state, labels, comments } = w.repo.get(number);
        return { open: state === "open", labels, comments: comments.map(({ body }) => body) };
      }
      const { issue, notes } = issues.view(number);
      return { open: issue.open, labels: issue.labels, comments: notes.map(({ body }) => body) };
    },

    said(issue) {
      return (pull(issue).comments ?? pull(issue).notes).map(({ body }) => body);
    },

    /** The base of each open pull request, by its branch. */
    bases() {
      const open = allPulls().filter(({ state }) => state === "open");
      return Object.fromEntries(open.map(({ branch, base }) => [branch, base]));
    },

    async merge(issue, method = "squash", how = {}) {
      if (w.github) w.repo.merge(pull(issue), method, how);
      else await w.ok("cr", "merge", "web", pull(issue).number, ...(method === "merge" ? [] : [`--${method}`]));
    },

    async say(issue, body, by = "owner") {
      if (w.github) w.repo.comment(pull(issue), body, by);
      else await w.ok("cr", "comment", "web", pull(issue).number, "--body", body);
    },

    push: (branch, files) => pushFiles(w.remote, branch, files),
    file: (branch, path) => git(w.remote, "show", `${branch}:${path}`),
    filesOn: (branch) => git(w.remote, "ls-tree", "-r", "--name-only", branch).split("\n"),
    /** The files that a pull request shows. */
    diffOf: (issue) => git(w.remote, "diff", "--name-only", `${pull(issue).base}...afk/${issue}`).split("\n"),
    branches: () => git(w.remote, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads").split("\n"),
    fixes: () => w.finals().filter(({ kind }) => kind === "fix"),
    briefOf: (row) => JSON.parse(w.runFile(row, "brief.json")).text,
    /** What cron does in a few minutes. */
    settle: () => w.ticks("janitor", "launch"),
  });
}
