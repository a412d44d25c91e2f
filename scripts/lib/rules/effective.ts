import type { Flags, Row } from "./run.ts";
import type { IssueLines, RepoSettings } from "./settings.ts";

/** One run's settings: the command line outranks the issue's lines, which outrank the repo's entry. */
export function effectiveSettings(repo: RepoSettings, lines: IssueLines = {}, flags: Flags = {}): RepoSettings {
  // Room for the setup, and for each attempt with its gate.
  const fitted = lines.timeout ? repo.verify_timeout + repo.max_attempts * (lines.timeout + repo.verify_timeout) : 0;
  return {
    ...repo,
    verify_cmd: lines.verify ?? repo.verify_cmd,
    attempt_timeout: lines.timeout ?? repo.attempt_timeout,
    budget: Math.max(repo.budget, fitted),
    model: flags.model ?? lines.model ?? repo.model,
    effort: flags.effort ?? lines.effort ?? repo.effort,
  };
}

export function gateOf(settings: RepoSettings, lines: IssueLines = {}): Row["gate"] {
  if (lines.verify) return "issue";
  return settings.verify_cmd ? "repo" : "none";
}

/** An issue that a person named, or that has a gate of its own, may be the very one that mends a red base. */
export function mayMendBase(named: number[] | undefined, lines: IssueLines = {}): boolean {
  return Boolean(named || lines.verify);
}
