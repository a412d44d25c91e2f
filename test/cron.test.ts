import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readTick, TICKS } from "../scripts/lib/engine/tick.ts";
import { readText } from "../scripts/lib/host/files.ts";
import { homeAt, PACKAGE_ROOT } from "../scripts/lib/host/home.ts";
import { cronLines } from "../scripts/lib/setup/crontab.ts";
import { newcomer } from "./rig/newcomer.ts";
import { writeFiles } from "./rig/scratch.ts";

/** As cron does: the command ends at a bare `%`, `\%` is a `%`, and any output would be mailed. */
async function fire(w, line) {
  const [command] = line.replace("* * * * * ", "").split(/(?<!\\)%/);
  const env = { HOME: w.userHome, PATH: "/usr/bin:/bin" };
  const child = Bun.spawn(["/bin/sh", "-c", command.replaceAll("\\%", "%")], { env, cwd: w.userHome, stderr: "pipe" });
  const [out, errors] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return out + errors;
}

test("install and remove are idempotent, and leave all other lines byte for byte, another home's too", async () => {
  await using w = await newcomer();
  const bun = join(w.bin, "bun");
  const others = Buffer.from(
    [
      `MAILTO=me\n# caf\xe9\n\n@daily backup 50\\%`,
      ...cronLines(homeAt(`${w.home.root}2`)),
      `#${cronLines(w.home)[0]}\n`,
    ].join("\n"),
    "latin1",
  );
  writeFileSync(w.table, `${cronLines(w.home, "/old/afk", "/old/bun").join("\n")}\n`);
  writeFileSync(w.table, others, { flag: "a" });
  await w.ok("cron", "install");
  expect(await w.ok("cron", "install")).toContain("already");
  expect(readFileSync(w.table)).toEqual(
    Buffer.concat([others, Buffer.from(`${cronLines(w.home, PACKAGE_ROOT, bun).join("\n")}\n`)]),
  );
  await w.ok("cron", "remove");
  await w.ok("cron", "remove");
  expect(readFileSync(w.table)).toEqual(others);
  expect(readText(`${w.table}.writes`)).toBe("\n\n");
});

test("the lines run all three ticks in silence, whatever the home's path holds and the user's folder would preload", async () => {
  await using w = await newcomer();
  const home = homeAt(join(w.root, `it's 100% "é" $HOME`));
  writeFiles(w.userHome, { "bunfig.toml": 'preload = ["./die.js"]', "die.js": "process.exit(9)" });
  w.env.AFK_HOME = home.root;
  await w.ok("cron", "install");
  expect(
    await Promise.all(
      readText(w.table)
        .trim()
        .split("\n")
        .map((line) => fire(w, line)),
    ),
  ).toEqual(["", "", ""]);
  for (const name of TICKS) expect(readTick(home, name).by_cron).toBeString();
  expect(existsSync(home.cronLog)).toBe(false);
  await w.ok("cron", "remove");
  expect(readText(w.table)).toBe("");
});

test("a crash before the tick's own code reaches a bounded log and sends no mail", async () => {
  await using w = await newcomer();
  const broken = join(w.root, "broken");
  writeFiles(broken, {
    "scripts/cron.sh": readText(join(PACKAGE_ROOT, "scripts/cron.sh")),
    "scripts/tick-launch.ts": 'import "./gone.ts"',
  });
  expect(await fire(w, cronLines(w.home, broken)[0])).toBe("");
  expect(readText(w.home.cronLog)).toMatch(/^\S+Z tick-launch\.ts exited 1: .*gone\.ts/);
  writeFileSync(w.home.cronLog, "x".repeat(256 * 1024));
  for (const line of cronLines(w.home, broken, "/gone/bun").slice(1)) expect(await fire(w, line)).toBe("");
  expect(readText(w.home.cronLog)).toMatch(/^\S+Z tick-janitor\.ts exited 127: .*\/gone\/bun.*\n$/);
  expect(existsSync(`${w.home.cronLog}.1`)).toBe(true);
});

test("a crontab that cannot be read is not overwritten, and a path that no crontab can hold is refused", async () => {
  await using w = await newcomer();
  w.env.AFK_HOME = join(w.root, "a\n* * * * * b");
  expect(await w.afk("cron", "install")).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot hold") });
  w.env.AFK_HOME = w.home.root;
  w.tool("crontab", `[ "$1" = -l ] || touch ${w.table}; echo Permission denied >&2; exit 1`);
  expect(await w.afk("cron", "install")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Permission denied"),
  });
  expect(existsSync(w.table)).toBe(false);
});

test("crontab.example holds the lines that install writes", () => {
  const lines = readText(join(PACKAGE_ROOT, "crontab.example")).match(/^[^#\n].*/gm);
  expect(lines).toEqual(cronLines(homeAt("/home/you/.afk"), "/home/you/afk", "/home/you/.bun/bin/bun"));
});
