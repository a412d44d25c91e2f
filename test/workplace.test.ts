import { expect, test } from "bun:test";
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { readProgress } from "../scripts/lib/session/contract.ts";
import { aftermath, filesAt, outcomes, savedFiles, sessionPid, sharedLines, withIssue } from "./rig/endings.ts";
import { bareRepo, git, pushFiles, scratch, writeFiles } from "./rig/scratch.ts";
import { until, world } from "./rig/world.ts";

const NODE = {
  "package.json": '{"name": "web", "dependencies": {"lib": "file:./lib"}}',
  "lib/package.json": '{"name": "lib", "version": "1.0.0"}',
};
const PYTHON = {
  "pyproject.toml":
    '[project]\nname = "web"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = []\n[tool.poetry]\npackage-mode = false\n',
};
const CRATE = { "Cargo.toml": '[package]\nname = "web"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": "" };
const HAS_LIB = "test -e node_modules/lib/package.json";

/** The tool, the project, what locks it with no network, and what shows that it was installed. */
const PROJECTS = [
  ["npm", NODE, "npm install --package-lock-only --offline", HAS_LIB],
  ["pnpm", NODE, "pnpm install --lockfile-only --offline", HAS_LIB],
  ["yarn", NODE, "yarn install", `${HAS_LIB} || test -e .pnp.cjs`],
  ["bun", NODE, "bun install --lockfile-only", HAS_LIB],
  ["uv", PYTHON, "uv lock", "test -d .venv"],
  ["poetry", PYTHON, "poetry lock", "poetry env info --path"],
  ["cargo", CRATE, "cargo generate-lockfile --offline", "cargo metadata --frozen"],
  ["go", { "go.mod": "module web\n", "go.sum": "" }, "true", "go mod verify"],
];

const TOOLS = {
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  npm_config_offline: "true",
  npm_config_update_notifier: "false",
  YARN_ENABLE_NETWORK: "false",
  YARN_ENABLE_TELEMETRY: "false",
  UV_OFFLINE: "true",
};

/** Lets `change` loose on a clone of a bare repo, and pushes the result to `main`. */
function amend(bare, change) {
  const clone = scratch();
  git(clone, "clone", "-q", bare, ".");
  change(clone);
  git(clone, "add", "-A");
  git(clone, "commit", "-qm", "Change", "--allow-empty");
  git(clone, "push", "-q", "origin", "HEAD:main");
}

for (const [tool, files, lock, verify_cmd] of PROJECTS) {
  test.skipIf(!Bun.which(tool))(`the lock file of ${tool} is installed by the real tool, in the sandbox`, async () => {
    const settings = { verify_cmd, verify_base: false };
    const project = { ...files, ".gitignore": "node_modules\n.yarn\n.pnp.*\n" };
    await using w = await withIssue("", { files: project, vars: TOOLS, settings });
    w.configure({ settings: { env: ["SHARED", ...Object.keys(TOOLS)] } });
    const env = { ...TOOLS, PATH: process.env.PATH, HOME: w.userHome };
    amend(w.remote, (cwd) => execSync(lock, { cwd, env, stdio: "pipe" }));
    await w.night();
    const [row] = w.finals();
    expect([row.reason, row.outcome, row.phases.setup > 0]).toEqual([null, "success", true]);
    expect(git(w.remote, "diff", "--name-only", "main", "afk/1")).toBe("issue-1.txt");
  });
}

test.skipIf(Bun.which("poetry") !== null)("a package manager that the host lacks blames no issue", async () => {
  await using w = await withIssue("", { files: { "poetry.lock": "" } });
  await w.night();
  expect(aftermath(w)).toMatchObject({ outcome: "launch_failed", strikes: 0, comments: [] });
  expect(w.state().holds).toMatchObject([{ reason: expect.stringContaining("poetry is not on PATH") }]);
});

test("a changed manifest is installed again for the gate, also by a later afk publish", async () => {
  const setup_cmd = "[ ! -e package.json ] || cp package.json installed";
  const settings = { setup_cmd, verify_cmd: "grep -q new installed", verify_base: false };
  const agent = "echo new > package.json; cp package.json installed; commit; labctl blocked Later";
  await using w = await withIssue(agent, { files: { ".gitignore": "installed\n" }, settings });
  await w.night();
  await w.ok("publish", "web", 1);
  expect(outcomes(w)).toEqual(["needs_input", "success"]);
});

test("seeded files and the setup's litter are there for the gate, and in no commit", async () => {
  const seeds = scratch();
  git(seeds, "init", "-q");
  const local = { ".env": "A=1\n", "apps/api/.env.local": "B=2\n", "node_modules/x/.env": "", ".env.example": "mine" };
  writeFiles(seeds, { ...local, ".gitignore": ".env*\nnode_modules\n" });
  const verify_cmd = "cat .env apps/api/.env.local made-for-1 && ! test -e node_modules && grep -q theirs .env.example";
  const settings = { seed_from: seeds, setup_cmd: "touch $AFK_WORKTREE/made-for-$AFK_TICKET", verify_cmd };
  // The agent spoils the setup's file, so the seeds must outlast a second setup.
  await using w = await withIssue("touch work; echo >> made-for-1", { files: { ".env.example": "theirs" }, settings });
  await w.night();
  expect([outcomes(w), filesAt(w.remote, "afk/1"), savedFiles(w)]).toEqual([["success"], [".env.example", "work"], []]);
});

test("verify_lock lets one gate run at a time, and is freed when its holder dies", async () => {
  const verify_cmd = "echo $AFK_TICKET >> $SHARED/gates; test $AFK_TICKET = 2 || exec sleep 600";
  await using w = await withIssue("", { settings: { verify_cmd, verify_base: false, jobs: 2 } });
  await w.addIssue({ agent: "await gates; touch work; commit" });
  await w.tick("launch");
  const [holder, waiter] = w.rows();
  await until(() => readProgress(w.home, waiter.id)?.fields.phase === "queue");
  expect(sharedLines(w, "gates")).toEqual(["1"]);
  process.kill(sessionPid(w, holder), "SIGKILL");
  await w.quiet();
  expect(outcomes(w).sort()).toEqual(["death", "success"]);
});

test("with verify_lock: false, gates run side by side", async () => {
  const verify_cmd = "cd $SHARED; touch $AFK_TICKET; until [ -e 1 ] && [ -e 2 ]; do sleep 0.02; done";
  await using w = await withIssue("", { settings: { verify_cmd, verify_base: false, verify_lock: false, jobs: 2 } });
  await w.addIssue();
  await w.night();
  expect(outcomes(w)).toEqual(["success", "success"]);
});

/** `web` holds `lib`, which holds `core`, each by a relative address. */
function addSubmodules(web, lib, core) {
  for (const [parent, child, path, url] of [
    [lib, core, "core", "../core.git"],
    [web, lib, "vendor/my lib", "../lib.git"],
  ]) {
    amend(parent, (clone) => {
      git(clone, "clone", "-q", child, path);
      writeFiles(clone, { ".gitmodules": `[submodule "named"]\npath = ${path}\nurl = ${url}\n` });
    });
  }
}

test("nested private submodules are there with no token, and the agent may move one to a newer commit", async () => {
  const verify_cmd = "git submodule update --init --recursive && grep -q deep 'vendor/my lib/core/core.txt'";
  const agent = "git -C 'vendor/my lib' checkout -q $(cat $SHARED/newer); commit";
  await using w = await withIssue(agent, { settings: { verify_cmd } });
  const [lib, core] = ["lib", "core"].map((name) =>
    w.github.addRepo(`acme/${name}`, { private: true, files: { [`${name}.txt`]: "deep\n" } }),
  );
  addSubmodules(w.remote, lib.bare, core.bare);
  writeFiles(w.shared, { newer: pushFiles(lib.bare, "main", { newer: "" }) });
  await w.night();
  expect(w.finals()).toMatchObject([{ reason: null, outcome: "success" }]);
  expect(git(w.remote, "diff", "--name-only", "main", "afk/1")).toBe("vendor/my lib");
  expect(aftermath(w).worktree).toBe(false);
});

test.each([
  ["an edit", "echo more >> README.md"],
  ["a commit", "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m More"],
])("%s inside a submodule is never published and never torn down", async (_, change) => {
  await using w = await world({ settings: { max_attempts: 1 } });
  addSubmodules(
    w.remote,
    ...["lib", "core"].map((name) => bareRepo(undefined, join(dirname(w.remote), `${name}.git`))),
  );
  await w.addIssue({ agent: `cd 'vendor/my lib'; ${change}` });
  await w.night();
  const [row] = w.finals();
  expect(row).toMatchObject({ outcome: "failed", reason: expect.stringContaining("a repository inside this one") });
  expect((await w.afk("requeue", "web", 1)).stderr).toContain(`${row.worktree} is kept`);
  expect(existsSync(row.worktree)).toBe(true);
});

test("a file for Git LFS is pushed whole, and an ignored name that is not UTF-8 fails no run", async () => {
  const agent = `printf '[filter "lfs"]\\nclean = echo pointer\\nrequired = true\\n' > $SHARED/system
export GIT_CONFIG_SYSTEM=$SHARED/system
echo picture > a.bin; touch a.log "$(printf 'caf\\351.log')" "$(printf 'caf\\351.txt')"; commit`;
  const files = { ".gitattributes": "*.bin filter=lfs\n", ".gitignore": "*.log\n" };
  await using w = await withIssue(agent, { files, settings: { verify_cmd: "test ! -e a.log" } });
  await w.night();
  expect(w.finals()).toMatchObject([{ outcome: "success", draft_why: null }]);
  expect([git(w.remote, "show", "afk/1:a.bin"), existsSync(w.finals()[0].worktree)]).toEqual(["picture", false]);
});
