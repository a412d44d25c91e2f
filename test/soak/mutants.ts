/** Shows that the tests can fail: takes one safeguard out of a copy of the tree, and expects a test to notice. */
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exec } from "../../scripts/lib/host/exec.ts";
import { PACKAGE_ROOT } from "../../scripts/lib/host/home.ts";
import { MINUTE } from "../../scripts/lib/rules/time.ts";
import { scratch } from "../rig/scratch.ts";

export const MUTANTS = {
  "the start guard": {
    file: "rules/classify.ts",
    cut: 'if (probe.guarded) return { is: "running" };',
    tests: ["races", "between row and session"],
  },
  "the lock's second listing": {
    file: "host/lock.ts",
    cut: " && listFolder(folder).length === 1",
    tests: ["lock", "takeovers"],
  },
  "the still-active check before an outcome": {
    file: "engine/finish.ts",
    cut: "state.active[row.id];",
    put: "row;",
    tests: ["races", "one outcome"],
  },
  "the session's still-active check": {
    file: "session/conduct.ts",
    cut: "if (!openLedger(home).read().active[id]) return;",
    tests: ["races", "no agent"],
  },
};

/** The name of the test that fails. The same tests must pass on the copy first. */
export async function catches(name) {
  const { file, cut, put = "", tests } = MUTANTS[name];
  const copy = scratch();
  for (const part of ["scripts", "test", "package.json"])
    cpSync(join(PACKAGE_ROOT, part), join(copy, part), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(copy, "node_modules"));
  const argv = [
    process.execPath,
    "test",
    "--timeout=90000",
    "--preload=./test/rig/preload.ts",
    `test/${tests[0]}.test.ts`,
    "-t",
    tests[1],
  ];
  const run = () =>
    exec(argv, { cwd: copy, env: { ...process.env, AFK_TEST_TAKEOVERS: "5000" }, timeout: 10 * MINUTE });

  const control = await run();
  if (control.code !== 0) throw new Error(`the tests fail with it in place:\n${control.stderr}`);
  const path = join(copy, "scripts/lib", file);
  const parts = readFileSync(path, "utf8").split(cut);
  if (parts.length !== 2) throw new Error(`${file} no longer has this once: ${cut}`);
  writeFileSync(path, parts.join(put));
  const [, failed] = /^\(fail\) (.*?)(?: \[[\d.]+m?s\])?$/m.exec((await run()).stderr) ?? [];
  if (!failed) throw new Error("no test noticed");
  return failed;
}
