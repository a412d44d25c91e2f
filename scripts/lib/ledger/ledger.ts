import { existsSync, readFileSync } from "node:fs";
import { writeCache } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import { withLock } from "../host/lock.ts";
import type { Row } from "../rules/run.ts";
import { type Event, emptyState, type State } from "../rules/state.ts";
import { iso } from "../rules/time.ts";
import { readEvents, readRows } from "./entries.ts";
import { foldEvent, foldRow } from "./fold.ts";
import { appendLine, mendTail, type Position, START, sealAt } from "./log.ts";

/** Raise it whenever `State` or the fold changes, so that older checkpoints are rebuilt. */
const CHECKPOINT_VERSION = 1;
/** Folding fewer new bytes than this is cheaper than storing the result. */
const CHECKPOINT_EVERY = 16 * 1024;
const PROBLEMS_KEPT = 20;

type Checkpoint = { runs: Position; events: Position; seal: string; state: State; problems: string[] };

export type Ledger = {
  /** The state now. It is one object that later reads update in place; do not change it. */
  read(): State;
  /** Under the engine lock: reads again, asks `decide` what to append, and appends it in order. */
  write(decide: (state: State) => (Row | Event)[]): Promise<void>;
  /** Lines that could not be used. */
  problems(): string[];
  /** Stores the state, so that the next process folds only what is new. */
  checkpoint(): void;
};

function digest(json: string): string {
  return Bun.hash(json, CHECKPOINT_VERSION).toString(36);
}

/** Null for one that is missing, damaged or of another version: the logs then give the same state. */
function readCheckpoint(file: string): Checkpoint | null {
  try {
    const [sum, json = ""] = readFileSync(file, "utf8").split("\n");
    return sum === digest(json) ? JSON.parse(json) : null;
  } catch {
    return null;
  }
}

export function openLedger(home: Home): Ledger {
  const file = home.cache("ledger");
  const blank = (): Checkpoint => ({
    runs: { ...START },
    events: { ...START },
    seal: "/",
    state: emptyState(),
    problems: [],
  });
  const sealOf = ({ runs, events }: Checkpoint): string =>
    `${sealAt(home.runsLog, runs.offset)}/${sealAt(home.eventsLog, events.offset)}`;
  const bytesOf = ({ runs, events }: Checkpoint): number => runs.offset + events.offset;

  let now = readCheckpoint(file) ?? blank();
  let storedBytes = bytesOf(now);

  /** Folds the new lines of both logs in the order in which they were written. False when that order was missed. */
  function catchUp(): boolean {
    const { state, problems } = now;
    const report = (problem: string): void => void (problems.length < PROBLEMS_KEPT && problems.push(problem));
    const fold = <T>(apply: (state: State, entry: T) => void, entry: T, log: string, { line }: Position): void => {
      try {
        apply(state, entry);
      } catch {
        report(`${log}:${line} has a field that afk cannot use. Next: mend or delete that line`);
      }
    };
    const before = state.seq;
    const rows = readRows(home, now.runs, report);
    const events = readEvents(home, now.events, report);
    let row = rows.next();
    let event = events.next();
    // A writer can append to one log and then the other between this reader's two looks.
    const inOrder = (row.done || (row.value.seq ?? Infinity) > before) && (event.done || event.value.seq > before);
    while (!row.done || !event.done) {
      if (!row.done && (event.done || (row.value.seq ?? 0) <= event.value.seq)) {
        fold(foldRow, row.value, home.runsLog, now.runs);
        row = rows.next();
      } else if (!event.done) {
        fold(foldEvent, event.value, home.eventsLog, now.events);
        event = events.next();
      }
    }
    now.seal = sealOf(now);
    return inOrder;
  }

  function read(): State {
    if (now.seal !== sealOf(now) || !catchUp()) {
      now = blank();
      storedBytes = 0;
      catchUp();
    }
    return now.state;
  }

  return {
    read,
    async write(decide) {
      // The first fold of a long history takes a while, and must not be done under the lock.
      read();
      await withLock(home, "engine", () => {
        read();
        const mended = [mendTail(home.runsLog, now.runs.offset), mendTail(home.eventsLog, now.events.offset)];
        const state = mended.includes(true) ? read() : now.state;
        let { seq } = state;
        for (const entry of decide(state)) {
          seq++;
          if ("outcome" in entry) appendLine(home.runsLog, { ...entry, seq });
          else appendLine(home.eventsLog, { v: 1, seq, at: iso(Date.now()), ...entry });
        }
      });
    },
    problems() {
      read();
      const torn = [home.runsLog, home.eventsLog].map((log) => `${log}.torn`).filter((path) => existsSync(path));
      return [
        ...now.problems,
        ...torn.map((path) => `a torn line was set aside in ${path}. Next: read it, then delete that file`),
      ];
    },
    checkpoint() {
      if (bytesOf(now) - storedBytes < CHECKPOINT_EVERY) return;
      const json = JSON.stringify(now);
      writeCache(file, `${digest(json)}\n${json}`);
      storedBytes = bytesOf(now);
    },
  };
}
