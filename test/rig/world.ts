/**
 * A whole afk in a temporary folder: its home, one repo named `web`, and the real scripts run as processes.
 *
 *   await using w = await world({ tracker: "github", settings: { verify_cmd: "test -f done" } });
 *   const n = await w.addIssue({ agent: "touch done; commit" });
 *   await w.night();                      // a launch tick, and all that follows from it
 *   expect(w.finals()).toMatchObject([{ issue: n, outcome: "success" }]);
 *
 * The agent is a `build_cmd` that runs the first ```agent block of its brief, or else commits `issue-<n>.txt`. In such a
 * block `commit [message]` commits everything, and `$SHARED` is a folder that the test can see too, for `w.signal`,
 * `w.reached` and the block's own `signal NAME` and `await NAME`. The gate can use `$SHARED` as well.
 */
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { signal } from "../../scripts/lib/host/exec.ts";
import { readText } from "../../scripts/lib/host/files.ts";
import { homeAt, scriptArgv } from "../../scripts/lib/host/home.ts";
import { openLedger } from "../../scripts/lib/ledger/ledger.ts";
import { AGENT_PATH } from "./model.ts";
import { bareRepo, git, scratch, writeFiles } from "./scratch.ts";

const AGENT = `commit() { git add -A && git commit -qm "\${1:-Work on $AFK_TICKET}"; }
signal() { touch "$SHARED/$1"; }
await() { until [ -e "$SHARED/$1" ]; do sleep 0.02; done; }
block=$(awk '/^\`\`\`agent/ { on = 1; next } on && /^\`\`\`/ { exit } on' "$AFK_PROMPT_FILE")
eval "\${block:-echo \\$RANDOM >> issue-$AFK_TICKET.txt; commit}"`;

/** Each world has a new home folder, in which Bun would transpile every package again. */
const TRANSPILED = scratch();

/** Saves CI an eighth of its time, most of which goes to short-lived processes. Other runs start Bun as users do. */
const CHEAP_START = process.env.AFK_TEST_QUICK ? { NODE_COMPILE_CACHE: TRANSPILED, BUN_JSC_useJIT: "0" } : {};

export function agentBlock(script) {
  return `\n\n\`\`\`agent\n${script}\n\`\`\`\n`;
}

