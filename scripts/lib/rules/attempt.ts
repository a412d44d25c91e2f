/** Why the host or a repo cannot work now. None of these is an issue's fault. */
export type HoldCause =
  "usage" | "login" | "credit" | "outage" | "denied" | "model" | "disk" | "spend" | "rate" | "base" | "launch";

/** `until` is epoch milliseconds, where the cause names a time; otherwise the engine backs off. */
export type Obstacle = { cause: HoldCause; reason: string; until?: number };

/** What agents have used, named as in a row. `cost_usd` is null when unknown. */
export type Usage = { cost_usd: number | null; models: string[]; subagents: number; peak_context: number | null };

/** The limit that ended a process. `aborted`: its caller's signal fired. */
export type Limit = "timeout" | "silence" | "aborted";

/** How one agent process ended. Its commits and the gate decide what that is worth. */
export type AgentEnding =
  | { kind: "normal" }
  /** Stopped by a limit on time, silence, money or turns. */
  | { kind: "cut"; reason: string; by: Limit | "money" | "turns" }
  /** A signal, a crash, a refusal, an error. */
  | { kind: "abnormal"; reason: string }
  /** `build_cmd` exited non-zero: red, with no gate and no second attempt. */
  | { kind: "gave_up"; reason: string }
  | { kind: "held"; obstacle: Obstacle };

export type AgentResult = {
  ending: AgentEnding;
  usage: Usage;
  /** The end of the agent's last message, where `AFK: BLOCKED …` would stand. */
  lastWords: string;
  /** What resumes the conversation: the CLI's session id, or the `resume=` text of a `build_cmd`. */
  resume: string | null;
};
