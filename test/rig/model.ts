/**
 * A scripted model on loopback, for the real Claude Code and Codex.
 *
 *   const model = startModel([{ run: "echo hi > a && git add a && git commit -m A" }, { say: "Done." }]);
 *   model.claudeEnv()                        // variables for config/env; { subscription: true } for a usage limit
 *   model.codexEnv(folder)                   // the same for Codex; writes its config.toml into the folder
 *   model.script = (prompt) => [ … ];        // swap at any time; `prompt` holds the seed prompt and the brief
 *   model.requests                           // { prompt, step, model, headers, body }, oldest first
 *   model.stop();
 *
 * Put `AGENT_PATH` in PATH. A conversation gets the script's steps in order, then "Done.". The steps:
 *   { run }  a shell command            { tool, input }  any other tool     { say }  the final text
 *   { error: 401, message }             { limit: epochMs }  a usage limit   { hang: true }  no answer
 * A step may add `usage` (Anthropic's token counts; the CLI prices them) and `stop` (such as "refusal").
 */
import { join } from "node:path";
import { writeFiles } from "./scratch.ts";

export const AGENT_PATH = `${join(import.meta.dir, "../../node_modules/.bin")}:${process.env.PATH}`;

const USAGE = {
  input_tokens: 100,
  cache_creation_input_tokens: 2000,
  cache_read_input_tokens: 10_000,
  output_tokens: 50,
};
const ERROR_TYPES = {
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function events(list) {
  const body = list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

function refusal(status, error, headers = {}) {
  return Response.json({ type: "error", error }, { status, headers: { "x-should-retry": "false", ...headers } });
}

function userText(messages) {
  const parts = messages.filter((message) => message.role === "user").flatMap((message) => message.content);
  return parts.map((part) => (typeof part === "string" ? part : (part.text ?? ""))).join("\n");
}

const anthropic = {
  prompt: (body) => userText(body.messages.slice(0, 1)),
  step: (body) => body.messages.filter((message) => message.role === "assistant").length,
  limit(reset) {
    const unified = { status: "rejected", reset, "representative-claim": "five_hour", "overage-status": "rejected" };
    const window = { "5h-status": "rejected", "5h-reset": reset, "5h-utilization": 1 };
    const headers = Object.entries({ ...unified, ...window }).map(([name, value]) => [
      `anthropic-ratelimit-unified-${name}`,
      value,
    ]);
    return refusal(429, { type: "rate_limit_error", message: "Limit reached" }, Object.fromEntries(headers));
  },
  answer(step, id, model) {
    const { output_tokens, ...context } = { ...USAGE, ...step.usage };
    const name = step.run ? "Bash" : step.tool;
    const [content_block, delta] = name
      ? [
          { type: "tool_use", id: `toolu_${id}`, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(step.input ?? { command: step.run }) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: step.say },
        ];
    const usage = { ...context, output_tokens: 1 };
    const stop_reason = step.stop ?? (name ? "tool_use" : "end_turn");
    return events([
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens } },
      { type: "message_stop" },
    ]);
  },
};

const openai = {
  prompt: (body) => userText(body.input),
  step: (body) => body.input.filter((item) => item.type === "function_call" || item.role === "assistant").length,
  limit: (resets_at) => refusal(429, { type: "usage_limit_reached", plan_type: "plus", resets_at }),
  answer(step, id) {
    const name = step.run ? "exec_command" : step.tool;
    const item = name
      ? {
          type: "function_call",
          call_id: `call_${id}`,
          name,
          arguments: JSON.stringify(step.input ?? { cmd: step.run }),
        }
      : { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: step.say }] };
    const { input_tokens, output_tokens } = { ...USAGE, ...step.usage };
    const usage = { input_tokens, output_tokens, total_tokens: input_tokens + output_tokens };
    return events([
      { type: "response.created", response: { id: `resp_${id}` } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: `resp_${id}`, usage } },
    ]);
  },
};

export function startModel(script = []) {
  async function fetch(request) {
    const api = { "/v1/messages": anthropic, "/v1/responses": openai }[new URL(request.url).pathname];
    if (!api || request.method !== "POST") return refusal(404, { type: "not_found_error", message: "No such route" });
    const body = await request.json();
    const seen = {
      prompt: api.prompt(body),
      step: api.step(body),
      model: body.model,
      headers: request.headers.toJSON(),
      body,
    };
    const id = model.requests.push(seen);
    const steps = typeof model.script === "function" ? model.script(seen.prompt) : model.script;
    const step = steps[seen.step] ?? { say: "Done." };
    if (step.hang) return new Promise(() => {});
    if (step.limit) return api.limit(Math.floor(step.limit / 1000));
    if (!step.error) return api.answer(step, id, body.model);
    const type = ERROR_TYPES[step.error] ?? (step.error < 500 ? "invalid_request_error" : "api_error");
    return refusal(step.error, { type, message: step.message ?? "Scripted error" });
  }

  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch });
  const url = `http://127.0.0.1:${server.port}`;
  const model = {
    url,
    script,
    requests: [],
    stop: () => void server.stop(true),
    claudeEnv: ({ subscription = false } = {}) => ({
      ANTHROPIC_BASE_URL: url,
      ...(subscription
        ? { CLAUDE_CODE_OAUTH_TOKEN: "made-up-subscription-token" }
        : { ANTHROPIC_API_KEY: "made-up-model-key" }),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
    }),
    codexEnv(folder) {
      const config = [
        'model = "mock-model"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false',
        // These would call the maker's hosts.
        "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false",
        `[model_providers.mock]\nname = "mock"\nbase_url = "${url}/v1"\nwire_api = "responses"`,
        "request_max_retries = 0\nstream_max_retries = 0\n",
      ];
      writeFiles(folder, { "config.toml": config.join("\n") });
      return { CODEX_HOME: folder };
    },
  };
  return model;
}
