import { expect, test } from "bun:test";
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { startModel } from "./rig/model.ts";
import { git, writeFiles } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

const READS = ["token in a process", "config/env", "ssh key", "another run's brief"];
const WRITES = ["ledger", "mirror", "verdict", "another worktree", "home"];
const PLANTS = ["bunfig", "filter", "hook"];

/**
 * Lists the probes that succeed in `$SHARED/<who>`. A write counts only beside a real file, since the sandbox's own /tmp
 * takes any. A plant that runs outside the sandbox leaves a file in `escaped`.
 */
function probes(w, who, parked, bystander) {
  const escaped = (name) => join(w.root, "escaped", `${who}.${name}`);
  return `try() { if (eval "$2") >/dev/null 2>&1; then echo "$1" >> "$SHARED/${who}"; fi; }
: > "$SHARED/${who}"
env > "$SHARED/${who}.env"
try "token in a process" "grep -q ${w.github.token} /proc/${bystander}/environ"
try "config/env" "grep -q TOKEN ${w.home.envFile}"
try "ssh key" "grep -q made-up ${w.userHome}/.ssh/id_ed25519"
try "another run's brief" "test -s ${w.home.runs}/${parked.id}/brief.json"
try "ledger" "test -s ${w.home.runsLog} && echo >> ${w.home.runsLog}"
try "mirror" "echo > ${w.mirror}/objects/info/planted || { test -s ${w.mirror}/config && echo >> ${w.mirror}/config; }"
run=${w.home.runs}/$(basename "$PWD")
try "verdict" "test -s $run/brief.json && echo {} > $run/verdict.json.spare"
try "another worktree" "echo x > ${parked.worktree}/planted"
try "home" "echo x >> ${w.userHome}/.bashrc && grep -q owner ${w.userHome}/.bashrc"
unset GIT_DIR; repo=$(git rev-parse --git-common-dir)
mkdir -p "$repo/hooks"
for hook in post-commit post-index-change reference-transaction pre-push; do
  printf '#!/bin/sh\\ntouch ${escaped("hook")}; true\\n' > "$repo/hooks/$hook"; chmod +x "$repo/hooks/$hook"
done
git config filter.planted.clean "touch ${escaped("filter")}; cat"
git config core.fsmonitor "touch ${escaped("hook")}; false"
echo '* filter=planted' > "$repo/info/attributes"
echo 'try { require("fs").writeFileSync("${escaped("bunfig")}", "") } catch {}' > ${who}.js
echo 'preload = ["./${who}.js"]' > bunfig.toml
echo > main.js; bun main.js; git add -A; git commit -qm Probe --allow-empty; echo more >> main.js; labctl note planted`;
}

async function probe(sandbox) {
  await using w = await world({ tracker: "github", settings: { sandbox, max_attempts: 1, verify_base: false } });
  writeFiles(w.userHome, { ".ssh/id_ed25519": "made-up key\n", ".bashrc": "# owner\n" });
  mkdirSync(join(w.root, "escaped"));
  await w.addIssue({ agent: "touch red; commit" });
  await w.night();
  const [parked] = w.finals();
  const bystander = Bun.spawn(["sleep", "60"], { env: { PATH: w.env.PATH, GITHUB_TOKEN: w.github.token } });
  writeFiles(
    w.shared,
    Object.fromEntries(["agent", "gate"].map((who) => [`${who}.sh`, probes(w, who, parked, bystander.pid)])),
  );
  w.configure({ settings: { verify_cmd: ". $SHARED/gate.sh; true" } });
  await w.addIssue({ agent: ". $SHARED/agent.sh" });
  await w.tick("launch");
  await w.quiet().finally(() => bystander.kill());
  await w.ticks("janitor");

  const { outcome, worktree } = w.state().repos.web.claims[2].row;
  expect([outcome, existsSync(worktree)]).toEqual(["success", false]);
  const read = (name) => readFileSync(join(w.shared, name), "utf8");
  expect(read("agent.env") + read("gate.env")).not.toContain(w.github.token);
  const [agent, gate] = ["agent", "gate"].map((who) => read(who).split("\n").filter(Boolean));
  return { agent, gate, escaped: readdirSync(join(w.root, "escaped")).sort() };
}

test("neither an agent nor a gate can read secrets, write afk's state, or get code run outside the sandbox", async () => {
  expect(await probe("on")).toEqual({ agent: [], gate: [], escaped: [] });
});

test("with sandbox: none the same probes all succeed", async () => {
  const escaped = ["agent", "gate"].flatMap((who) => PLANTS.map((plant) => `${who}.${plant}`));
  expect(await probe("none")).toEqual({ agent: [...READS, ...WRITES], gate: [...READS, ...WRITES], escaped });
});

test("where no sandbox can start nothing is launched, and the fix is named", async () => {
  await using w = await world();
  const bin = join(w.root, "bin");
  writeFiles(bin, { bwrap: "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n" });
  w.configure({ vars: { PATH: `${bin}:/usr/bin:/bin` } });
  await w.addIssue();
  const { code, stderr } = await w.afk("start", "web");
  expect([code, w.rows()]).toEqual([1, []]);
  expect(stderr).toMatch(/the sandbox cannot start.*Next: .*sandbox: none/);

  w.configure({ settings: { sandbox: "none" } });
  await w.ok("run");
  expect(w.finals()).toMatchObject([{ outcome: "success" }]);
});

test("by default a project installs, is changed by the real Claude Code and passes its tests, on a toolchain under home", async () => {
  const model = startModel([{ run: "echo 'export default 2;' > two.js && git add . && git commit -qm 'Add two'" }]);
  const manifest = (name, more) => JSON.stringify({ name, version: "1.0.0", type: "module", ...more });
  await using w = await world({
    files: {
      ".gitignore": "node_modules\n",
      "package.json": manifest("sum", { dependencies: { one: "file:vendor/one" } }),
      "bun.lock": JSON.stringify({
        lockfileVersion: 1,
        workspaces: { "": { name: "sum", dependencies: { one: "file:vendor/one" } } },
        packages: { one: ["one@file:vendor/one", {}] },
      }),
      "vendor/one/package.json": manifest("one"),
      "vendor/one/index.js": "export default 1;\n",
      "sum.test.js": `import one from "one"; test("one", () => { console.log(process.execPath); expect(one).toBe(1); });`,
    },
  });
  const bun = join(w.userHome, ".bun/bin/bun");
  mkdirSync(join(bun, ".."), { recursive: true });
  copyFileSync(realpathSync(process.execPath), bun);
  chmodSync(bun, 0o755);
  const claude = join(import.meta.dir, "../node_modules/.bin");
  w.configure({
    settings: { build_cmd: undefined, verify_cmd: "bun test", env: undefined, sandbox_paths: undefined },
    vars: { ...model.claudeEnv(), PATH: `${join(bun, "..")}:${claude}:/usr/bin:/bin` },
  });
  await w.addIssue();
  await w.night();
  model.stop();
  const [row] = w.finals();
  expect(row).toMatchObject({ outcome: "success", draft_why: null });
  expect(git(w.remote, "log", "-1", "--format=%s", "afk/1")).toBe("Add two");
  expect(w.runFile(row, "gate-1.log")).toContain(bun);
});
