import type { Command } from "commander";
import { runToEnd } from "../../engine/follow.ts";
import { readGround } from "../../engine/footing.ts";
import { integrationOrder } from "../../engine/orders/integration.ts";
import { refreshPulls } from "../../engine/watch.ts";
import { Refusal } from "../../rules/errors.ts";
import { claimsOf, hasOpenPull } from "../../rules/state.ts";
import { describeIntegration, describeRow } from "../../text/notices.ts";
import { openRepo, print, printJson } from "../context.ts";

async function integrate(name: string, { json = false }): Promise<void> {
  const { engine, repo } = await openRepo(name);
  const open = () => claimsOf(engine.ledger.read(), repo.name).filter(hasOpenPull);
  await refreshPulls(engine, repo, open(), "live");
  if (open().length === 0) throw new Refusal(`${repo.name} has no open pull request of afk's. Next: afk status`);
  const row = await runToEnd(engine, async () => {
    const order = await integrationOrder(engine, repo, "person", await readGround(engine, repo));
    if (typeof order === "string") throw new Refusal(`${order}. Next: afk integrate ${repo.name} in a minute`);
    return order;
  });
  const findings = row.integration ? describeIntegration(row.integration) : [];
  if (json) printJson(row);
  else print([describeRow(row), ...findings].join("\n  "));
  if (row.outcome !== "success") process.exitCode = 1;
}

export function register(program: Command): void {
  program
    .command("integrate")
    .description("merge the open pull requests in a throwaway worktree, gate the result, and report")
    .argument("<repo>")
    .option("--json", "print the run's row")
    .action(integrate);
}
