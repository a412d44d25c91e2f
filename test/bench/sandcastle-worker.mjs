// Works one issue for each message, by sandcastle's shortest path to a branch of its own, and replies with the time.
import { run } from "@ai-hero/sandcastle";

const PROVIDERS = { noSandbox: "no-sandbox", bwrap: "bwrap" };

process.on("message", async ({ issue, sandbox, isLast }) => {
  const provider = (await import(`@ai-hero/sandcastle/sandboxes/${PROVIDERS[sandbox]}`))[sandbox];
  const started = performance.now();
  await run({
    agent: {
      name: "script",
      env: { AFK_TICKET: issue },
      captureSessions: false,
      buildPrintCommand: () => ({ command: process.argv[2] }),
      parseStreamLine: () => [],
    },
    sandbox: provider(),
    prompt: `Work on issue ${issue}`,
    branchStrategy: { type: "branch", branch: `issue/${issue}` },
  });
  process.send(performance.now() - started, () => isLast && process.exit());
});
