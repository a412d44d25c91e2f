import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { exec } from "../scripts/lib/host/exec.ts";
import { bubblewrapFix } from "../scripts/lib/host/sandbox/bubblewrap.ts";
import { seatbeltArgv } from "../scripts/lib/host/sandbox/seatbelt.ts";
import { standingRules, viewOf } from "../scripts/lib/host/sandbox/view.ts";
import { openSandbox, sandboxProblem } from "../scripts/lib/host/sandbox.ts";
import { scratch, writeFiles } from "./rig/scratch.ts";

setDefaultTimeout(90_000);

const linux = process.platform === "linux";
const SECRET = "made-up-secret";
const NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
const MODULE = Bun.resolveSync("../scripts/lib/host/sandbox.ts", import.meta.dir);
const tool = (name) => `#!/bin/sh\necho ${name}\n`;

/** What is opened up depends on what the user can see, so that user builds the command too. */
async function wrapAs(user, spec, argv) {
  const code = `JSON.stringify(require("${MODULE}").openSandbox(${JSON.stringify(spec)}).wrap(${JSON.stringify(argv)}))`;
  return JSON.parse((await exec([...user, process.execPath, "-p", code], { cwd: "/", env: spec.env })).stdout);
}

/** A host in a folder. `disk` is readable, like any folder outside the homes; afk's own files are there. */
function host(files = {}, links = {}) {
  const root = scratch();
  const at = (path) => join(root, path);
  writeFiles(root, {
    "home/.ssh/id": SECRET,
    "home/.npmrc": `# ${SECRET}`,
    "disk/afk/config/env": SECRET,
    "disk/afk/scripts/labctl.ts": "script",
    "disk/afk/state/runs.jsonl": SECRET,
    "disk/afk/state/mirror/objects/pack": "objects",
    "disk/afk/state/mirror/config": SECRET,
    "disk/afk/state/runs/1/agent/outbox": "",
    "home/trees/1/file": "mine",
    "home/trees/2/file": SECRET,
    ...files,
  });
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(at(path)), { recursive: true });
    symlinkSync(target.startsWith(".") ? target : at(target), at(path));
  }
  const spec = ({ write = [], read = [], hide = [], path = [], env, enabled = true } = {}) => ({
    enabled,
    cwd: at("home/trees/1"),
    write: ["home/trees/1", "disk/afk/state/runs/1/agent", ...write].map(at),
    read: ["disk", "disk/afk/state/mirror/objects", ...read].map(at),
    hide: ["disk/afk/config", "disk/afk/state", "home/trees", ...hide].map(at),
    cache: at("disk/afk/state/cache/web"),
    env: { PATH: [...path.map(at), "/usr/bin", "/bin"].join(":"), HOME: at("home"), ROOT: root, ...env },
  });
  const run = async (script, { extra, user = [], ...more } = {}) => {
    const argv = ["sh", "-c", script];
    const command = user.length > 0 ? await wrapAs(user, spec(more), argv) : openSandbox(spec(more)).wrap(argv, extra);
    return exec([...user, ...command.argv], command);
  };
  /** Those of the probes that succeed. */
  const passing = async (probes, more) => {
    const script = probes.map((probe, index) => `(${probe}) >/dev/null 2>&1 && echo ${index}`).join("\n");
    const { stdout, stderr } = await run(script, more);
    expect(stderr).toBe("");
    return stdout.match(/\d+/g)?.map((index) => probes[index]) ?? [];
  };
  const denies = async (probes, more) => {
    expect(await passing(probes, more)).toEqual([]);
    expect(await passing(probes, { ...more, enabled: false })).toEqual(probes);
  };
  const allows = async (probes, more) => expect(await passing(probes, more)).toEqual(probes);
  return { root, at, spec, run, denies, allows, text: (path) => readFileSync(at(path), "utf8") };
}

const reads = (...paths) => paths.map((path) => `grep -q ${SECRET} "$ROOT/${path}"`);
const writes = (...paths) => paths.map((path) => `echo changed >> "$ROOT/${path}"`);
const connects = (target) =>
  `'${process.execPath}' -e 'await Bun.connect({ ...${JSON.stringify(target)}, socket: { data() {} } }); process.exit()'`;

