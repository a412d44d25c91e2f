/** Takes settings from the two files that afk.sh reads. */
import { availableParallelism, homedir } from "node:os";
import { BadValue, type Typed } from "../../config/readers.ts";
import { REPO_SETTINGS } from "../../config/table.ts";
import { readStatements } from "./shell-vars.ts";
import type { Values } from "./target.ts";

export const AFK_ENV = ".afk.env";
export const TRIAGE_LABELS = "docs/agents/triage-labels.md";

/** A sentence in `notes` for each thing taken or left. */
export type Imported = { values: Values; notes: string[] };

type Key = keyof typeof REPO_SETTINGS;

/** Far above any real file, and it keeps the readers quick. */
const MAX_CHARACTERS = 16 * 1024;

const seconds = (value: string): string => (/^[\d.]+$/.test(value) ? `${value}s` : value);
const flag = (value: string): string => ({ 0: "false", 1: "true" })[value] ?? value;
const jobs = (value: string): string =>
  value === "auto" ? `${Math.min(Math.max(availableParallelism() >> 2, 1), 4)}` : value;

export const VARIABLES: Record<string, [Key, convert?: (value: string) => Typed]> = {
  VERIFY_CMD: ["verify_cmd"],
  INTEGRATION_VERIFY_CMD: ["integration_verify_cmd"],
  SETUP_CMD: ["setup_cmd"],
  AFK_BUILD_CMD: ["build_cmd"],
  MAX_ATTEMPTS: ["max_attempts"],
  TIMEOUT: ["attempt_timeout", seconds],
  CI_TIMEOUT: ["ci_timeout", seconds],
  MODEL: ["model"],
  EFFORT: ["effort"],
  FALLBACK_MODEL: ["fallback_model"],
  INTEGRATION: ["integration", flag],
  LABEL: ["labels.ready"],
  LABEL_REVIEW: ["labels.review"],
  LABEL_KO: ["labels.human"],
  BASE_BRANCH: ["base_branch"],
  JOBS: ["jobs", jobs],
  VERIFY_LOCK: ["verify_lock", flag],
  SEED_GLOBS: ["seed_globs", (value) => value.split(/\s+/)],
  KEEP_WORKTREES: ["keep_worktrees", flag],
  STACK_ON_OPEN_PR: ["stack", flag],
  CLAUDE_CONFIG_DIR: ["claude_config_dir"],
};

export const WITHOUT_SETTING: Record<string, string> = {
  CI_RETRY_WAIT: "the janitor looks at CI on each of its passes",
  REUSE_GREEN: "a base that was green once is never gated again, until state/cache is deleted",
  MEMORY_RE: "decisions go to the pull request, through labctl note",
  AFK_HOME: "here it is a variable of your shell, and holds config/ and state/",
  ALLOW_REVIEW: "afk requeue runs an issue again",
};

const ROLES: Record<string, Key> = {
  "ready-for-agent": "labels.ready",
  "in-review": "labels.review",
  "ready-for-human": "labels.human",
};

function take({ values, notes }: Imported, place: string, key: Key, value: Typed): void {
  try {
    REPO_SETTINGS[key][0](value, "/");
    values[key] = value;
    notes.push(`${place} became ${key}: ${[value].flat().join(", ")}`);
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    notes.push(`${place} was left out: it ${error.message}`);
  }
}

function fromLabels(imported: Imported, text: string): void {
  const rows = text.split("\n").map((line) => line.trim().replace(/^\|/, "").split("|"));
  const bare = (cell = ""): string => (/`([^`]+)`/.exec(cell)?.[1] ?? cell.replace(/^[\s*_]+|[\s*_]+$/g, "")).trim();
  const before = imported.notes.length;
  for (const [at, [first, second]] of rows.entries()) {
    const [role, label] = [bare(first).toLowerCase(), bare(second)];
    const place = `${TRIAGE_LABELS}:${at + 1}: ${role}`;
    if (!Object.hasOwn(ROLES, role) || second === undefined) continue;
    // Words that are not set as code are a remark, such as "not used".
    if (second.includes("`") || /^\w\S*$/.test(label)) take(imported, place, ROLES[role] as Key, label);
    else imported.notes.push(`${place} was left out: its second column names no label`);
  }
  if (imported.notes.length === before) imported.notes.push(`${TRIAGE_LABELS} was left out: it has no table of labels`);
}

/** Other variables' values are never shown, since they may be secrets. */
function fromAfkEnv(imported: Imported, text: string): void {
  for (const { line, name, value } of readStatements(text, { HOME: homedir() })) {
    const place = `${AFK_ENV}:${line}: ${name ?? "the line"}`;
    const leave = (why: string): void => void imported.notes.push(`${place} was left out: ${why}`);
    const [key, convert = String] = name && Object.hasOwn(VARIABLES, name) ? (VARIABLES[name] ?? []) : [];
    if (!name) leave("it needs a shell, and none reads this file");
    else if (Object.hasOwn(WITHOUT_SETTING, name)) leave(WITHOUT_SETTING[name] as string);
    else if (!key) leave("it is no setting. If the gate needs it, put it in config/env and name it under env");
    else if (value === null) leave(`only a shell could tell its value. Give it with --set ${key}=…`);
    else if (!value.trim()) leave("it is empty");
    else take(imported, place, key, convert(value.trim()));
  }
}

/** `.afk.env` comes last, so that its labels win, as they do in afk.sh. */
export function importSettings(read: (path: string) => string | null): Imported {
  const imported: Imported = { values: {}, notes: [] };
  for (const [path, from] of [
    [TRIAGE_LABELS, fromLabels],
    [AFK_ENV, fromAfkEnv],
  ] as const) {
    const text = read(path);
    if (text === null) continue;
    if (text.length <= MAX_CHARACTERS) from(imported, text);
    else imported.notes.push(`${path} was left out: it is larger than the limit of 16 KB`);
  }
  return imported;
}
