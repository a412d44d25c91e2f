/** A world in which nothing is set up yet, and stand-ins for the user's own tools. */
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { checkConfig } from "../../scripts/lib/config/check.ts";
import { loadEnv } from "../../scripts/lib/config/env.ts";
import { readText } from "../../scripts/lib/host/files.ts";
import { execScript } from "../../scripts/lib/host/shell.ts";
import { AGENT_PATH } from "./model.ts";
import { writeFiles } from "./scratch.ts";
import { world } from "./world.ts";

const CRONTAB = `#!/bin/sh
table="\${0%/*}/table"
if [ "$1" = - ]; then cat >"$table"; echo >>"$table.writes"
elif [ -e "$table" ]; then cat "$table"
else echo "no crontab for you" >&2; exit 1; fi`;

/** Puts stand-ins first on the shell's PATH, so that no test reaches the real crontab, gh or login. */
export function withTools(w) {
  w.bin = join(w.root, "tools/bin");
  w.table = join(w.bin, "table");
  w.tool = (name, script) => writeFiles(w.bin, { [name]: script.startsWith("#!") ? script : `#!/bin/sh\n${script}` });
  mkdirSync(w.bin, { recursive: true });
  // As npm installs it, the running file is bun.exe, so its folder gives no `bun`.
  symlinkSync(process.execPath, join(w.bin, "bun"));
  w.tool("crontab", CRONTAB);
  w.tool("gh", "exit 1");
  w.tool("claude", `echo '{"loggedIn": true, "authMethod": "claude.ai"}'`);
  w.env.PATH = `${w.bin}:/usr/bin:/bin`;
  /** The real Claude Code, which can reach only this model whatever afk passes on. */
  w.realClaude = (model) => {
    const quiet = [`ANTHROPIC_BASE_URL=${model.url}`, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"];
    w.tool("claude", execScript(["env", ...quiet, Bun.which("claude", { PATH: AGENT_PATH })]));
    w.env.PATH = `${w.bin}:${AGENT_PATH}`;
  };
  return w;
}

export async function newcomer(options) {
  const w = withTools(await world(options));
  rmSync(w.home.root, { recursive: true });
  w.yaml = () => readText(w.home.configFile);
  w.config = () => checkConfig(w.yaml(), w.home.root);
  w.vars = () => loadEnv(w.home, "").vars;
  return w;
}