describe.concurrent("the sandbox", () => {
  const canSwitch = linux && Bun.spawnSync([...NOBODY, "test", "-r", MODULE, "-a", "-x", process.execPath]).success;
  const users = [["this user", []], ...(canSwitch ? [["a user who is not root", NOBODY]] : [])];
  test.each(users)("keeps secrets and afk's state from %s, who can still work", async (_, user) => {
    const { root, denies, allows, text } = host({ "disk/afk/state/cache/web/old": "" });
    if (user.length > 0) await exec(["chown", "-R", "65534:65534", root]);
    await denies(
      [
        ...reads("home/.ssh/id", "home/.npmrc", "home/trees/2/file", "disk/afk/config/env"),
        ...reads("disk/afk/state/runs.jsonl", "disk/afk/state/mirror/config"),
        ...writes("disk/afk/state/runs.jsonl", "disk/afk/state/runs/1/verdict", "disk/afk/state/mirror/objects/pack"),
        ...writes("disk/afk/scripts/labctl.ts", "disk/afk/bunfig.toml", "home/trees/2/file"),
      ],
      { user },
    );
    const work = writes("home/trees/1/file", "disk/afk/state/runs/1/agent/outbox", "disk/afk/state/cache/web/new");
    await allows([...work, "cat $ROOT/disk/afk/state/mirror/objects/pack", "mktemp"], { user });
    expect(text("home/trees/1/file")).toBe("minechanged\n");
  });

  test.if(linux)("gives an empty home and /tmp, whose files never reach the host", async () => {
    const { root, at, allows } = host();
    await allows(["touch ~/.bashrc", `touch ${root}.planted`, "test ! -e ~/.ssh"]);
    expect([at("home/.bashrc"), `${root}.planted`].filter(existsSync)).toEqual([]);
  });

  test.if(linux)("has no capabilities, so that not even root can take a cover off", async () => {
    const { run } = host();
    expect((await run("grep ^Cap /proc/self/status")).stdout).toMatch(/^(Cap\w+:\t0+\n){5}$/);
    const uncover = `umount -l $ROOT/disk/afk/config; ${reads("disk/afk/config/env")}`;
    expect((await run(uncover)).code).not.toBe(0);
  });

  test.if(linux)("hides other processes and their environment", async () => {
    const other = Bun.spawn(["sleep", "100"], { env: { PATH: process.env.PATH, TOKEN: SECRET } });
    const probes = [`grep -q ${SECRET} /proc/${other.pid}/environ`, `grep -q sleep /proc/${other.pid}/comm`];
    await host()
      .denies(probes)
      .finally(() => other.kill());
  });

  test("hides sockets, yet leaves the network and a granted socket open", async () => {
    const { at, denies, allows } = host({ "disk/runtime/keep": "" });
    using servers = new DisposableStack();
    const listen = (where) => servers.use(Bun.listen({ ...where, socket: { data() {} } }));
    const hidden = ["agent.sock", "home/agent.sock", "disk/runtime/bus"].map((path) => ({ unix: at(path) }));
    const database = { unix: at("home/db.sock") };
    [...hidden, database].forEach(listen);
    const { port } = listen({ hostname: "127.0.0.1", port: 0 });
    await denies(hidden.map(connects), { env: { XDG_RUNTIME_DIR: at("disk/runtime") } });
    await allows([database, { hostname: "127.0.0.1", port }].map(connects), { read: ["home/db.sock"] });
  });

  test("follows symlinks to what it hides and grants, and passes over missing paths", async () => {
    const files = { "disk/real seed/.env": SECRET, "disk/token": SECRET, "home/deep/data/file": "" };
    const links = { "home/seed": "disk/real seed", "home/data": "./hop", "home/hop": "home/deep/data" };
    const { denies, allows, text } = host(files, { ...links, "home/loop": "./loop" });
    const paths = { hide: ["home/seed", "disk/token", "disk/no"], write: ["home/data", "no"], read: ["home/loop"] };
    await denies(reads("disk/real seed/.env", "home/seed/.env", "disk/token"), paths);
    await allows(writes("home/data/file"), paths);
    expect(text("home/deep/data/file")).toBe("changed\n");
  });

  test("keeps a hidden path hidden inside a writable one, which cannot be moved from under its cover", async () => {
    const paths = { write: ["home/src"], hide: ["home/src/a/seed"], read: ["home/src/a/seed"] };
    const { denies } = host({ "home/src/a/seed/.env": SECRET });
    await denies([...reads("home/src/a/seed/.env"), "mv ~/src/a ~/src/b"], paths);
  });

  test("hides a path that appears after it was opened", async () => {
    const { root, spec } = host();
    const sandbox = openSandbox(spec({ hide: ["disk/late"] }));
    sandbox.wrap(["true"]);
    writeFiles(root, { "disk/late/key": SECRET });
    const { argv, ...options } = sandbox.wrap(["cat", `${root}/disk/late/key`]);
    expect(await exec(argv, options)).toMatchObject({ code: 1, stdout: "" });
  });

  test("is not steered by a symlink that sandboxed code planted", async () => {
    const { spec, denies } = host({}, { "home/trees/1/bin": "home/.ssh" });
    await denies(reads("home/.ssh/id"), { path: ["home/trees/1/bin"] });
    const sandbox = openSandbox(spec({ read: ["home/trees/1/bin"] }));
    expect(() => sandbox.wrap(["true"])).toThrow("home/trees/1/bin leads through a symlink");
  });

  test("passes values in the environment, never in argv", async () => {
    const { argv, ...options } = openSandbox(host().spec({ env: { A: `${SECRET}-a` } })).wrap(["env"], {
      env: { B: `${SECRET}-b` },
    });
    expect(argv.join(" ")).not.toContain(SECRET);
    expect((await exec(argv, options)).stdout.match(/made-up.*/g).sort()).toEqual([`${SECRET}-a`, `${SECRET}-b`]);
  });

  test("places a mount, whether or not an earlier command had a sandbox", async () => {
    const { at, run, denies, text } = host({ "home/.agent/login": "a\n", "home/.agent/settings": "" });
    const mount = (name, write) => ({ from: at(`home/.agent/${name}`), to: at(`home/trees/1/own/${name}`), write });
    const extra = { mounts: [mount("login", true), mount("settings", false), mount("missing", true)] };
    for (const enabled of [true, false, true]) await run("echo b >> own/login", { extra, enabled });
    expect(text("home/.agent/login")).toBe("a\nb\nb\nb\n");
    await denies(["echo hook >> own/settings"], { extra });
  });

  test("never places a mount through a planted symlink", () => {
    const { at, spec, text } = host({ "home/login": "" }, { "home/trees/1/own": "home/.ssh" });
    const mounts = [{ from: at("home/login"), to: at("home/trees/1/own/id"), write: true }];
    expect(() => openSandbox(spec()).wrap(["true"], { mounts })).toThrow("leads through a symlink");
    expect(text("home/.ssh/id")).toBe(SECRET);
  });

  test.if(linux && Bun.which("tmux"))("gives an interactive command its terminal", async () => {
    const { at, spec } = host();
    const script = "test -t 0 && : < /dev/tty && echo terminal > seen";
    const { argv, ...options } = openSandbox(spec()).wrap(["sh", "-c", script], { terminal: true });
    const pane = ["new-session", "-d", "sh", "-c", '"$@"; tmux wait-for -S done', "sh", ...argv];
    await exec([Bun.which("tmux"), "-S", at("tmux"), "-f", "/dev/null", ...pane, ";", "wait-for", "done"], options);
    expect(readFileSync(at("home/trees/1/seen"), "utf8")).toBe("terminal\n");
  });

  test("turned off, it gives the plain command", () => {
    const spec = host().spec({ enabled: false });
    const command = openSandbox(spec).wrap(["make"], { env: { A: "b" } });
    expect(command).toEqual({ argv: ["make"], env: { ...spec.env, A: "b" }, cwd: spec.cwd });
  });
});

