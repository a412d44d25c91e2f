import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { userConfigDir } from "../../agent/config-dir.ts";
import { loadEnv } from "../../config/env.ts";
import { findHome, PACKAGE_ROOT } from "../../host/home.ts";
import { print, warn } from "../context.ts";

const SHIPPED = join(PACKAGE_ROOT, "config/skills");

function install(): void {
  // The skills are for the Claude Code that this terminal starts, so its variable comes first.
  const env = { ...loadEnv(findHome()).vars, ...process.env };
  const folder = join(userConfigDir({ agent: "claude", claude_config_dir: null }, env), "skills");
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(SHIPPED).sort()) {
    const [skill, link] = [join(SHIPPED, name), join(folder, name)];
    if (!lstatSync(link, { throwIfNoEntry: false })) {
      symlinkSync(skill, link);
      print(`/${name} is linked in ${folder}`);
    } else if (existsSync(link) && realpathSync(link) === realpathSync(skill)) print(`/${name} was already linked`);
    else {
      warn(`${link} is already there, and is kept. Next: move it away, then afk skills install`);
      process.exitCode = 1;
    }
  }
}

export function register(program: Command): void {
  program
    .command("skills")
    .description("the Claude Code skills that go with afk")
    .command("install")
    .description("link them into CLAUDE_CONFIG_DIR, or ~/.claude; nothing is overwritten")
    .action(install);
}
