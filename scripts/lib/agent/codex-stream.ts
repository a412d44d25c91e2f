import type { AgentEnding, AgentResult, HoldCause, Usage } from "../rules/attempt.ts";
import { MINUTE } from "../rules/time.ts";
import type { Exit, Phase, Reader } from "./driver.ts";
import { abnormal, causeOfStatus, held, judge } from "./ending.ts";
import { endOf, type Fields, fields, oneLine, parseEvent, sessionId, text } from "./events.ts";

/** Codex gives no error codes, only sentences. The first match wins. */
const CAUSES: [RegExp, HoldCause][] = [
  [/usage limit|rate limit/i, "usage"],
  [/quota|out of credits|billing|spend cap/i, "credit"],
  [/(log|sign) ?in again|not logged in|refresh token|missing environment variable/i, "login"],
  [/model_not_found|model\b.{0,100}(does not exist|not supported)/i, "model"],
  [/disconnected|connection|network|timed out|high demand|at capacity|overloaded/i, "outage"],
];

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const RESET = /try again at (?:(\w{3}) (\d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M/i;

/** From `try again at 8:05 PM` (today) or `… at Jan 5th, 2027 8:05 PM`. Both are local time, less the seconds. */
export function resetTime(message: string, now: number): number | undefined {
  const [, month, day, year, hour, minute, half] = RESET.exec(message) ?? [];
  if (!half) return undefined;
  const time = new Date(now);
  if (month) time.setFullYear(Number(year), MONTHS.indexOf(month.toLowerCase()), Number(day));
  time.setHours((Number(hour) % 12) + (half.toUpperCase() === "P" ? 12 : 0), Number(minute), 0, 0);
  const until = time.getTime() + MINUTE;
  return until > now ? until : undefined;
}

function obstacleIn(message: string): AgentEnding | null {
  const head = message.slice(0, 1000);
  const status = /status:? (\d{3})\b/.exec(head)?.[1];
  const cause = causeOfStatus(status ? Number(status) : null) ?? CAUSES.find(([words]) => words.test(head))?.[1];
  return cause ? held(cause, `Codex: ${head}`, cause === "usage" ? resetTime(head, Date.now()) : undefined) : null;
}

/** Reads `codex exec --json`, which tells neither cost, nor context, nor the model. */
export class CodexReader implements Reader {
  private thread: string | null = null;
  private started = false;
  private answered = false;
  private final: AgentEnding | null = null;
  private stuck: AgentEnding | null = null;
  private lastWords = "";
  private subagents = 0;

  constructor(private readonly model: string | null) {}

  read(line: string): void {
    const event = parseEvent(line) ?? {};
    const type = text(event.type);
    if (type === "thread.started") {
      this.started = true;
      this.thread = sessionId(event.thread_id);
    }
    if (type === "turn.started") this.final = null;
    if (type === "turn.completed") this.final = { kind: "normal" };
    if (type === "turn.failed") {
      const message = text(fields(event.error).message);
      this.final = obstacleIn(message) ?? abnormal(`Codex: ${message || "no reason given"}`);
    }
    if (type === "error" && text(event.message).startsWith("Reconnecting")) {
      this.stuck = obstacleIn(text(event.message)) ?? held("outage", `Codex: ${oneLine(text(event.message))}`);
    }
    if (type.startsWith("item.")) this.item(fields(event.item), type === "item.completed");
  }

  phase(): Phase {
    if (this.final) return "finished";
    return this.stuck ? "retrying" : "working";
  }

  usage(): Usage {
    const models = this.answered && this.model ? [this.model] : [];
    return { cost_usd: null, models, subagents: this.subagents, peak_context: null };
  }

  result(exit: Exit): AgentResult {
    const ending = judge("Codex", { started: this.started, final: this.final, stuck: this.stuck }, exit);
    const usage = ending.kind === "held" && !this.answered ? { ...this.usage(), cost_usd: 0 } : this.usage();
    return { ending, usage, lastWords: this.lastWords, resume: this.thread };
  }

  private item(item: Fields, completed: boolean): void {
    // An error item is only a warning, and does not come from the model.
    if (item.type === "error") return;
    this.answered = true;
    this.stuck = null;
    if (item.type === "agent_message") this.lastWords = endOf(text(item.text));
    if (completed && item.tool === "spawn_agent") this.subagents++;
  }
}