describe.concurrent("toolchains under the home folder", () => {
  test("run with no settings, but cannot be changed and show no login", async () => {
    const { at, denies, allows } = host(
      {
        "home/.cargo/bin/cargo": "#!/bin/sh\nexec ~/.rustup/toolchains/stable/cargo\n",
        "home/.rustup/toolchains/stable/cargo": tool("cargo"),
        "home/.cargo/credentials.toml": SECRET,
        "home/.pyenv/shims/py": "#!/bin/sh\nexec ~/.pyenv/versions/3/bin/py\n",
        "home/.pyenv/versions/3/bin/py": tool("py"),
        "home/.nvm/versions/node/v1/bin/nodeish": tool("node"),
        "home/.nvm/versions/node/v1/etc/npmrc": SECRET,
        "home/.local/share/fnm/v2/bin/fnmish": tool("fnm"),
        "home/.local/share/agent/versions/1": tool("agent"),
        "home/.local/share/keyrings/login": SECRET,
        "home/project/bin/own": "#!/bin/sh\ncat ~/project/lib/data\n",
        "home/project/lib/data": "data",
        "home/project/.env": SECRET,
        "home/global/node_modules/cli/main": "#!/bin/sh\ncat ~/global/node_modules/dependency/index\n",
        "home/global/node_modules/dependency/index": "",
        "home/certs/ca.pem": "certificate",
        "home/certs/key.pem": SECRET,
      },
      {
        "home/.local/bin/agent": "../share/agent/versions/1",
        "home/.local/bin/keys": "home/.ssh",
        "disk/bin/cli": "home/global/node_modules/cli/main",
        "shells/7": "home/.local/share/fnm/v2",
      },
    );
    const inHome = [".cargo/bin", ".pyenv/shims", ".nvm/versions/node/v1/bin", ".local/bin", "project/bin", ""];
    const path = [...inHome.map((folder) => `home/${folder}`), "disk/bin", "shells/7/bin", "disk/afk/config"];
    const more = { path, env: { SSL_CERT_FILE: at("home/certs/ca.pem") } };
    await allows(["cargo", "py", "nodeish", "fnmish", "agent", "own", "cli", "cat $SSL_CERT_FILE"], more);
    await denies(
      [
        ...reads("home/.cargo/credentials.toml", "home/.nvm/versions/node/v1/etc/npmrc", "home/project/.env"),
        ...reads("home/.local/share/keyrings/login", "home/.ssh/id", "home/certs/key.pem", "disk/afk/config/env"),
        ...writes("home/.cargo/bin/cargo", "home/.local/bin/git"),
      ],
      more,
    );
  });

  test("a registry's login can be granted", async () => {
    await host().allows(reads("home/.npmrc"), { read: ["home/.npmrc"] });
  });

  test.if(Bun.which("npm") !== null)("a project installs a package with npm and passes its tests", async () => {
    const bin = "home/.nvm/versions/node/v1/bin";
    const real = (name) => realpathSync(Bun.which(name));
    const { at, run } = host({
      [`${bin}/npm`]: `#!/bin/sh\nexec node '${real("npm")}' "$@"\n`,
      "package/package.json": '{ "name": "double", "version": "1.0.0" }',
      "package/index.js": "module.exports = (n) => 2 * n;",
      "home/trees/1/package.json": JSON.stringify({
        dependencies: { double: "file:double.tgz" },
        scripts: { test: `node -p "process.execPath + ' ' + require('double')(21)"` },
      }),
    });
    await exec(["cp", real("node"), at(`${bin}/node`)]);
    await exec(["tar", "czf", at("home/trees/1/double.tgz"), "-C", at(""), "package"]);
    const env = { PATH: `${at(bin)}:${process.env.PATH}`, npm_config_update_notifier: "false" };
    const { code, stdout } = await run("npm install --offline --no-audit && npm test", { env });
    expect(stdout).toContain(`${at(bin)}/node 42`);
    expect(code).toBe(0);
    expect(existsSync(at("disk/afk/state/cache/web/npm/_cacache"))).toBe(true);
  });
});

