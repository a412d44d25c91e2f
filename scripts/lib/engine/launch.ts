/** The one way in which a run begins: the checks, the row, the claim, the session. Call it under the launch lock. */
import { join } from "node:path";
import { agentProblem } from "../agent/problem.ts";
import { fullDisk } from "../host/disk.ts";
import { writeJson, writeText } from "../host/files.ts";
import { scriptArgv } from "../host/home.ts";
import { identityOf, self } from "../host/identity.ts";
import { sandboxProblem } from "../host/sandbox.ts";
import { admit, type Request } from "../rules/admission.ts";
import type { Obstacle } from "../rules/attempt.ts";
import { Failure, messageOf, Refusal } from "../rules/errors.ts";
import { idPrefix, KINDS, type Row } from "../rules/run.ts";
import type { RepoSettings } from "../rules/settings.ts";
import type { State } from "../rules/state.ts";
import { iso } from "../rules/time.ts";
import { type Brief, runFiles, type Snapshot } from "../session/contract.ts";
import { sandboxFor, sessionEnv } from "./confine.ts";
import { type Engine, hold } from "./engine.ts";
import { finish } from "./finish.ts";
import type { ParentOrders } from "./parent.ts";
import { sceneOf } from "./scene.ts";

type Decided = "kind" | "issue" | "title" | "started_by" | "base" | "base_branch" | "start_sha";

/** A run that is yet to begin. With no `branch` or `worktree` in its row, those are named after its id. */
export type Order = Pick<Brief, "settings" | "work" | "head" | "branches" | "text"> &
  Pick<Request, "maxUsd" | "despite"> & {
    row: Pick<Row, Decided> & Partial<Row>;
    snapshot?: Snapshot;
    /** Asked under the engine lock: whether the state still calls for this run. */
    isWanted?(state: State): boolean;
  };

export function newId({ repo, issue, kind }: Pick<Row, "repo" | "issue" | "kind">): string {
  return [idPrefix(repo, issue), !KINDS[kind].claims && kind, crypto.randomUUID().slice(0, 8)]
    .filter(Boolean)
    .join("-");
}

/** What every run starts with. */
export const UNSTARTED = {
  v: 1,
  outcome: "active",
  reason: null,
  ended_at: null,
  attempts: 0,
  subagents: 0,
  cost_usd: null,
  peak_context: null,
  verified_sha: null,
  pr: null,
  pr_url: null,
  draft_why: null,
  continues: null,
} satisfies Partial<Row>;

function rowFor({ config }: Engine, { settings, row, maxUsd }: Order): Row {
  const { name, github, git, api_url, token_env, trusted, labels } = settings;
  const id = newId({ repo: name, ...row });
  const now = Date.now();
  return {
    id,
    repo: name,
    ...UNSTARTED,
    branch: `afk-${id}`,
    worktree: join(config.host.worktree_dir, id),
    started_at: iso(now),
    deadline: KINDS[row.kind].attended ? null : iso(now + settings.budget),
    model: maxUsd === 0 ? null : settings.model,
    effort: maxUsd === 0 ? null : settings.effort,
    models: [],
    gate: settings.verify_cmd ? "repo" : "none",
    stack: [],
    max_usd: maxUsd,
    ...row,
    source: { name, github, git, api_url, token_env, trusted, labels },
    launcher: self(),
  };
}

async function obstacleTo({ home, config }: Engine, settings: RepoSettings, agent: boolean): Promise<Obstacle | null> {
  const reason = (agent && agentProblem(settings)) || (settings.sandbox && (await sandboxProblem()));
  return reason ? { cause: "launch", reason } : fullDisk(home.state, config.host.worktree_dir);
}

/** The parent is recorded before it gets its orders, so a session never exists without a guard that can be seen. */
async function startSession(engine: Engine, order: Order, row: Row): Promise<void> {
  const { settings, work, head, branches, text, snapshot = [] } = order;
  const files = runFiles(engine.home, row.id);
  const brief: Brief = { row, settings, work, head, branches, text, sandbox: sandboxFor(engine, settings, row) };
  const parent = Bun.spawn(scriptArgv("lib/engine/parent.ts"), {
    env: engine.startEnv,
    cwd: "/",
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  parent.unref();
  try {
    writeJson(files.brief, brief);
    writeJson(files.snapshot, snapshot);
    if (KINDS[row.kind].claims && !row.resumed) await engine.mirror(row.repo).setRef(`refs/heads/${row.branch}`, head);
    writeText(files.parent, identityOf(parent.pid) ?? "");
    const orders: ParentOrders = {
      id: row.id,
      env: sessionEnv(engine, settings, row),
      launch: row.started_by === "cron",
    };
    await parent.stdin.write(JSON.stringify(orders));
  } finally {
    await parent.stdin.end();
  }
}

/** Throws a `Refusal` when the run may not start now. */
export async function launch(engine: Engine, order: Order): Promise<Row> {
  const { settings, maxUsd, despite } = order;
  const row = rowFor(engine, order);
  const obstacle = await obstacleTo(engine, settings, maxUsd !== 0);
  if (obstacle) {
    await hold(engine, row.repo, obstacle);
    throw new Failure(obstacle.reason);
  }
  await engine.ledger.write((state) => {
    const admission = admit(sceneOf(engine, settings), {
      kind: row.kind,
      by: row.started_by,
      branch: row.branch,
      maxUsd,
      despite,
    });
    if (admission.refusal !== null) throw new Refusal(admission.refusal);
    if (order.isWanted?.(state) === false) throw new Refusal(`${row.branch} changed hands just now. Next: afk status`);
    row.max_usd = admission.maxUsd;
    return [row];
  });
  try {
    await startSession(engine, order, row);
  } catch (error) {
    const reason = `the launch broke off: ${messageOf(error)}`;
    await finish(engine, row, { outcome: "launch_failed", reason, obstacle: { cause: "launch", reason } });
    throw error;
  }
  return row;
}
