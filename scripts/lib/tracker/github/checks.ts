import type { Checks } from "../../rules/issue.ts";
import { allOf, type Connection, type Listing, page, type QueryError } from "./api.ts";
import type { Client } from "./client.ts";
import { list } from "./conditional.ts";

/** A check run, job or status. `result` is null until it has one. */
export type Check = { name: string; result: string | null };

export type Job = Check & { id: number };

type CheckRun = {
  databaseId: number;
  name: string;
  conclusion: string | null;
  checkSuite: { workflowRun: { event: string; workflow: { name: string } } | null };
};

/** A status is an empty object here. A check run that the token may not see is null. */
type Context = CheckRun | { name?: undefined } | null;

export type Commit = {
  oid: string;
  status: { contexts: { context: string; state: string }[] } | null;
  statusCheckRollup: { id: string; state: string; contexts: Connection<Context> } | null;
};

const CONTEXTS: Listing = {
  on: "StatusCheckRollup",
  field: "contexts",
  select: "... on CheckRun { databaseId name conclusion checkSuite { workflowRun { event workflow { name } } } }",
};

export const COMMIT = `oid status { contexts { context state } } statusCheckRollup { id state ${page(CONTEXTS, 100)} }`;

export const UNKNOWN: Checks = { state: "unknown", failing: [] };

export function hasFailed({ result }: Check): boolean {
  return /^(failure|error|timed_out|cancelled|startup_failure)$/i.test(result ?? "");
}

/** Anything that neither passed nor failed, such as a run that awaits approval, is pending. */
function summaryOf(checks: Check[]): Checks {
  const failing = [...new Set(checks.filter(hasFailed).map(({ name }) => name))];
  if (failing.length > 0) return { state: "red", failing };
  if (checks.length === 0) return { state: "none", failing };
  const passed = checks.every(({ result }) => /^(success|neutral|skipped)$/i.test(result ?? ""));
  return { state: passed ? "green" : "pending", failing };
}

/** A commit keeps the runs that a later one replaced, such as those cancelled by a second push event. */
function latest<T extends { id: number }>(runs: T[], keyOf: (run: T) => string): T[] {
  return [...new Map(runs.toSorted((a, b) => a.id - b.id).map((run) => [keyOf(run), run])).values()];
}

type Run = { id: number; name: string; conclusion: string | null; workflow_id?: number; event?: string };

export function jobOf({ id, name, conclusion }: Run): Job {
  return { id, name, result: conclusion };
}

/** Open even to tokens that may not read check runs. A failed workflow is given as its failed jobs. */
export async function actionsJobs(client: Client, sha: string): Promise<Job[]> {
  const runs = await list(client, `${client.path}/actions/runs?head_sha=${sha}`, (body: { workflow_runs: Run[] }) =>
    body.workflow_runs.map((run) => ({ ...jobOf(run), key: `${run.workflow_id} ${run.event}` })),
  );
  const jobs = latest(runs, ({ key }) => key).map(async (run): Promise<Job[]> => {
    if (!hasFailed(run)) return [run];
    const url = `${client.path}/actions/runs/${run.id}/jobs`;
    const failed = (await list(client, url, (body: { jobs: Run[] }) => body.jobs.map(jobOf))).filter(hasFailed);
    return failed.length > 0 ? failed : [run];
  });
  return (await Promise.all(jobs)).flat();
}

/** `errors` are those that the query met below this commit. */
export async function checksOf(client: Client, commit: Commit, errors: QueryError[]): Promise<Checks> {
  if (errors.some(({ type, path }) => type !== "FORBIDDEN" || !path?.includes("statusCheckRollup"))) return UNKNOWN;
  const statuses = (commit.status?.contexts ?? []).map(({ context, state }) => ({ name: context, result: state }));
  const rollup = commit.statusCheckRollup;

  if (errors.some(({ path }) => !path?.includes("workflowRun"))) {
    if (rollup?.state === "SUCCESS") return { state: "green", failing: [] };
    const seen = summaryOf([...statuses, ...(await actionsJobs(client, commit.oid))]);
    // The rollup also counts other apps' checks, which this token cannot see.
    if (!rollup || seen.state === "red" || seen.state === "pending") return seen;
    return rollup.state === "PENDING" ? { state: "pending", failing: [] } : UNKNOWN;
  }

  const contexts = rollup ? await allOf(client, rollup.id, CONTEXTS, rollup.contexts) : [];
  const runs = contexts
    .filter((context): context is CheckRun => context?.name !== undefined)
    .map(({ databaseId: id, name, conclusion, checkSuite: { workflowRun } }) => {
      // Without its workflow, a run cannot be told from another of the same name, so it replaces none.
      return { id, name, result: conclusion, key: JSON.stringify([name, workflowRun ?? id]) };
    });
  return summaryOf([...statuses, ...latest(runs, ({ key }) => key)]);
}
