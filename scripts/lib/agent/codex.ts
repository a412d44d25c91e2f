import { join } from "node:path";
import { CodexReader } from "./codex-stream.ts";
import type { AgentPlace, AgentSettings, Driver, Start } from "./driver.ts";
import { type Layout, prepareCli } from "./private-config.ts";

const LAYOUT: Layout = {
  shared: /^((.*\.)?config\.toml|.*\.md|hooks\.json|hooks|skills|plugins|agents|prompts|rules)$/,
  alsoShared: (_, home) => [join(home, ".agents/skills")],
  login: { file: "auth.json", tokens: "tokens", stamp: "last_refresh" },
  keys: ["CODEX_API_KEY"],
  transcripts: ["sessions"],
};

/** Codex's own sandbox does not let it commit in a worktree, and afk's `sandbox` setting is the one that decides. */
function commonFlags({ model, effort }: AgentSettings): string[] {
  return [
    "--sandbox=danger-full-access",
    '--config=approval_policy="never"',
    // A login shell resets PATH, and with it labctl and the user's toolchains.
    "--config=allow_login_shell=false",
    ...(model ? [`--model=${model}`] : []),
    ...(effort ? [`--config=model_reasoning_effort="${effort === "max" ? "xhigh" : effort}"`] : []),
  ];
}

export const codex: Driver = (attempt) => {
  const { settings, prompt, briefFile } = attempt;
  const start = prepareCli(attempt, LAYOUT, ["exec", "--json", ...commonFlags(settings), "--", prompt]);
  return { ...start, reader: new CodexReader(settings.model), stdin: briefFile, silence: settings.silence_timeout };
};

export function interactiveCodex(place: AgentPlace, resume: string | null): Start {
  // In the sandbox config.toml is read-only, so Codex could not save the answer to its question about trust.
  const trust = `--config=projects={${JSON.stringify(place.worktree)}={trust_level="trusted"}}`;
  // A shared background server would run the commands outside this session.
  const flags = ["--no-daemon", ...commonFlags(place.settings), ...(place.sandbox.enabled ? [trust] : [])];
  return prepareCli(place, LAYOUT, resume ? ["resume", ...flags, "--", resume] : flags, true);
}
