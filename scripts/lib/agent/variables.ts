const PREFIXES = ["ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "AZURE_OPENAI_", "AWS_", "VERTEX_REGION_"];
const NAMES = ["CLOUD_ML_REGION", "GCLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"];

/** Whether a name in `config/env` is for the agent alone: its login, provider or endpoint. Setup and gate get none. */
export function isAgentVariable(name: string): boolean {
  return NAMES.includes(name) || PREFIXES.some((prefix) => name.startsWith(prefix));
}
