import { mkdtempSync, realpathSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { stringify } from "yaml";
import { $ } from "zx/core";
import { AGENT, FILES, ISSUES } from "../../demo/project.ts";
import { AFK_AUTHOR } from "../../git/git.ts";
import { writeText } from "../../host/files.ts";
import { homeAt, scriptArgv } from "../../host/home.ts";
import { execScript, quoted } from "../../host/shell.ts";
import { print } from "../context.ts";

async function createProject(root: string): Promise<string> {
  const [seed, remote] = [join(root, "words"), join(root, "words.git")];
  for (const [name, text] of Object.entries(FILES)) writeText(join(seed, name), text);
  const git = $({
    cwd: seed,
    env: { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", ...AFK_AUTHOR },
    quiet: true,
  });
  await git`git init -b main && git add . && git commit -m "Count words" && git clone --bare . ${remote} && git remote add origin ${remote}`;
  return remote;
}

async function demo(): Promise<void> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "afk-demo-")));
  const [agent, command] = [join(root, "agent.sh"), join(root, "afk")];
  print("This demo needs no token, model or network. The repo, its tests, git and afk are real.");
  print("The agent is a script, not a model, and so it runs without the sandbox.");
  const words = { git: await createProject(root), verify_cmd: "bun test", build_cmd: quoted(agent), sandbox: "none" };
  writeText(homeAt(root).configFile, stringify({ worktree_dir: join(root, "worktrees"), repos: { words } }));
  writeText(agent, AGENT, 0o755);
  // For the gate: this Bun may be off PATH, and npm names its file bun.exe.
  symlinkSync(process.execPath, join(root, "bun"));
  writeText(
    command,
    execScript(["env", `AFK_HOME=${root}`, `PATH=${root}:${process.env.PATH}`, ...scriptArgv("afk.ts")]),
    0o755,
  );

  for (const { title, body } of ISSUES) await $`${command} issue add words --title ${title} --body ${body}`;
  for (const args of [["plan"], ["run"], ["report"]]) {
    print(`\n$ afk ${args.join(" ")}`);
    await $({ stdio: "inherit" })`${command} ${args}`;
  }
  print(`
All of it is in ${root}, with an afk that is set up for it:
  ${command} cr diff words 1     what the first change request holds
  ${command} cr merge words 1    merge it
  ${command} logs words 3        why the third issue failed
  ${command} status`);
}

export function register(program: Command): void {
  program.command("demo").description("watch afk work through three issues, with a scripted agent").action(demo);
}