describe("where a sandbox cannot start", () => {
  test("this host has no problem", async () => {
    expect(await sandboxProblem()).toBeNull();
  });

  test.if(linux)("the cause and the fix are named", async () => {
    const { at } = host({ "bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n" });
    const argv = [process.execPath, "-p", `await require("${MODULE}").sandboxProblem()`];
    const problem = async (PATH) => (await exec(argv, { env: { PATH } })).stdout;
    expect(await problem(at("none"))).toMatch(/install bubblewrap.*`sandbox: none`/);
    expect(await problem(at("bin"))).toMatch(/bwrap: No permissions.*user namespaces.*`sandbox: none`/);
    expect(bubblewrapFix("bwrap: setting up uid map: Permission denied", true)).toContain("AppArmor");
    expect(bubblewrapFix("bwrap: Can't mount proc on /newroot/proc", false)).toContain("systempaths");
  });
});

test("the Seatbelt profile grants a path after hiding its parent, and quotes it", () => {
  const { at, spec } = host({ 'home/a") (allow default/file': "" });
  const given = spec({ write: ['home/a") (allow default'] });
  const lines = seatbeltArgv(viewOf(given, standingRules(given), []))[2].split("\n");
  const hidden = lines.indexOf(`(deny file-read-data file-read-xattr file-write* (subpath "${at("home")}"))`);
  expect(hidden).toBeGreaterThan(0);
  expect(lines.indexOf(`(allow file-write* (subpath "${at("home")}/a\\") (allow default"))`)).toBeGreaterThan(hidden);
});
