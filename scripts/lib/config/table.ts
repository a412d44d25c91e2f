import { EFFORTS, FIX_CAUSES, type HostSettings } from "../rules/settings.ts";
import * as read from "./readers.ts";
import { apiUrl, githubRepo, gitRemote } from "./remotes.ts";

/** A setting's reader and its default as a person would type it. With no default it is null until set. */
export type Setting<T = unknown> = readonly [reader: read.Reader<T>, fallback?: read.Typed];

export type Values<Table> = {
  [Key in keyof Table]: Table[Key] extends Setting<infer T> ? (Table[Key] extends { length: 2 } ? T : T | null) : never;
};

const WORDS = /[\s,]+/;
const PERMISSION_MODES = ["dontAsk", "acceptEdits", "auto", "bypassPermissions", "default", "manual", "plan"];

export const HOST_SETTINGS = {
  max_runs: [read.count(1), "4"],
  max_usd_per_day: [read.optional(read.dollars)],
  worktree_dir: [read.path, "~/.afk/worktrees"],
  notify_cmd: [read.optional(read.command)],
  keep_logs: [read.period, "30d"],
} as const satisfies Record<keyof HostSettings, Setting>;

/** A dot stands for nesting, so that a repo can change one label and inherit the others. */
export const REPO_SETTINGS = {
  github: [githubRepo],
  git: [gitRemote],
  api_url: [read.optional(apiUrl)],
  token_env: [read.optional(read.variable)],
  verify_cmd: [read.command],
  auto: [read.flag, "true"],
  jobs: [read.count(1), "1"],
  base_branch: [read.optional(read.branch)],
  branch_pattern: [read.branchPattern, "afk/<N>"],
  "labels.ready": [read.label, "ready-for-agent"],
  "labels.review": [read.label, "in-review"],
  "labels.human": [read.label, "ready-for-human"],
  budget: [read.timeLimit, "3h"],
  attempt_timeout: [read.timeLimit, "45m"],
  verify_timeout: [read.timeLimit, "30m"],
  silence_timeout: [read.timeLimit, "15m"],
  max_attempts: [read.count(1), "2"],
  max_usd_per_run: [read.optional(read.dollars)],
  agent: [read.oneOf(["claude", "codex"] as const), "claude"],
  build_cmd: [read.optional(read.command)],
  model: [read.optional(read.model)],
  effort: [read.optional(read.oneOf(EFFORTS))],
  fallback_model: [read.optional(read.model), "sonnet"],
  permission_mode: [read.oneOf(PERMISSION_MODES), "dontAsk"],
  claude_config_dir: [read.optional(read.path)],
  prompt: [read.optional(read.text)],
  setup_cmd: [(typed: read.Typed, root: string): string => read.command(typed, root) ?? ""],
  teardown_cmd: [read.optional(read.command)],
  seed_from: [read.optional(read.path)],
  seed_globs: [read.listOf(read.glob, /,(?![^{]*\})/), ["**/.env", "**/.env.*"] as string[]],
  env: [read.listOf(read.variable, WORDS), "none"],
  sandbox: [read.flag, "on"],
  "sandbox_paths.read": [read.listOf(read.path, /,\s/), "none"],
  "sandbox_paths.write": [read.listOf(read.path, /,\s/), "none"],
  trusted: [read.listOf(read.login, WORDS), "none"],
  verify_lock: [read.flag, "true"],
  verify_base: [read.flag, "true"],
  stack: [read.flag, "true"],
  integration: [read.flag, "true"],
  integration_verify_cmd: [read.command],
  ci_timeout: [read.period, "15m"],
  fix_on: [read.listOf(read.oneOf(FIX_CAUSES), WORDS), "none"],
  max_fixes: [read.count(0), "2"],
  keep_worktrees: [read.flag, "false"],
  launch_interval: [read.period, "1m"],
  reap_interval: [read.period, "1m"],
  janitor_interval: [read.period, "2m"],
} as const satisfies Record<string, Setting>;

export function builtIn<Table extends Record<string, Setting>>(table: Table, root: string): Values<Table> {
  const values = Object.entries(table).map(([key, [reader, typed]]) => [key, typed ? reader(typed, root) : null]);
  return Object.fromEntries(values);
}

export function builtInHost(root: string): HostSettings {
  return builtIn(HOST_SETTINGS, root);
}
