/**
 * A Bun preload that wraps the primitives through which afk changes the world, so that every effect is found by running
 * into it. `trial.ts` copies it beside `plan.json`, which says what to do:
 *
 *   jumps      [{at, ms}]: when the clock jumped, and how far
 *   boot       another boot id
 *   disk       "low": little room is reported. "full": also no file can grow
 *   impatient  requests time out at once
 *   kill       {stage, marks, only}: SIGKILL at each point that matches `only` and has no mark yet in the folder `marks`
 *   pause      a pattern: the first process at a matching point stops until it gets SIGCONT
 */
const fs = require("node:fs");
const { basename, dirname, join } = require("node:path");

const real = { ...fs, spawn: Bun.spawn, fetch, now: Date.now, kill: process.kill.bind(process) };
const shared = (name) => join(__dirname, name);
const plan = () => JSON.parse(real.readFileSync(shared("plan.json"), "utf8"));
const shifted = (time) => plan().jumps.reduce((sum, { at, ms }) => sum + (at <= time ? ms : 0), time);
const script = basename(Bun.main, ".ts");
const run = script === "session" ? process.argv[3] : null;

const temporary = [];

/** The same for the same step of any run in any world. */
function general(text) {
  return temporary
    .reduce((rest, folder) => rest.replaceAll(folder, "temporary"), text)
    .replaceAll(`${dirname(__dirname)}/`, "")
    .replace(/\d+_\d+_\w+|\b[0-9a-f]{8,}\b(\.\w+)?|\d+/g, "N")
    .slice(0, 120);
}

function isFirst(mark) {
  try {
    real.writeFileSync(mark, "", { flag: "wx" });
    return true;
  } catch (error) {
    if (error.code === "EEXIST") return false;
    throw error;
  }
}

const counts = new Map();

/** Names an effect, and gives the function to call at each of its moments. `last` runs just before a kill. */
function effect(what) {
  const name = general(what);
  counts.set(name, (counts.get(name) ?? 0) + 1);
  const nth = counts.get(name);
  return (moment, last) => {
    const { kill, pause } = plan();
    const point = `${script} ${moment} ${name} #${nth}`;
    if (pause && new RegExp(pause).test(point) && isFirst(shared(`paused-${Bun.hash(pause)}`))) {
      real.appendFileSync(shared("pauses"), `${process.pid}\n`);
      real.kill(process.pid, "SIGSTOP");
    }
    // A session's steps depend on its kind of run, and a tick's bookkeeping is the same in every scenario.
    const stage = run ? general(run) : /state\/(locks|ticks|cache)\//.test(name) ? "" : kill?.stage;
    if (!kill || !new RegExp(kill.only).test(point)) return;
    if (!isFirst(join(kill.marks, `${Bun.hash(`${stage} ${point}`)}`))) return;
    real.appendFileSync(shared("kills"), `${JSON.stringify({ stage: kill.stage, script, point, run })}\n`);
    last?.();
    real.kill(process.pid, "SIGKILL");
  };
}

function wrapFiles() {
  const opened = new Map();
  fs.openSync = (path, ...rest) => {
    const fd = real.openSync(path, ...rest);
    opened.set(fd, path);
    return fd;
  };
  fs.mkdtempSync = (prefix) => {
    temporary.push(real.mkdtempSync(prefix));
    return temporary.at(-1);
  };
  for (const name of ["writeFileSync", "appendFileSync", "renameSync", "rmSync", "ftruncateSync", "copyFileSync"]) {
    fs[name] = (target, data, ...rest) => {
      const path = `${opened.get(target) ?? target}`;
      const line = name === "appendFileSync" && path.endsWith(".jsonl") && /"(?:type|outcome)":"(\w+)"/.exec(data)?.[1];
      const tear = () => real[name](target, data.slice(0, data.length >> 1));
      const at = effect(`${name.replace(/(File)?Sync/, "")} ${path}${line ? ` ${line}` : ""}`);
      at("before");
      if (line) at("during", tear);
      if (/^(write|append)/.test(name) && data.length > 0 && plan().disk === "full") {
        // What is left of a file's last block still takes a part.
        if (line) tear();
        else real[name](target, "");
        throw Object.assign(new Error(`ENOSPC: no space left on device, write '${path}'`), { code: "ENOSPC" });
      }
      const result = real[name](target, data, ...rest);
      at("after");
      return result;
    };
  }
  fs.statSync = (...args) => {
    const stats = real.statSync(...args);
    return stats && Object.assign(stats, { mtimeMs: shifted(stats.mtimeMs) });
  };
  fs.statfsSync = (path) => (plan().disk ? { bavail: 0, bsize: 4096 } : real.statfsSync(path));
  fs.readFileSync = (path, ...rest) =>
    (`${path}`.endsWith("/boot_id") && plan().boot) || real.readFileSync(path, ...rest);
}

function programOf(argv) {
  const git = argv.slice(argv.lastIndexOf("git"));
  if (git[0] === "git")
    return `git ${git.find((word, at) => at > 0 && !/^-[cC]$/.test(word) && !/^-[cC]$/.test(git[at - 1]))}`;
  return basename(argv.find((word) => word.endsWith(".ts")) ?? argv[0]);
}

function wrapProcesses() {
  Bun.spawn = (argv, options) => {
    const at = effect(`spawn ${programOf(argv)}`);
    const cramped = argv[0] === "git" && plan().disk === "full";
    at("before");
    const child = real.spawn(
      cramped ? ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", ...argv] : argv,
      options,
    );
    at("during");
    child.exited.then(() => at("after"));
    return child;
  };
  process.kill = (pid, signal) => {
    const at = effect(`signal ${signal}`);
    at("before");
    real.kill(pid, signal);
    at("after");
  };
}

function wrapRequests() {
  globalThis.fetch = async (url, options = {}) => {
    const { pathname } = new URL(url);
    const query = pathname.endsWith("/graphql") ? JSON.parse(options.body).query.replace(/\s+/g, " ").slice(0, 60) : "";
    const at = effect(`${options.method ?? "GET"} ${pathname} ${query}`.trim());
    at("before");
    const response = await real.fetch(
      url,
      plan().impatient ? { ...options, signal: AbortSignal.timeout(300) } : options,
    );
    at("after");
    return response;
  };
}

// labctl is part of the agent.
if (script !== "labctl") {
  Date.now = () => shifted(real.now());
  wrapFiles();
  wrapProcesses();
  wrapRequests();
}
