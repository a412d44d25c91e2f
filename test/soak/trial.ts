/** A world with `inject.cjs` in every process, an agent and a gate that keep records, and a person to act in it. */
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { signal } from "../../scripts/lib/host/exec.ts";
import { readText, writeJson } from "../../scripts/lib/host/files.ts";
import { procStat } from "../../scripts/lib/host/identity.ts";
import { HOUR } from "../../scripts/lib/rules/time.ts";
import { until, world } from "../rig/world.ts";
import { builtinDesk, githubDesk } from "./desks.ts";
import { checkInvariants } from "./invariants.ts";

/** An issue's title lists what its agent does. Each file that it leaves has a name and a content of its own. */
const AGENT = `name=$AFK_RUN-$AFK_ATTEMPT
echo $name >> "$SHARED/agents"
does() { [[ " $AFK_TITLE " = *" $1 "* ]]; }
leave() { echo $1 > $1 && echo $1 >> "$SHARED/work"; }
rm -f red
if does red || { does second && [ $AFK_ATTEMPT = 1 ]; }; then touch red; fi
leave commit-$name && git add -A && git commit -qm "Work on $AFK_TICKET"
if does loose; then leave loose-$name; fi
if does chatty; then labctl issue comment --body "Said by $name"; fi
if does slow; then until [ -e "$SHARED/go-$AFK_TICKET" ]; do sleep 0.05; done; fi
if does blocked; then echo "AFK: BLOCKED on a key"; fi
echo cost=0.1 > "$AFK_STATUS_FILE"`;

const GATE = `test ! -e red && git rev-parse HEAD >> "$SHARED/passed"`;

const realNow = Date.now;

export async function trial({ tracker = "github", host = {}, settings = {} } = {}) {
  const w = await world({ tracker, host, settings: { build_cmd: AGENT, verify_cmd: GATE, ...settings } });
  return new Trial(w);
}

class Trial {
  plan = { jumps: [] };
  /** Titles by number. */
  issues = new Map();
  /** The runs after which the person asked for another, and those whose session the person killed. */
  asked = new Set();
  shot = new Set();
  /** `{from, jobs}`: from which line of `runs.jsonl` on how many runs were allowed at once. */
  caps = [];

  constructor(w) {
    this.w = w;
    this.desk = w.github ? githubDesk(w) : builtinDesk(w);
    const preload = join(w.shared, "inject.cjs");
    copyFileSync(join(import.meta.dir, "inject.cjs"), preload);
    w.env.BUN_OPTIONS = `--preload=${preload}`;
    this.inject({});
    this.noteCap();
    // The loopback GitHub lives in this process, and its clock moves with the host's.
    Date.now = () => this.plan.jumps.reduce((time, { ms }) => time + ms, realNow());
  }

  inject(more) {
    writeJson(join(this.w.shared, "plan.json"), Object.assign(this.plan, more));
  }

  jump(ms) {
    this.inject({ jumps: [...this.plan.jumps, { at: realNow(), ms }] });
  }

  noteCap() {
    const { host, settings } = this.w.given;
    this.caps.push({ from: this.w.rows().length, jobs: Math.min(host.max_runs ?? 4, settings.jobs ?? 1) });
  }

  /** The lines of one of the records in the shared folder. */
  record(name) {
    return (readText(join(this.w.shared, name)) ?? "").split("\n").slice(0, -1);
  }

  kills() {
    return this.record("kills").map((line) => JSON.parse(line));
  }

