/** What `afk run` shows on a terminal: the status, redrawn below the lines that stay. */
import logUpdate from "log-update";
import type { Engine } from "../engine/engine.ts";
import { attempt } from "../engine/engine.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { SECOND } from "../rules/time.ts";
import { plain } from "../text/safe.ts";
import { type Queues, queuesOf, statusOf } from "./status.ts";
import { activeLines, alertLines, queueLines, spendLines } from "./status-text.ts";
import { screenNow } from "./terminal.ts";

export type View = { print(line: string): void; close(): void };

const REDRAW = SECOND / 4;
/** Reading the queue costs requests, so it is done only after a run has begun or ended, and not more often. */
const QUEUE_EVERY = 5 * SECOND;
/** Of each section, so that the view fits a small window. */
const LINES_PER_ITEM = 6;

export function openLiveView(engine: Engine, repos: RepoSettings[], numbers: number[]): View {
  const isShown = ({ repo }: { repo: string | null }): boolean => !repo || repos.some(({ name }) => name === repo);
  const queue = { seen: { waiting: [], unread: [] } as Queues, seq: -1, due: 0 };

  async function readQueue(seq: number): Promise<void> {
    if (seq === queue.seq || performance.now() < queue.due) return;
    Object.assign(queue, { seq, due: Infinity });
    queue.seen = await queuesOf(engine, repos);
    queue.due = performance.now() + QUEUE_EVERY;
  }

  function draw(): void {
    const [screen, status, state] = [screenNow(), statusOf(engine), engine.ledger.read()];
    const limit = Math.max(Math.floor((process.stdout.rows || 24) / LINES_PER_ITEM), 1);
    const active = status.active.filter(isShown);
    const waiting = queue.seen.waiting.filter(
      ({ repo, issue, state: was }) =>
        isShown({ repo }) &&
        (numbers.length === 0 || numbers.includes(issue)) &&
        !active.some((run) => run.repo === repo && run.issue === issue) &&
        (was === "deferred" || !state.repos[repo]?.claims[issue]),
    );
    const lines = [
      // This command stands in for cron.
      ...alertLines(
        screen,
        status.alerts.filter((alert) => alert.kind !== "cron" && isShown(alert)),
      ),
      ...spendLines(screen, status),
      ...activeLines(screen, { ...status, active }, limit),
      ...queueLines(screen, { ...queue.seen, waiting }, limit),
    ];
    logUpdate(lines.join("\n"));
    void attempt(engine, null, () => readQueue(state.seq));
  }

  // A view that cannot be drawn must not end the runs' supervision.
  const timer = setInterval(() => attempt(engine, null, draw), REDRAW);
  return {
    print(line) {
      logUpdate.clear();
      console.log(plain(line));
    },
    close() {
      clearInterval(timer);
      logUpdate.clear();
      logUpdate.done();
    },
  };
}
