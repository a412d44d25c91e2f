import type { Command } from "commander";
import { describeLeft, landAll } from "../../app/landing.ts";
import { alone } from "../../app/waiting.ts";
import { refuseUnlessLanding } from "../../engine/land.ts";
import { interruption } from "../../host/interruption.ts";
import { Failure } from "../../rules/errors.ts";
import type { Row } from "../../rules/run.ts";
import { describeEnding } from "../../text/notices.ts";
import { openRepo, print, printJson, warnOf } from "../context.ts";

async function merge(name: string, { json = false }): Promise<void> {
  const { engine, repo } = await openRepo(name);
  await refuseUnlessLanding(engine, repo);
  const [signal, earlier] = [interruption(), engine.faults.length];
  function onRow({ outcome, ...row }: Row): void {
    if (!json && outcome === "success") print(describeEnding({ ...row, outcome }));
  }
  const { landed, left } = await alone(engine, repo, () =>
    landAll({ engine, repo, signal, onRow, failures: new Map() }),
  ).catch((error) => {
    throw signal.aborted ? new Failure(`the merge was interrupted. Next: afk merge ${repo.name}`) : error;
  });

  if (json) {
    printJson({
      landed: landed.map(({ issue, pr, pr_url, verified_sha }) => ({ issue, pr, pr_url, sha: verified_sha })),
      left: left.map(({ issue, pr, pr_url, why, failed = false }) => ({ issue, pr, pr_url, why, failed })),
    });
  } else if (landed.length + left.length === 0) print(`${repo.name} has no pull request of afk's left to land`);
  else for (const each of left) print(`${repo.name} ${describeLeft(each)}`);
  warnOf(engine, engine.faults.slice(earlier));
  if (left.some(({ failed }) => failed)) process.exitCode = 1;
}

export function register(program: Command): void {
  program
    .command("merge")
    .description("land the proven-green pull requests on base_branch, never on the default branch; each merge is gated")
    .argument("<repo>")
    .option("--json", "print what landed, and what was left and why")
    .action(merge);
}
