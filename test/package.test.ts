import { afterAll, expect, test } from "bun:test";
import { cpSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import manifest from "../package.json";
import { exec } from "../scripts/lib/host/exec.ts";
import { readText } from "../scripts/lib/host/files.ts";
import { homeAt, PACKAGE_ROOT } from "../scripts/lib/host/home.ts";
import { long } from "./rig/long.ts";
import { newcomer } from "./rig/newcomer.ts";
import { startRegistry } from "./rig/registry.ts";
import { git, scratch, writeFiles } from "./rig/scratch.ts";

const registry = startRegistry();
afterAll(registry.stop);
const npm = Bun.which("npm");

/** The working tree as a repository of its own, with the secrets that a used checkout would have. */
function source() {
  const folder = scratch();
  for (const path of ["package.json", "scripts", "config", "test/run.sh", ".gitignore"]) {
    const filter = (file) => !/config\/(env|repos\.yaml)$/.test(file);
    cpSync(join(PACKAGE_ROOT, path), join(folder, path), { recursive: true, filter });
  }
  writeFiles(folder, { "config/env": "KEY=secret", "config/repos.yaml": "", "state/runs.jsonl": "" });
  git(folder, "init", "-q", "-b", "main");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "Release");
  return folder;
}

const SOURCES = {
  async "a packed tarball"() {
    const cwd = source();
    await exec([process.execPath, "pm", "pack", "--filename", "afk.tgz"], { cwd });
    return join(cwd, "afk.tgz");
  },
  "a git URL": () => `git+file://${source()}`,
};

async function installAndWork(installer, from) {
  await using w = await newcomer();
  const prefix = join(w.userHome, "prefix");
  w.home = homeAt(join(w.userHome, ".afk"));
  mkdirSync(join(w.root, "tmp"));
  const env = {
    HOME: w.userHome,
    TMPDIR: join(w.root, "tmp"),
    PATH: [join(prefix, "bin"), w.env.PATH, ...(npm ? [dirname(npm)] : [])].join(":"),
    BUN_INSTALL: prefix,
    npm_config_prefix: prefix,
    npm_config_registry: registry.url,
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  let cwd = w.userHome;
  async function run(...argv) {
    const { code, stdout, stderr } = await exec(["env", ...argv], { cwd, env });
    if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}: ${stderr}${stdout}`);
    return stdout;
  }
  await run(installer, "install", "-g", "--registry", registry.url, await SOURCES[from]());
  const installed = join(prefix, installer === "bun" ? "install/global" : "lib", "node_modules", manifest.name);
  expect(["config/env", "config/repos.yaml", "state"].filter((path) => existsSync(join(installed, path)))).toEqual([]);

  // Somebody's project, whose files must not steer afk.
  cwd = scratch();
  writeFiles(cwd, { ".env": `AFK_HOME=${cwd}`, "bunfig.toml": 'preload = ["./die.js"]', "die.js": "process.exit(9)" });
  expect(await run("afk", "demo")).toMatch(/#1\b[\s\S]*#3\b/);
  const agent = "labctl issue view > seen.txt && test ! -e ~/.afk/config/env && git add . && git commit -qm Look";
  await run("afk", "init", w.remote, "--name", "web", "--verify", "true", "--no-trial", "--set", `build_cmd=${agent}`);
  await run("afk", "issue", "add", "web", "--title", "Add a widget");
  await run("afk", "cron", "install");
  const lines = readText(w.table).trim().replaceAll("* * * * * ", "").split("\n");
  expect(lines[0]).toContain(installed);
  await Promise.all(lines.map((line) => run("-i", `HOME=${w.userHome}`, "PATH=/usr/bin:/bin", "sh", "-c", line)));
  await w.quiet();

  expect(w.finals()).toMatchObject([{ issue: 1, outcome: "success", started_by: "cron" }]);
  expect(git(w.remote, "show", "afk/1:seen.txt")).toContain("#1 Add a widget");
  expect(readdirSync(cwd).sort()).toEqual([".env", "bunfig.toml", "die.js"]);
  expect([existsSync(join(installed, "state")), readText(w.home.cronLog)]).toEqual([false, null]);
}

const INSTALLED = "installed by %s from %s, the demo and cron's ticks run, with state in ~/.afk";
test.each([["bun", "a git URL"]])(INSTALLED, installAndWork);
long.each([[npm ? "npm" : "bun", "a packed tarball"]])(INSTALLED, installAndWork);

test("the lock file names no registry, and every dependency is used", async () => {
  expect(readText(join(PACKAGE_ROOT, "bun.lock"))).not.toContain("://");
  const files = [...new Bun.Glob("scripts/**/*.ts").scanSync({ cwd: PACKAGE_ROOT, absolute: true })];
  const imports = files.flatMap((file) => [
    ...readText(file).matchAll(/(?:^(?:import|export|\})[^"\n]*from |import\()"(\w[\w-]*)["/]/gm),
  ]);
  expect([...new Set(imports.map(([, name]) => name))].sort()).toEqual(Object.keys(manifest.dependencies));
});