  /** Calls `start`, and waits until a process stands still at a point that matches. Gives the way to let it go on. */
  async pauseAt(pause, start) {
    const before = this.record("pauses").length;
    this.inject({ pause });
    const done = start();
    const pid = Number(await until(() => this.record("pauses")[before], `a process at ${pause}`));
    await until(() => /\) T /.test(readText(`/proc/${pid}/stat`)));
    const resume = () => {
      signal(pid, "SIGCONT");
      return done;
    };
    return { pid, resume };
  }

  async add(title, body = "") {
    // Filing is the trial's own set-up, so it is not killed.
    const { kill } = this.plan;
    this.inject({ kill: undefined });
    const number = await this.w.addIssue({ title, body });
    this.inject({ kill });
    this.issues.set(number, title);
    return number;
  }

  /** The latest row of an issue's runs of this kind. */
  last(number, kind = "issue") {
    return this.w.rows().findLast((row) => row.issue === number && row.kind === kind);
  }

  working(number) {
    return until(() => this.record("work").some((name) => name.startsWith(`loose-${this.last(number)?.id}`)));
  }

  sessions() {
    return this.w.processes().flatMap(({ pid, argv }) => {
      const [, id] = /session\.ts \S+ (\S+)/.exec(argv) ?? [];
      return id ? { pid, id } : [];
    });
  }

  shoot({ pid, id }) {
    this.shot.add(id);
    signal(pid, "SIGKILL");
    return until(() => procStat(pid)?.ended !== false);
  }

  ask(number) {
    const rows = this.w.rows().filter((row) => row.issue === number && row.kind === "issue");
    this.asked.add(rows.findLast(({ outcome }) => outcome !== "launch_failed")?.id);
  }

  requeue(number) {
    this.ask(number);
    return this.w.afk("requeue", "web", number);
  }

  /** All processes stop in one instant, so that none sees another die. */
  async reboot() {
    const seen = new Set();
    await until(() => {
      const fresh = this.w.processes().filter(({ pid }) => !seen.has(pid));
      for (const { pid } of fresh) signal(pid, "SIGSTOP");
      for (const { pid } of fresh) seen.add(pid);
      return fresh.length === 0;
    });
    await until(() => {
      const left = this.w.processes();
      for (const { pid } of left) signal(pid, "SIGKILL");
      return left.length === 0;
    });
    this.inject({ boot: crypto.randomUUID() });
  }

  /** Lets ticks run, and holds run out, until a whole round changes nothing. Then checks the invariants. */
  async settle() {
    const { w } = this;
    const size = (path) => Bun.file(path).size;
    const written = () => size(w.home.runsLog) + size(w.home.eventsLog);
    for (let rounds = 0; rounds < 40; ) {
      const [lines, kills] = [written(), this.kills().length];
      const said = [];
      for (const name of ["reap", "launch", "janitor"]) {
        const { stdout, stderr } = await w.tick(name);
        said.push(stdout + stderr);
        await w.quiet();
      }
      const held = Math.max(...w.state().holds.map((hold) => Date.parse(hold.until) - Date.now()));
      if (held > 0) this.jump(held + HOUR);
      for (const log of [w.home.runsLog, w.home.eventsLog]) rmSync(`${log}.torn`, { force: true });
      if (this.kills().length > kills) continue;
      rounds++;
      if (held > 0 || written() > lines || said.join("").includes("torn line")) continue;
      if (said.join("")) throw new Error(`the ticks do not come to rest: ${said.join("")}`);
      return checkInvariants(this);
    }
    throw new Error("the ticks do not come to rest");
  }

  /** Closes all that is open, after which nothing of any run may be left. */
  async closeAll() {
    for (const number of this.issues.keys()) await this.desk.close(number);
    await this.settle();
  }

  /** What a failure prints. */
  story() {
    const rows = this.w.finals().map(({ id, outcome, reason }) => `${id} ${outcome}: ${reason}`);
    const kills = this.kills().map(({ stage, point }) => `killed in ${stage}: ${point}`);
    return [...kills.slice(-15), ...rows.slice(-15), readText(this.w.home.tickLog)?.slice(-1500)].join("\n");
  }

  async [Symbol.asyncDispose]() {
    Date.now = realNow;
    await this.w[Symbol.asyncDispose]();
  }
}
