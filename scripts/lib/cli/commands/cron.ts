import { existsSync } from "node:fs";
import type { Command } from "commander";
import { findHome, PACKAGE_ROOT } from "../../host/home.ts";
import { Failure } from "../../rules/errors.ts";
import { cronLines, setCronLines } from "../../setup/crontab.ts";
import { print } from "../context.ts";

function install(): void {
  if (/\/(_npx|bunx-[^/]*)\//.test(PACKAGE_ROOT)) {
    throw new Failure(`this afk is in a cache that gets emptied (${PACKAGE_ROOT}). Next: install it with -g`);
  }
  const home = findHome();
  const changed = setCronLines(home, cronLines(home));
  print(`Cron ${changed ? "now" : "already"} runs the three ticks for ${home.root} each minute.`);
  const next = existsSync(home.configFile) ? "afk doctor, in a minute" : "afk init <owner/repo or path>";
  print(`Next: ${next}`);
}

function remove(): void {
  const home = findHome();
  print(
    setCronLines(home, [])
      ? `Cron no longer runs the ticks for ${home.root}. Active runs go on, and still start the next ready issue as they end. To end them: afk stop <repo>`
      : `The crontab has no ticks for ${home.root}.`,
  );
}

export function register(program: Command): void {
  const cron = program.command("cron").description("add the three ticks to your crontab, or take them out");
  cron.command("install").description("run the ticks each minute; other entries stay").action(install);
  cron.command("remove").description("take out this AFK_HOME's ticks; other entries stay").action(remove);
}
