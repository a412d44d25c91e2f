import type { Command } from "commander";
import type { Engine } from "../../engine/engine.ts";
import { standingOf } from "../../engine/standing.ts";
import { findRuns, followLogs, type LogLine, logsOf } from "../../report/logs.ts";
import { paint, screenNow } from "../../report/terminal.ts";
import { Failure } from "../../rules/errors.ts";
import { hasEnded, nameOf, type Row } from "../../rules/run.ts";
import { SECOND } from "../../rules/time.ts";
import { describeRow } from "../../text/notices.ts";
import { oneLine, plain } from "../../text/safe.ts";
import { openKnown, parseNumber, write } from "../context.ts";

const POLL = 100;
/** How long a session that is over is given to get its outcome. Under a dead cron it may never. */
const OUTCOME_WAIT = 10 * SECOND;
const WRITE_AT = 64 * 1024;

type Format = { begin(row: Row): string; line(line: LogLine): string; end(row: Row): string };

function textFormat({ home }: Engine): Format {
  const screen = screenNow();
  let last = "";
  return {
    begin: (row) => `${paint(screen, "bold", oneLine(`${nameOf(row)}, run ${row.id}: ${row.title}`))}\n`,
    line({ run, log, text }) {
      const heading = last === run + log ? "" : `${paint(screen, "dim", `── ${log}`)}\n`;
      last = run + log;
      return `${heading}${plain(text)}\n`;
    },
    end(row) {
      if (!hasEnded(row)) return `${nameOf(row)} has no outcome yet. Next: afk status\n`;
      const gone = logsOf(home, row.id).length === 0 ? "It has no logs, or they are older than keep_logs.\n" : "";
      return `${gone}${plain(describeRow(row))}\n`;
    },
  };
}

/** One array, written as it goes. */
function jsonFormat(): Format {
  let count = 0;
  const line = (entry: LogLine): string =>
    `${count++ ? "," : ""}\n${JSON.stringify({ ...entry, text: plain(entry.text) })}`;
  return { begin: () => "", line, end: () => "" };
}

/** Waits for a slow reader, so that nothing piles up in memory. One that has gone, as `head` does, ends the command. */
async function send(text: string): Promise<void> {
  if (!(await write(text))) process.exit();
}

async function show({ home, ledger }: Engine, row: Row, format: Format, follow: boolean): Promise<void> {
  const next = followLogs(home, row.id);
  let text = format.begin(row);
  for (let worked = performance.now(), isLast = false; !isLast; ) {
    if (standingOf(home, row.id) === "working") worked = performance.now();
    isLast = !follow || !ledger.read().active[row.id] || performance.now() - worked > OUTCOME_WAIT;
    for (const line of next(isLast)) {
      text += format.line(line);
      if (text.length < WRITE_AT) continue;
      await send(text);
      text = "";
    }
    if (text) await send(text);
    text = "";
    if (!isLast) await Bun.sleep(POLL);
  }
  await send(format.end(hasEnded(row) ? row : (findRuns(home, row.repo, row.id)[0] ?? row)));
}

async function logs(name: string, which: string | undefined, { follow = false, json = false }): Promise<void> {
  const { engine, repo } = await openKnown(name);
  const runs = findRuns(engine.home, repo, which && /^#?[1-9]\d{0,9}$/.test(which) ? parseNumber(which) : which);
  if (runs.length === 0) throw new Failure(`${repo} has had no run${which ? ` for ${which}` : ""}. Next: afk status`);
  const format = json ? jsonFormat() : textFormat(engine);
  if (json) await send("[");
  for (const row of runs) await show(engine, row, format, follow);
  if (json) await send("\n]\n");
}

export function register(program: Command): void {
  program
    .command("logs")
    .description("show a run's setup, agent and gate output")
    .argument("<repo>")
    .argument("[n]", "an issue, or integration, manual, fix or a run's id; default: the latest run")
    .option("-f, --follow", "go on until the run ends")
    .option("--json", "print JSON")
    .action(logs);
}
