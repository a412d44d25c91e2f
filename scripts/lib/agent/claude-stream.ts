import type { AgentEnding, AgentResult, HoldCause, Usage } from "../rules/attempt.ts";
import { SECOND } from "../rules/time.ts";
import type { Exit, Phase, Reader } from "./driver.ts";
import { abnormal, causeOfStatus, held, judge } from "./ending.ts";
import { amount, contentText, endOf, type Fields, fields, list, parseEvent, sessionId, text } from "./events.ts";

const CAUSES = new Map<unknown, HoldCause>([
  ["authentication_failed", "login"],
  ["billing_error", "credit"],
  ["rate_limit", "usage"],
  ["server_error", "outage"],
  ["overloaded", "outage"],
  ["model_not_found", "model"],
]);

/** Reading is allowed in every permission mode, so only these show whether the agent was let work. */
const CHANGING_TOOLS = new Set<unknown>(["Bash", "Edit", "Write", "NotebookEdit"]);
const CONTEXT_TOKENS = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
const MAX_MODELS = 16;
const MAX_MODEL_NAME = 200;

/** Reads `claude -p --output-format stream-json`. */
export class ClaudeReader implements Reader {
  private session: string | null = null;
  private started = false;
  private final: AgentEnding | null = null;
  private stuck: AgentEnding | null = null;
  private cause: HoldCause | null = null;
  private resetsAt: number | undefined;
  private lastWords = "";
  private backgroundTasks = 0;
  private changes = { asked: 0, denied: 0 };
  private paid = false;
  private cost: number | null = null;
  private models = new Set<string>();
  private subagents = 0;
  private peakContext = 0;

  read(line: string): void {
    const event = parseEvent(line);
    if (event?.type === "system") this.system(event);
    if (event?.type === "assistant") this.assistant(event);
    if (event?.type === "result") this.conclude(event);
    if (event?.type === "rate_limit_event") {
      const { status, resetsAt } = fields(event.rate_limit_info);
      this.resetsAt = status === "rejected" ? (amount(resetsAt) ?? 0) * SECOND : undefined;
    }
  }

  phase(): Phase {
    // Claude Code gives up retrying by itself, so it is never `retrying` for ever.
    return this.final && this.backgroundTasks === 0 ? "finished" : "working";
  }

  usage(): Usage {
    const { cost, models, subagents, peakContext } = this;
    return { cost_usd: cost, models: [...models], subagents, peak_context: peakContext || null };
  }

  result(exit: Exit): AgentResult {
    const unfinished = exit.cut && this.backgroundTasks > 0 && this.final?.kind === "normal";
    const account = { started: this.started, final: unfinished ? null : this.final, stuck: this.stuck };
    const ending = judge("Claude Code", account, exit);
    const usage = ending.kind === "held" && !this.paid ? { ...this.usage(), cost_usd: this.cost ?? 0 } : this.usage();
    return { ending, usage, lastWords: this.lastWords, resume: this.session };
  }

  private system(event: Fields): void {
    if (event.subtype === "init") {
      this.started = true;
      this.session = sessionId(event.session_id) ?? this.session;
      // A background task that ends starts another turn.
      this.final = null;
    }
    if (event.subtype === "background_tasks_changed") this.backgroundTasks = list(event.tasks).length;
    if (event.subtype === "task_started" && event.task_type === "local_agent") this.subagents++;
    if (event.subtype === "permission_denied" && CHANGING_TOOLS.has(event.tool_name)) this.changes.denied++;
    // One retry is a hiccup.
    if (event.subtype === "api_retry" && (amount(event.attempt) ?? 0) > 1) {
      const why = `Claude Code could not get an answer from its model (${text(event.error) || "no connection"})`;
      this.stuck = held(CAUSES.get(event.error) ?? "outage", why);
    }
  }

  private assistant(event: Fields): void {
    const message = fields(event.message);
    const isMain = !event.parent_tool_use_id;
    if (isMain) this.cause = CAUSES.get(event.error) ?? null;
    // The CLI's own words about an error, in the shape of a model's.
    if (message.model === "<synthetic>") return;
    this.paid = true;
    this.cost = null;
    this.stuck = null;
    this.addModel(text(message.model));
    this.changes.asked += list(message.content).filter((block) => CHANGING_TOOLS.has(fields(block).name)).length;
    if (!isMain) return;
    this.final = null;
    this.lastWords = endOf(contentText(message.content)) || this.lastWords;
    const context = CONTEXT_TOKENS.reduce((sum, name) => sum + (amount(fields(message.usage)[name]) ?? 0), 0);
    this.peakContext = Math.max(this.peakContext, context);
  }

  /** Cost and subagents are cumulative, so the last result has the totals. */
  private conclude(event: Fields): void {
    const cost = amount(event.total_cost_usd);
    // 0 after a real answer means that the CLI has no price for the model.
    this.cost = cost === 0 && this.paid ? null : cost;
    this.subagents = amount(fields(event.subagent_stats).spawned) ?? this.subagents;
    for (const model of Object.keys(fields(event.modelUsage))) this.addModel(model);
    const denied = list(event.permission_denials).filter((call) => CHANGING_TOOLS.has(fields(call).tool_name));
    this.changes.denied = Math.max(this.changes.denied, denied.length);
    this.final = this.endingOf(event);
    if (event.is_error === false) this.lastWords = endOf(text(event.result)) || this.lastWords;
  }

  /** `subtype` is `success` on API errors, refusals and denials too. */
  private endingOf(event: Fields): AgentEnding {
    const words = text(event.result) || list(event.errors).map(text).join("; ") || "no reason given";
    if (event.subtype === "error_max_budget_usd") return { kind: "cut", by: "money", reason: "it spent its budget" };
    if (event.subtype === "error_max_turns") return { kind: "cut", by: "turns", reason: "it used all its turns" };
    if (event.stop_reason === "refusal") return abnormal(`the model refused: ${words}`);
    const cause = event.is_error === false ? null : (this.cause ?? causeOfStatus(amount(event.api_error_status)));
    if (cause) return held(cause, `Claude Code: ${words}`, cause === "usage" ? this.resetsAt : undefined);
    const { asked, denied } = this.changes;
    if ((denied > 0 && denied >= asked) || (event.is_error !== false && words.includes("[auto_mode_unchecked]"))) {
      const fix = "Check permission_mode, and the deny rules and hooks in its settings";
      return held("denied", `Claude Code was denied every command and edit. ${fix}`);
    }
    if (text(event.terminal_reason).startsWith("aborted")) return abnormal("Claude Code was interrupted");
    return event.is_error === false ? { kind: "normal" } : abnormal(`Claude Code: ${words}`);
  }

  private addModel(name: string): void {
    if (name && name.length <= MAX_MODEL_NAME && this.models.size < MAX_MODELS) this.models.add(name);
  }
}
