/** Whether cron is told to run the ticks, and whether it does. */
import { readTick, TICKS } from "../../engine/tick.ts";
import { readPart } from "../../host/files.ts";
import { type Home, PACKAGE_ROOT } from "../../host/home.ts";
import { messageOf } from "../../rules/errors.ts";
import { formatDuration, MINUTE } from "../../rules/time.ts";
import { oneLine } from "../../text/safe.ts";
import { cronLines, installedLines } from "../crontab.ts";
import { bad, type Finding, found, good, type Result } from "./finding.ts";

/** A start that finds the last pass still at work records nothing, so one missed minute proves little. */
const OVERDUE = 3 * MINUTE;

function crontab(home: Home, isFiring: boolean): Result {
  // Another scheduler may run the ticks, and then the crontab is no concern.
  const elsewhere = good("the ticks are started from outside your crontab");
  try {
    const lines = installedLines(home);
    const current = [cronLines(home), cronLines(home, PACKAGE_ROOT, process.execPath)];
    if (current.some((wanted) => Bun.deepEquals(lines, wanted))) return good("the crontab has the three ticks");
    if (lines.length === 0)
      return isFiring ? elsewhere : bad("the crontab has no ticks, so only afk run starts work", "afk cron install");
    return bad("the crontab's lines are not those of this afk and Bun", "afk cron install", isFiring ? "warn" : "fail");
  } catch (error) {
    return isFiring ? elsewhere : bad(messageOf(error), "afk cron install");
  }
}

/** The last entry of `cron.log`, if cron wrote it just now. */
function lastCrash(home: Home): string | null {
  const entry = (readPart(home.cronLog, 8192, "end") ?? "").split(/^(?=\d{4}-\S+Z tick-)/m).at(-1) ?? "";
  const [time = "", ...words] = entry.split(" ");
  return Date.now() - Date.parse(time) < OVERDUE ? oneLine(words.join(" "), 400) : null;
}

export function examineTicks(home: Home): Finding[] {
  const ticks = TICKS.map((name) => {
    const { by_cron = null, faults = [] } = readTick(home, name) ?? {};
    return { name, faults, age: by_cron ? Date.now() - Date.parse(by_cron) : Infinity };
  });
  const late = ticks.filter(({ age }) => age > OVERDUE);
  const table = crontab(home, late.length === 0);
  if (table.status === "fail") return found("cron", null, table);

  const oldest = Math.max(...ticks.map(({ age }) => age));
  const when = oldest === Infinity ? "yet" : `for ${formatDuration(oldest)}`;
  const what = `cron has not run ${late.map(({ name }) => `tick-${name}`).join(", ")} ${when}`;
  const crash = lastCrash(home);
  const silent = crash
    ? { status: "fail" as const, what: `${what}: ${crash}`, fix: `read ${home.cronLog}` }
    : bad(what, "if it was installed over a minute ago, start the cron service (on macOS, give it Full Disk Access)");
  const faults = new Set(ticks.flatMap(({ faults }) => faults.map(({ message }) => message)));
  return [
    ...found("cron", null, table),
    ...found("ticks", null, [
      late.length > 0 ? silent : good(`all three ran in the last ${formatDuration(oldest)}`),
      ...[...faults].map((message) => bad(`at its last pass: ${message}`, `see ${home.tickLog}`, "warn")),
    ]),
  ];
}
