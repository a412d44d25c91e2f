/** `afk init`: reach the repo → read it → find the agent's login → write config/env → try the gate → add the entry. */
import { agentProblem } from "../../agent/problem.ts";
import { setVariables } from "../../config/edit.ts";
import { type Engine, openEngine } from "../../engine/engine.ts";
import { type Ground, obtain, readGround } from "../../engine/footing.ts";
import { sandboxProblem } from "../../host/sandbox.ts";
import { Failure, UsageError } from "../../rules/errors.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { describeRed, tryGate } from "../trial.ts";
import { type Draft, openDraft } from "./draft.ts";
import { carriedVariables, pathForCron } from "./environment.ts";
import { proposeGates } from "./gate.ts";
import { importSettings } from "./import.ts";
import { chooseLogin } from "./login.ts";
import { readProject } from "./project.ts";
import type { Target, Values } from "./target.ts";
import { chooseToken } from "./token.ts";

/** `given` is what the command line sets, which outranks all that is found. */
export type Request = { target: Target; name?: string; given: Values; trial: boolean; say(text: string): void };

/** `vars` are the variables that `config/env` is to gain. */
type Job = Request & { engine: Engine; draft: Draft; vars: Record<string, string> };

const CAPS = { day: "50", run: "10" };

/** Takes effect in this process at once, so that each later step sees what cron will. */
function addVariables({ engine, vars }: Job, more: Record<string, string>): void {
  for (const each of [vars, engine.vars, process.env]) Object.assign(each, more);
}

async function addToken(job: Job): Promise<void> {
  const settings = job.draft.settings();
  if (!settings.github) return;
  const { variable, value, from } = await chooseToken(job.engine, settings);
  if (from) addVariables(job, { [variable]: value });
  if (variable !== settings.token_env && (settings.token_env || !/^(GITHUB|GH)_TOKEN$/.test(variable))) {
    job.draft.set({ token_env: variable });
  }
  job.say(`The token from ${from ?? "config/env"} has the access that afk needs to ${settings.github}.`);
}

async function fetchBase({ engine, draft }: Job): Promise<Ground> {
  const ground = await readGround(engine, draft.settings());
  await obtain(engine.mirror(draft.name), ground);
  return ground;
}

/** Fills a new entry from the repo's own files. Returns the gates to try, or none where one is already set. */
async function adopt(job: Job, ground: Ground): Promise<string[]> {
  const { engine, draft, given, say } = job;
  const project = await readProject(engine.mirror(draft.name), ground.tip, draft.settings().seed_from);
  const { values, notes } = importSettings(project.read);
  for (const note of notes) say(note);
  const { gates, setup } = proposeGates(project);
  if (setup && draft.settings().setup_cmd === null) draft.set({ setup_cmd: setup });
  draft.set({ ...values, ...given });
  if ("verify_cmd" in { ...values, ...given } || draft.inheritsGate()) return [];
  if (gates.length > 0) return gates;
  throw new UsageError(
    `found no test command on ${ground.base} that ends by itself. Next: afk init again with --verify '<command>', or --verify none for unverified pull requests`,
  );
}

async function addLogin(job: Job): Promise<boolean> {
  const { engine, draft, given, say } = job;
  const first = draft.settings();
  const onlyCodex =
    agentProblem(first) &&
    !Bun.which("claude", { PATH: process.env.PATH }) &&
    !agentProblem({ ...first, agent: "codex" });
  if (draft.isNew && !given.agent && onlyCodex) draft.set({ agent: "codex" });
  const settings = draft.settings();
  const { login, add, mayBill, note } = await chooseLogin(engine, settings);
  addVariables(job, add);
  say(`${login.detail}.`);
  if (note) say(`${note}.`);
  if (!mayBill) return login.ok;
  draft.put({ path: ["max_usd_per_day"], value: CAPS.day, comment: "in any 24 hours", weak: true });
  if (settings.max_usd_per_run === null && !given.max_usd_per_run) draft.set({ max_usd_per_run: CAPS.run }, true);
  return login.ok;
}

function writeVariables(job: Job, path: string | null): void {
  addVariables(job, carriedVariables(job.engine, job.draft.settings()));
  const vars = { ...(path && { PATH: path }), ...job.vars };
  if (Object.keys(vars).length === 0) return;
  setVariables(job.engine.home, vars);
  job.say(`Wrote ${Object.keys(vars).join(", ")} to ${job.engine.home.envFile}`);
}

/** Leaves the draft with the first gate that is green on the base. */
async function proveGate(job: Job, gates: string[]): Promise<void> {
  const { engine, draft, say } = job;
  const [gate, ...weaker] = gates;
  if (gate) draft.set({ verify_cmd: gate });
  const settings = draft.settings();
  if (!job.trial || !settings.verify_cmd) return;
  const problem = settings.sandbox && (await sandboxProblem());
  if (problem) throw new Failure(`${problem}\nTo go without it: afk init again with --set sandbox=none`);
  const ground = await fetchBase(job);
  say(
    `Trying the gate on ${ground.base}, in a fresh worktree${settings.sandbox ? " and the sandbox" : ""}: ${settings.verify_cmd}`,
  );
  const { red, took } = await tryGate(engine, settings, ground);
  if (!red) return say(`It is green (${took}).`);
  if (red.phase === "gate" && weaker.length > 0) {
    say(`It is red (log: ${red.log}), so the checks beside the tests are left out.`);
    return proveGate(job, weaker);
  }
  const flag = red.phase === "gate" ? "--verify '<command>'" : "--set setup_cmd='<command>'";
  const hidden = settings.sandbox
    ? "\nThe sandbox hides your home folder. To show a file there, such as a package index's settings: --set sandbox_paths.read=<path>"
    : "";
  throw new Failure(
    `${describeRed(red)}${hidden}\nconfig/repos.yaml is unchanged. Next: afk init again with ${flag}, or with --no-trial to go on anyway`,
  );
}

export async function init(request: Request): Promise<{ repo: RepoSettings; hasLogin: boolean }> {
  const { target, given, say } = request;
  const engine = await openEngine();
  const draft = openDraft(engine, target, request.name);
  const job: Job = { ...request, engine, draft, vars: {} };
  const path = pathForCron(engine);
  process.env.PATH = engine.vars.PATH = path.whole;

  // An entry is only valid with a gate, and the repo must be read before one can be proposed.
  if (draft.isNew) draft.set({ ...target.values, ...(!draft.inheritsGate() && { verify_cmd: "none" }) });
  else if (target.values.seed_from) draft.set({ seed_from: target.values.seed_from }, true);
  draft.set(given);
  await addToken(job);
  const ground = await fetchBase(job);
  const gates = draft.isNew ? await adopt(job, ground) : [];
  const hasLogin = await addLogin(job);
  writeVariables(job, path.line);
  await proveGate(job, gates);

  const changed = await draft.save();
  const what = draft.isNew
    ? `Added ${draft.name} to`
    : changed
      ? `Changed ${draft.name} in`
      : `${draft.name} is already in`;
  say(`${what} ${engine.home.configFile}`);
  return { repo: draft.settings(), hasLogin };
}
