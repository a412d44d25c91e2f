import type { Command } from "commander";
import { foldKey } from "../../config/document.ts";
import { REPO_SETTINGS } from "../../config/table.ts";
import { openEngine } from "../../engine/engine.ts";
import { UsageError } from "../../rules/errors.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { init } from "../../setup/init/index.ts";
import { findTarget, type Values } from "../../setup/init/target.ts";
import { print } from "../context.ts";

type Options = { name?: string; verify?: string; apiUrl?: string; set?: Values; trial: boolean };

function parseSetting(text: string, earlier?: Values): Values {
  const [, key, value = ""] = /^([\w.-]+)=(.*)$/s.exec(text) ?? [];
  if (!key) throw new UsageError("--set takes setting=value, such as --set sandbox=none");
  return { ...earlier, [Object.keys(REPO_SETTINGS).find((name) => foldKey(name) === foldKey(key)) ?? key]: value };
}

function howToAsk({ name, github, labels }: RepoSettings): string {
  return github ? `label an issue ${labels.ready}` : `afk issue add ${name} --title '…'`;
}

async function addRepo(place: string, { name, verify, apiUrl, set, trial }: Options): Promise<void> {
  const given = { ...set, ...(verify !== undefined && { verify_cmd: verify }) };
  const { repo, hasLogin } = await init({ target: await findTarget(place, apiUrl), name, given, trial, say: print });
  const { max_usd_per_day } = (await openEngine()).config.host;
  const dollars = (cap: number | null): string => (cap === null ? "no limit" : `$${cap}`);
  if (max_usd_per_day ?? repo.max_usd_per_run) {
    print(`Spend caps: ${dollars(repo.max_usd_per_run)} a run, ${dollars(max_usd_per_day)} a day.`);
  }
  if (!repo.verify_cmd) print("There is no gate, so pull requests open unverified.");
  print(
    hasLogin
      ? `Next: ${howToAsk(repo)}, then afk run (now) or afk cron install (every minute)`
      : "Next: see to the agent, as said above, then afk init again",
  );
}

export function register(program: Command): void {
  program
    .command("init")
    .description("add a repo: find its gate, try it, and write the settings")
    .argument("<repo>", "owner/repo, a git URL, or the path of a checkout")
    .option("--name <name>", "what afk calls it; default: the repo's own name")
    .option("--verify <command>", "the gate, in place of a proposed one; none for no gate")
    .option("--api-url <url>", "the address of a GitHub Enterprise server")
    .option("--set <setting=value>", "any other repo setting; may be repeated", parseSetting)
    .option("--no-trial", "do not try the gate")
    .action(addRepo);
}
