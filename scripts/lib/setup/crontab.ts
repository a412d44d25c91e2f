/** afk's lines in the user's crontab, and the environment in which cron runs them. */
import { realpathSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { TICKS } from "../engine/tick.ts";
import { type Home, PACKAGE_ROOT } from "../host/home.ts";
import { quoted } from "../host/shell.ts";
import { Failure } from "../rules/errors.ts";
import { MINUTE } from "../rules/time.ts";

export const CRON_PATH = "/usr/bin:/bin";
/** Debian's cron refuses a longer command, and some others cut it. */
const LONGEST_LINE = 990;
/** macOS may ask the person at the screen for leave first. */
const CRONTAB_TIMEOUT = 2 * MINUTE;

/** All that a tick has before it reads `config/env`. */
export function cronEnv(home: Home): Record<string, string> {
  const { username } = userInfo();
  return { HOME: homedir(), LOGNAME: username, USER: username, SHELL: "/bin/sh", PATH: CRON_PATH, AFK_HOME: home.root };
}

/** The link on PATH outlives an upgrade, while the file that it leads to may not. */
export function lastingBun(): string {
  const link = Bun.which("bun");
  return link?.startsWith("/") && realpathSync(link) === process.execPath ? link : process.execPath;
}

/** Crons agree that `\%` is a `%`, but not on what other backslashes mean. */
function word(path: string): string {
  if (!/[\\\p{Cc}]/u.test(path)) return quoted(path).replaceAll("%", "\\%");
  throw new Failure(`a crontab cannot hold ${JSON.stringify(path)}. Next: use a path with no backslash or line break`);
}

export function cronLines(home: Home, afk = PACKAGE_ROOT, bun = lastingBun()): string[] {
  const start = `* * * * * AFK_HOME=${word(home.root)} /bin/sh ${word(join(afk, "scripts/cron.sh"))} ${word(bun)}`;
  return TICKS.map((name) => `${start} tick-${name}.ts >/dev/null 2>&1`);
}

/** Lines are kept as bytes, one to a character, so that others' entries come back the same in any encoding. */
function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}

function crontab(argument: string, input = "") {
  if (!Bun.which("crontab")) {
    throw new Failure("crontab is not on PATH. Next: install cron (the package cron or cronie), or use afk run");
  }
  const { success, stdout, stderr } = Bun.spawnSync(["crontab", argument], {
    env: { ...process.env, LC_ALL: "C" },
    stdin: new Blob([Buffer.from(input, "latin1")]),
    timeout: CRONTAB_TIMEOUT,
  });
  // Any other failure says nothing of what the crontab holds, and taking it for empty would erase it.
  if (success || (argument === "-l" && /no crontab for|No such file/i.test(`${stderr}`))) return stdout;
  throw new Failure(`crontab ${argument} failed: ${`${stderr}`.trim()}. Next: see to that, then try again`);
}

function readCrontab(home: Home): { own: string[]; others: string[] } {
  const text = crontab("-l").toString("latin1");
  const mark = bytesOf(` AFK_HOME=${word(home.root)} `);
  const isOwn = (line: string): boolean => !/^\s*#/.test(line) && line.includes(mark) && /tick-\w+\.ts/.test(line);
  const lines = text ? text.replace(/\n$/, "").split("\n") : [];
  return { own: lines.filter(isOwn), others: lines.filter((line) => !isOwn(line)) };
}

/** This home's lines, as they stand in the crontab. */
export function installedLines(home: Home): string[] {
  return readCrontab(home).own.map((line) => Buffer.from(line, "latin1").toString());
}

/** Leaves this home with exactly these lines. False when it already had them. */
export function setCronLines(home: Home, lines: string[]): boolean {
  const wanted = lines.map(bytesOf);
  if (wanted.some((line) => line.length > LONGEST_LINE)) {
    throw new Failure(`a crontab line takes at most ${LONGEST_LINE} characters. Next: use a shorter AFK_HOME`);
  }
  const { own, others } = readCrontab(home);
  if (Bun.deepEquals(own, wanted)) return false;
  crontab("-", [...others, ...wanted].map((line) => `${line}\n`).join(""));
  return true;
}