export async function until(condition, what = `${condition}`, timeout = 60_000) {
  for (const giveUp = performance.now() + timeout; performance.now() < giveUp; await Bun.sleep(15)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`);
}

function jsonLines(path) {
  return (readText(path) ?? "")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** Options: `tracker` (`builtin` or `github`), `files`, `private`, and what `configure` takes. */
export async function world({ tracker = "builtin", files, private: isPrivate, ...settings } = {}) {
  const w = new World();
  if (tracker === "github") {
    w.github = (await import("./github/index.ts")).startGitHub();
    w.repo = w.github.addRepo("acme/web", { files, private: isPrivate });
    w.remote = w.repo.bare;
  } else w.remote = bareRepo(files, join(w.root, "remote.git"));
  w.configure(settings);
  return w;
}

class World {
  root = scratch();
  home = homeAt(join(this.root, "afk"));
  userHome = join(this.root, "home");
  shared = join(this.root, "shared");
  mirror = this.home.mirror("web");
  /** Of every command and tick, as bare as cron's. */
  env = {
    PATH: "/usr/bin:/bin",
    HOME: this.userHome,
    AFK_HOME: this.home.root,
    BUN_RUNTIME_TRANSPILER_CACHE_PATH: TRANSPILED,
    ...CHEAP_START,
  };
  given = { host: {}, settings: {}, vars: {}, repos: {} };
  offset = 0;

  constructor() {
    for (const folder of [this.userHome, this.shared]) mkdirSync(folder);
  }

  /** Adds to `host` settings, `web`'s `settings`, more `repos`, and the `vars` of `config/env`. Undefined removes one. */
  configure(more = {}) {
    for (const [key, values] of Object.entries(more)) Object.assign(this.given[key], values);
    const { host, settings, vars, repos } = this.given;
    const source = this.github ? { github: "acme/web", api_url: this.github.url } : { git: this.remote };
    const defaults = {
      verify_cmd: "test ! -e red",
      build_cmd: AGENT,
      integration: false,
      env: ["SHARED", "BUN_OPTIONS", ...Object.keys(CHEAP_START)],
      sandbox_paths: { write: [this.shared] },
    };
    const env = {
      PATH: AGENT_PATH,
      SHARED: this.shared,
      GITHUB_TOKEN: this.github?.token,
      ...vars,
    };
    writeFiles(this.home.root, {
      "config/repos.yaml": stringify({ ...host, repos: { web: { ...source, ...defaults, ...settings }, ...repos } }),
      "config/env": Object.entries(env)
        .flatMap(([name, value]) => (value === undefined ? [] : `${name}='${value}'\n`))
        .join(""),
    });
  }

  /** Starts one of afk's scripts. `done` gives `{code, stdout, stderr}`. */
  spawn(script, ...args) {
    const child = Bun.spawn(scriptArgv(script, ...args.map(String)), { env: this.env, cwd: this.root, stderr: "pipe" });
    const ending = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    return { child, done: ending.then(([code, stdout, stderr]) => ({ code, stdout, stderr })) };
  }

  afk(...args) {
    return this.spawn("afk.ts", ...args).done;
  }

  /** What a command printed. Throws unless it exits 0. */
  async ok(...args) {
    const { code, stdout, stderr } = await this.afk(...args);
    if (code !== 0) throw new Error(`afk ${args.join(" ")} exited ${code}: ${stderr}${stdout}`);
    return stdout;
  }

  async json(...args) {
    return JSON.parse(await this.ok(...args, "--json"));
  }

  tick(name, { now = true } = {}) {
    return this.spawn(`tick-${name}.ts`, ...(now ? ["--now"] : [])).done;
  }

  /** The processes of this afk and its runs, as `{pid, argv}`. */
  processes(pids = readdirSync("/proc").filter(Number)) {
    return pids.flatMap((pid) => {
      try {
        const [argv, env] = ["cmdline", "environ"].map((file) => readFileSync(`/proc/${pid}/${file}`, "latin1"));
        return `${argv}${env}`.includes(`${this.root}/`)
          ? [{ pid: Number(pid), argv: argv.split("\0").join(" ") }]
          : [];
      } catch {
        return [];
      }
    });
  }

  /** Waits until no process is left. A process can hide for an instant while it starts, so it looks twice. */
  quiet() {
    let [looks, left] = [0, []];
    return until(() => {
      // While one that was seen lives, there is no need to read every process.
      if (this.processes(left.slice(0, 1)).length > 0) return false;
      left = this.processes().map(({ pid }) => pid);
      looks = left.length === 0 ? looks + 1 : 0;
      return looks === 2;
    }, "quiet");
  }

  /** Runs these ticks in turn, each with all that follows from it. */
  async ticks(...names) {
    for (const name of names) {
      await this.tick(name);
      await this.quiet();
    }
  }

  night() {
    return this.ticks("launch");
  }

  /** Moves the clock of every process that starts from now on. */
  advance(ms) {
    this.offset += ms;
    const clock = join(this.shared, "clock.js");
    writeFileSync(clock, `const now = Date.now; Date.now = () => now() + ${this.offset};`);
    this.env.BUN_OPTIONS = `--preload=${clock}`;
  }

  signal(name) {
    writeFileSync(join(this.shared, name), "");
  }

  reached(name) {
    return until(() => existsSync(join(this.shared, name)), `the signal ${name}`);
  }

  /** `agent` is the shell script that this issue's agent runs. Returns the issue's number. */
  async addIssue({ title = "Add a widget", body = "", agent, ...more } = {}) {
    const text = body + (agent ? agentBlock(agent) : "");
    if (this.github) return this.repo.addIssue({ title, body: text, ...more }).number;
    return Number(await this.ok("issue", "add", "web", "--title", title, "--body", text));
  }

  rows() {
    return jsonLines(this.home.runsLog);
  }

  finals() {
    return this.rows().filter(({ outcome }) => outcome !== "active");
  }

  events() {
    return jsonLines(this.home.eventsLog);
  }

  state() {
    return openLedger(this.home).read();
  }

  /** A file of a run's folder. */
  runFile(row, name) {
    return readText(join(this.home.runs, row.id, name));
  }

  /** The commit of a branch on the remote, or the empty string. */
  tip(branch) {
    return git(this.remote, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);
  }

  savedRefs() {
    return git(this.mirror, "for-each-ref", "--format=%(refname)", "refs/afk/saved").split("\n").filter(Boolean);
  }

  /** Ends what a test has left running. All of it descends from this world's own commands. */
  async [Symbol.asyncDispose]() {
    await until(() => {
      const left = this.processes();
      for (const { pid } of left) signal(pid, "SIGKILL");
      return left.length === 0;
    });
    this.github?.stop();
  }
}
