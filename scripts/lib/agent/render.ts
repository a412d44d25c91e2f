import { amount, contentText, type Fields, fields, list, oneLine, parseEvent, text } from "./events.ts";

/** The input that says most about a tool call. */
const SUBJECTS = ["command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description"];

function toolCall(name: string, input: Fields): string {
  const subject = oneLine(SUBJECTS.map((key) => text(input[key])).find(Boolean) ?? "");
  return name === "Bash" ? `$ ${subject}` : `> ${name} ${subject}`.trimEnd();
}

function block(part: Fields): string {
  if (part.type === "tool_use") return toolCall(text(part.name), fields(part.input));
  if (part.type === "tool_result") return part.is_error ? `! ${oneLine(contentText(part.content))}` : "";
  return text(part.text).trim();
}

function message(event: Fields): string {
  const blocks = list(fields(event.message).content).map(fields);
  const shown = blocks.filter((part) => event.type === "assistant" || part.type === "tool_result");
  const lines = shown.map(block).filter(Boolean).join("\n");
  // A subagent's lines are indented.
  return lines && event.parent_tool_use_id ? lines.replace(/^/gm, "  ") : lines;
}

function system(event: Fields): string {
  if (event.subtype === "init") return `· ${text(event.model)} started`;
  if (event.subtype === "model_fallback") return `· switched to ${text(event.fallback_model)}`;
  if (event.subtype === "compact_boundary") return "· context compacted";
  if (event.subtype === "api_retry") return `! ${text(event.error)}; retry ${amount(event.attempt) ?? ""}`;
  return "";
}

function result(event: Fields): string {
  const cost = amount(event.total_cost_usd);
  const how = event.is_error ? `stopped (${text(event.terminal_reason) || text(event.subtype)})` : "finished";
  return `· ${how}${cost ? `, $${cost.toFixed(2)}` : ""}`;
}

function codexItem(event: Fields): string {
  const item = fields(event.item);
  if (event.type === "item.started") return item.type === "command_execution" ? toolCall("Bash", item) : "";
  if (item.type === "agent_message") return text(item.text).trim();
  if (item.type === "error") return `! ${oneLine(text(item.message))}`;
  if (item.type === "command_execution") {
    return item.exit_code === 0
      ? ""
      : `! exit ${amount(item.exit_code) ?? "unknown"} ${oneLine(text(item.aggregated_output))}`;
  }
  if (item.type === "file_change") {
    return `> Edit ${oneLine(
      list(item.changes)
        .map((change) => text(fields(change).path))
        .join(", "),
    )}`;
  }
  return item.tool || item.query ? toolCall(text(item.tool) || text(item.type), item) : "";
}

const noise = (): string => "";

const RENDERERS = new Map<unknown, (event: Fields) => string>([
  ["assistant", message],
  ["user", message],
  ["system", system],
  ["result", result],
  ["rate_limit_event", noise],
  ["thread.started", () => "· Codex started"],
  ["turn.started", noise],
  ["item.started", codexItem],
  ["item.updated", noise],
  ["item.completed", codexItem],
  ["error", (event) => `! ${oneLine(text(event.message))}`],
  ["turn.completed", () => "· finished"],
  ["turn.failed", () => "· stopped (error)"],
]);

/** One line of either CLI's stream, or of a `build_cmd`'s output, for people. Null for noise. Escapes are left in. */
export function renderLine(line: string): string | null {
  const event = parseEvent(line) ?? {};
  const render = RENDERERS.get(event.type) ?? (event.session_id && event.type ? noise : null);
  return (render ? render(event) : line).trimEnd() || null;
}
