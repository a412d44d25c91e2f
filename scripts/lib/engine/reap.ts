/** Classifies each active row, and ends the runs that are over. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fullDisk } from "../host/disk.ts";
import { listFolder, readText } from "../host/files.ts";
import { isAlive, isFromEarlierBoot } from "../host/identity.ts";
import { tryLock } from "../host/lock.ts";
import { classify, type Probe, pullOfRun } from "../rules/classify.ts";
import { KINDS, type Row } from "../rules/run.ts";
import { readProgress, readVerdict, runFiles, type Verdict } from "../session/contract.ts";
import { attempt, type Engine, forEach } from "./engine.ts";
import type { Ending } from "./finish.ts";
import type { Pass } from "./tick.ts";

/** Held for one run's publishing or ending, and for what a lever does to its claim. */
export function reapLock({ repo, issue, id }: Pick<Row, "repo" | "issue"> & { id?: string }): string {
  return `reap.${repo}.${issue ?? id}`;
}

/** Only a power cut leaves the record empty, so that too is a reboot. */
function sessionOf(identity: string | null): Probe<Verdict>["session"] {
  if (identity === null) return "unrecorded";
  if (isAlive(identity)) return "alive";
  return isFromEarlierBoot(identity) ? "rebooted" : "dead";
}

/** The order of these reads matters: a session writes its verdict before it dies, and is recorded before its guard goes. */
function probe({ home }: Engine, row: Row): Omit<Probe<Verdict>, "pull"> {
  const files = runFiles(home, row.id);
  const launching = isAlive(row.launcher);
  const parent = readText(files.parent);
  const guarded = parent === null ? launching : isAlive(parent);
  const session = sessionOf(readText(files.session));
  return {
    guarded,
    session,
    verdict: readVerdict(home, row.id),
    beat: readProgress(home, row.id)?.beat ?? Date.parse(row.started_at),
    fullDisk: session === "dead" ? fullDisk(home.state, row.worktree) : null,
    deadline: row.deadline ? Date.parse(row.deadline) : null,
    now: Date.now(),
  };
}

/** Requests are saved where another step would find the pull request anyway: the first push, or cron's next pass. */
async function pullOf(
  engine: Engine,
  row: Row,
  seen: Omit<Probe<Verdict>, "pull">,
  woken: boolean,
): Promise<Probe<Verdict>["pull"]> {
  const firstPush = seen.verdict?.outcome === "green" && !row.pushed_sha && !row.lease;
  const goesOn = classify({ ...seen, pull: null }).is === "running" && (woken || seen.session === "unrecorded");
  if (!KINDS[row.kind].claims || firstPush || goesOn) return null;
  const pulls = await attempt(engine, row.repo, async () => (await engine.tracker(row.source)).pullsFrom(row.branch));
  return pulls ? pullOfRun(pulls, row.started_at, row.pushed_sha) : "unreadable";
}

async function endingOf(engine: Engine, row: Row, woken: boolean): Promise<Ending | null> {
  const seen = probe(engine, row);
  // With its session gone nothing else keeps an agent to the budget, and the outcome may have to wait for the tracker.
  if (seen.session === "dead" && seen.now >= (seen.deadline ?? Infinity))
    await (await import("../host/tree.ts")).endRun(row.id, null);
  const pull = await pullOf(engine, row, seen, woken);
  const found = classify({ ...seen, pull });
  if (found.is === "running") return null;
  if (found.is === "ended") return found;
  if (found.is === "pull") return (await import("./publish.ts")).successWith(row, found.pull, seen.verdict);
  const { verdict } = found;
  if (verdict.outcome !== "green") return verdict;
  // Pushing blind could bring back the branch of a pull request that has been merged meanwhile.
  return pull === "unreadable" ? null : (await import("./publish.ts")).publish(engine, row, verdict);
}

export async function endFinishedRuns(engine: Engine, { isDue, woken }: Pass): Promise<void> {
  const rows = Object.values(engine.ledger.read().active).filter(({ repo }) => isDue(repo));
  await forEach(
    engine,
    rows,
    ({ repo }) => repo,
    async (listed) => {
      const release = await tryLock(engine.home, reapLock(listed));
      try {
        const row = release && engine.ledger.read().active[listed.id];
        const ending = row && (await endingOf(engine, row, woken));
        if (row && ending) await (await import("./finish.ts")).finish(engine, row, ending);
      } finally {
        release?.();
      }
    },
  );
}

/** Sessions are listed before the rows are read, or one that began in between would look like a stray. */
export async function killStraySessions(engine: Engine): Promise<void> {
  const records = listFolder(engine.home.sessions);
  const { active } = engine.ledger.read();
  const { drafts = [], strays = [] } = Object.groupBy(
    records.filter((name) => !active[name.replace(/\..*/, "")]),
    (name) => (name.endsWith(".tmp") ? "drafts" : "strays"),
  );
  for (const name of drafts) rmSync(join(engine.home.sessions, name), { force: true });
  await Promise.all(
    strays.map((id) => attempt(engine, null, async () => (await import("./finish.ts")).killSession(engine, id))),
  );
}
