import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runAgent, userConfigDir } from "../../scripts/lib/agent/index.ts";
import { openSandbox } from "../../scripts/lib/host/sandbox.ts";
import { AGENT_PATH, startModel } from "./model.ts";
import { git, scratch, writeFiles } from "./scratch.ts";

export const COMMIT = { run: "echo hi > hello.txt && git add hello.txt && git commit -qm 'Add hello'" };

export const AGENT_SETTINGS = {
  agent: "claude",
  build_cmd: null,
  model: null,
  effort: null,
  fallback_model: "sonnet",
  permission_mode: "dontAsk",
  claude_config_dir: null,
  silence_timeout: 60_000,
};

/**
 * What one agent needs, without the engine: a temporary home, a git worktree, a sandbox and a scripted model.
 * `files` are relative to the root; `bin/` there comes first on PATH. Declare it with `using`.
 */
export function agentBench({ script = [], sandbox = true, files = {}, ...chosen } = {}) {
  const root = scratch();
  const at = (path) => join(root, path);
  const settings = { ...AGENT_SETTINGS, ...chosen };
  const [home, repo, worktree, folder] = ["home", "repo", "worktree", "run/agent"].map(at);
  writeFiles(root, { "run/brief.md": "The brief.\n", "repo/README.md": "widgets\n", ...files });
  for (const path of [home, folder]) mkdirSync(path, { recursive: true });
  git(repo, "init", "-q");
  git(repo, "config", "user.name", "agent");
  git(repo, "config", "user.email", "agent@example.com");
  git(repo, "add", "-A");
  git(repo, "commit", "-qm", "Start");
  git(repo, "worktree", "add", "-q", "-b", "afk/7", worktree);

  const model = startModel(script);
  const keys = settings.agent === "codex" ? model.codexEnv(at("home/.codex")) : model.claudeEnv();
  const env = { PATH: `${at("bin")}:${AGENT_PATH}`, HOME: home };
  const paths = { write: [worktree, join(repo, ".git"), folder], read: [], hide: [userConfigDir(settings, env)] };
  const box = openSandbox({ enabled: sandbox, cwd: worktree, ...paths, cache: at("cache"), env });
  const place = { settings, sandbox: box, worktree, folder, keys };
  const attempt = {
    ...place,
    mark: crypto.randomUUID(),
    number: 1,
    prompt: "The seed prompt.",
    briefFile: at("run/brief.md"),
    log: at("run/agent.log"),
    errorLog: at("run/agent.err"),
    timeout: 80_000,
    maxUsd: null,
    signal: new AbortController().signal,
    issue: { number: "7", title: "Add hello", branch: "afk/7", base: "main" },
    gateLog: null,
    onUsage() {},
  };
  return {
    at,
    env,
    model,
    place,
    read: (path) => readFileSync(at(path), "utf8"),
    subject: () => git(worktree, "log", "-1", "--format=%s"),
    run: (more) => runAgent({ ...attempt, ...more }),
    [Symbol.dispose]: model.stop,
  };
}

/** Waits for a condition; the test's own time limit ends a wait in vain. */
export async function eventually(condition) {
  while (!condition()) await Bun.sleep(20);
}

/** Runs a `Command` to its end. */
export async function runCommand({ argv, env, cwd }) {
  const child = Bun.spawn(argv, { env, cwd, stderr: "pipe" });
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  return { code, stdout, stderr };
}
