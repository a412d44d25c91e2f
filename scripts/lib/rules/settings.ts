/** Settings as the engine sees them: named as in `config/repos.yaml`, durations in milliseconds, paths absolute. */

export type HostSettings = {
  max_runs: number;
  max_usd_per_day: number | null;
  worktree_dir: string;
  notify_cmd: string | null;
  keep_logs: number;
};

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export const FIX_CAUSES = ["review", "ci", "conflict"] as const;
export type FixCause = (typeof FIX_CAUSES)[number];

export type Labels = { ready: string; review: string; human: string };

/** Where a repo's issues and commits live. Rows carry it, so that a run can be reaped under a broken config. */
export type Source = {
  name: string;
  /** `owner/repo`. Exactly one of `github` and `git` is set. */
  github: string | null;
  git: string | null;
  api_url: string | null;
  token_env: string | null;
  trusted: string[];
  labels: Labels;
};

export type RepoSettings = Source & {
  /** Null for `none`. */
  verify_cmd: string | null;
  auto: boolean;
  jobs: number;
  /** Null for the remote's default. */
  base_branch: string | null;
  branch_pattern: string;
  budget: number;
  attempt_timeout: number;
  verify_timeout: number;
  silence_timeout: number;
  max_attempts: number;
  max_usd_per_run: number | null;
  agent: "claude" | "codex";
  build_cmd: string | null;
  model: string | null;
  effort: Effort | null;
  fallback_model: string | null;
  permission_mode: string;
  claude_config_dir: string | null;
  /** Replaces the built-in seed prompt. */
  prompt: string | null;
  /** Null: derive it from the lock file. The empty string, for `none`: run nothing. */
  setup_cmd: string | null;
  teardown_cmd: string | null;
  seed_from: string | null;
  seed_globs: string[];
  env: string[];
  sandbox: boolean;
  sandbox_paths: { read: string[]; write: string[] };
  verify_lock: boolean;
  verify_base: boolean;
  stack: boolean;
  integration: boolean;
  /** Already defaulted to `verify_cmd`. */
  integration_verify_cmd: string | null;
  ci_timeout: number;
  fix_on: FixCause[];
  max_fixes: number;
  keep_worktrees: boolean;
  launch_interval: number;
  reap_interval: number;
  janitor_interval: number;
};

export type Config = {
  /** Built-in values stand in for any that are unusable; `repos` is then empty. */
  host: HostSettings;
  /** The repos whose settings are all usable, in the file's order. */
  repos: RepoSettings[];
  /** Each message names file, line and key. `repo` is null where the problem touches every repo. */
  problems: { repo: string | null; message: string }[];
};

/** What an issue's own `Verify:`, `Timeout:`, `Model:` and `Effort:` lines say. */
export type IssueLines = { verify?: string; timeout?: number; model?: string; effort?: Effort };
