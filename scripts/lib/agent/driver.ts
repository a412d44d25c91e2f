import type { Command, Sandbox } from "../host/sandbox.ts";
import type { AgentEnding, AgentResult, Limit, Usage } from "../rules/attempt.ts";
import type { RepoSettings } from "../rules/settings.ts";
import type { Loan } from "./shared-login.ts";

export type AgentSettings = Pick<
  RepoSettings,
  | "agent"
  | "build_cmd"
  | "model"
  | "effort"
  | "fallback_model"
  | "permission_mode"
  | "claude_config_dir"
  | "silence_timeout"
>;

export type AgentPlace = {
  settings: AgentSettings;
  sandbox: Sandbox;
  worktree: string;
  /** The agent's writable subfolder of the run. Transcripts live here. */
  folder: string;
  /** Variables for the agent alone: API key, base URL. */
  keys: Record<string, string>;
};

export type Attempt = AgentPlace & {
  mark: string;
  number: number;
  /** The seed prompt. */
  prompt: string;
  /** Read from outside the sandbox. */
  briefFile: string;
  log: string;
  errorLog: string;
  timeout: number;
  maxUsd: number | null;
  signal: AbortSignal;
  issue: { number: string; title: string; branch: string; base: string };
  /** The failed gate's output, as text. */
  gateLog: string | null;
  /** Called whenever this attempt's usage so far changes. */
  onUsage(usage: Usage): void;
};

/** How the process ended. `cut` is set if afk ended it; `complaint` is its last line on standard error. */
export type Exit = {
  code: number | null;
  signal: string | null;
  cut: (AgentEnding & { kind: "cut"; by: Limit }) | null;
  complaint: string;
};

/** `finished`: it has had its say and should now exit. `retrying`: it cannot reach its model. */
export type Phase = "working" | "finished" | "retrying";

/** Follows one process's output, in bounded memory. */
export type Reader = {
  read(line: string): void;
  phase(): Phase;
  usage(): Usage;
  result(exit: Exit): AgentResult;
};

/** `loan` is set where a CLI has a private config folder. */
export type Start = { command: Command; loan?: Loan };

/** One kind of agent, made ready for one attempt. */
export type Driver = (attempt: Attempt) => Start & { reader: Reader; stdin?: string; silence?: number };
