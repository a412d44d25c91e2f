import type { Home } from "../../host/home.ts";
import type { Ref, RefState } from "../../rules/issue.ts";
import type { Source } from "../../rules/settings.ts";
import type { Tracker } from "../tracker.ts";
import { changesOf } from "./changes.ts";
import { issuesOf } from "./issues.ts";
import { openPull, pullsFrom, watch } from "./pulls.ts";
import { remoteOf } from "./sync.ts";

/** Issues and change requests as Markdown files in `state/tracker/<repo>/`, for any git remote. */
export function builtinTracker(home: Home, source: Source): Tracker {
  const issues = issuesOf(home, source);
  const changes = changesOf(home, source);
  return {
    remote: async () => remoteOf(source),
    about: async () => ({ defaultBranch: null, public: false }),
    secrets: async () => [],

    readyIssues: (freshness) => issues.ready(freshness !== "live"),
    issue: issues.pinned,
    async states(refs) {
      const states = new Map<Ref, RefState>();
      if (refs.length === 0) return states;
      const lookUp = issues.lookUp();
      // An issue of another repo cannot be read from here.
      for (const ref of refs.filter((ref) => typeof ref === "number")) {
        const { state } = lookUp(ref) ?? { state: "missing" as const };
        if (state) states.set(ref, state);
      }
      return states;
    },
    setLabel: issues.setLabel,
    comment: issues.comment,
    closeIssue: (number) => issues.close(number),
    createIssue: (title, body, once) => issues.add(title, body, [source.labels.ready], once),

    pullsFrom: (branch) => pullsFrom(home, source, branch),
    pullsInto: async (branch) => changes.into(branch),
    openPull: (pull) => openPull(home, source, pull),
    watch: (numbers) => watch(home, source, numbers),
    retarget: changes.retarget,
    commentOnPull: (number, body, once) => changes.comment(number, "afk", body, once),
    threads: async () => [],
    failingLogs: async () => [],
  };
}
