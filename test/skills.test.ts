import { expect, test } from "bun:test";
import { readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { PACKAGE_ROOT } from "../scripts/lib/host/home.ts";
import { readSpec } from "../scripts/lib/text/spec.ts";
import { runCommand } from "./rig/agent.ts";
import { AGENT_PATH, startModel } from "./rig/model.ts";
import { writeFiles } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

const SKILLS = ["afk-debrief", "afk-merge", "afk-preflight", "afk-setup", "afk-spec", "afk-wave"];
const textOf = (name) => readFileSync(join(PACKAGE_ROOT, "config/skills", name, "SKILL.md"), "utf8");

test("the real Claude Code lists the six skills, and loads one by its name", async () => {
  await using w = await world();
  const CLAUDE_CONFIG_DIR = join(w.root, "other account");
  Object.assign(w.env, { CLAUDE_CONFIG_DIR });
  await w.ok("skills", "install");
  const model = startModel();
  const { stdout } = await runCommand({
    argv: ["claude", "-p", "--output-format", "stream-json", "--verbose", "/afk-merge web"],
    env: { PATH: AGENT_PATH, HOME: w.userHome, CLAUDE_CONFIG_DIR, ...model.claudeEnv() },
    cwd: w.shared,
  }).finally(model.stop);
  const { skills } = JSON.parse(stdout.split("\n").find((line) => line.includes('"subtype":"init"')));
  expect(skills.filter((name) => name.startsWith("afk-")).sort()).toEqual(SKILLS);
  expect(model.requests[0].prompt).toContain("# When a merge stops");
  // A skill whose front matter is broken is still listed, but the model is never told what it is for.
  for (const name of SKILLS)
    expect(JSON.stringify(model.requests[0].body)).toContain(/^description: ([^".]+)/m.exec(textOf(name))[1]);
});

test("installing overwrites neither a folder nor a broken link, and can be repeated", async () => {
  await using w = await world();
  const folder = join(w.userHome, ".claude/skills");
  writeFiles(folder, { "afk-spec/SKILL.md": "mine" });
  symlinkSync(join(w.root, "gone"), join(folder, "afk-wave"));
  for (const said of [/is linked/g, /was already linked/g]) {
    const { code, stdout, stderr } = await w.afk("skills", "install");
    expect([code, stdout.match(said).length, stderr.match(/is kept/g).length]).toEqual([1, 4, 2]);
  }
  expect(readFileSync(join(folder, "afk-spec/SKILL.md"), "utf8")).toBe("mine");
  expect(readlinkSync(join(folder, "afk-wave"))).toBe(join(w.root, "gone"));
  expect(readFileSync(join(folder, "afk-setup/SKILL.md"), "utf8")).toBe(textOf("afk-setup"));
});

const program = new Command("afk");
const COMMANDS = join(PACKAGE_ROOT, "scripts/lib/cli/commands");
for (const file of readdirSync(COMMANDS)) (await import(join(COMMANDS, file))).register(program);

/** The words of a command line that afk does not know. */
function unknownIn(line) {
  const words = line.split(/\s+/).slice(1);
  let command = program;
  while (command.commands.length > 0) {
    const word = words.shift();
    command = command.commands.find((each) => each.name() === word);
    if (!command) return [word];
  }
  return words.filter(
    (word) => word[0] === "-" && !command.options.some(({ long, short }) => [long, short].includes(word)),
  );
}

test("the check of command lines finds a wrong command, subcommand or flag", () => {
  expect(["afk mend", "afk cr land web", "afk plan --json --yaml"].map(unknownIn)).toEqual([
    ["mend"],
    ["land"],
    ["--yaml"],
  ]);
});

test.each(SKILLS)("every command and flag that %s names exists", (name) => {
  const lines = [...textOf(name).matchAll(/`(afk [^`]+)`/g)].map(([, line]) => line);
  expect(lines.length).toBeGreaterThan(2);
  expect(lines.flatMap(unknownIn)).toEqual([]);
});

test("the example in afk-spec is a spec", () => {
  const [, example] = /```markdown\n(.*?)```/s.exec(textOf("afk-spec"));
  expect(readSpec(example, "example").criteria).toHaveLength(1);
});
