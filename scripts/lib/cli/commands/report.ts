import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { openEngine } from "../../engine/engine.ts";
import { lastBatch, since } from "../../report/history.ts";
import { asMarkdown } from "../../report/markdown.ts";
import { asPage } from "../../report/page/page.ts";
import { reportOn } from "../../report/report.ts";
import { Failure, messageOf, UsageError } from "../../rules/errors.ts";
import { parseDuration } from "../../rules/values.ts";
import { print, printJson } from "../context.ts";

/** A date or a time with no zone is the host's, as the report's own are. */
function parseSince(text: string): number {
  const ago = parseDuration(text);
  if (ago !== null) return Math.max(Date.now() - ago, 0);
  const [, day, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d\S*))?$/.exec(text.trim()) ?? [];
  const time = Date.parse(`${day}T${clock}`);
  // Date.parse takes the 30th of February for a day in March.
  if (day && time && new Date(day).toISOString().startsWith(day)) return time;
  throw new UsageError(`--since "${text}" is neither a duration, such as 12h or 7d, nor a date, such as 2027-01-31`);
}

async function report({ json = false, ...given }: { json?: boolean; since?: number; html?: string }): Promise<void> {
  const engine = await openEngine();
  const { home, ledger } = engine;
  const span =
    given.since === undefined ? lastBatch(home) : since(home, given.since, Object.values(ledger.read().active));
  const found = await reportOn(engine, span);
  const file = given.html === undefined ? null : resolve(given.html);
  try {
    if (file) writeFileSync(file, asPage(found));
  } catch (error) {
    throw new Failure(`cannot write ${file}: ${messageOf(error)}. Next: give --html another path`);
  }
  if (json) printJson(found);
  else print(file ? `Wrote ${file}` : asMarkdown(found));
}

export function register(program: Command): void {
  program
    .command("report")
    .description("say how the last batch went, why what failed did, and what to merge")
    .option("--since <when>", "in place of the last batch: 12h, 7d, 2027-01-31", parseSince)
    .option("--html <file>", "write one self-contained page")
    .option("--json", "print JSON")
    .action(report);
}
