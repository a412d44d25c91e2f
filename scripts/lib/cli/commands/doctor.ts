import type { Command } from "commander";
import { findHome } from "../../host/home.ts";
import type { Finding } from "../../setup/doctor/finding.ts";
import { examine } from "../../setup/doctor/index.ts";
import { print, printJson } from "../context.ts";

const WORDS = { ok: "ok  ", warn: "warn", fail: "FAIL" };

function describe({ status, repo, check, what, fix }: Finding): string {
  const lines = [`${WORDS[status]}  ${repo ? `${repo} ` : ""}${check}: ${what}`, ...(fix ? [`Next: ${fix}`] : [])];
  return lines.join("\n").replaceAll("\n", "\n      ");
}

async function doctor(repo: string | undefined, { json, gate }: { json?: boolean; gate: boolean }): Promise<void> {
  const findings: Finding[] = [];
  for await (const finding of examine(findHome(), repo, gate)) {
    findings.push(finding);
    if (!json) print(describe(finding));
  }
  const failed = findings.filter(({ status }) => status === "fail").length;
  if (json) printJson(findings);
  else print(failed === 0 ? "\nReady for the night." : `\n${failed} of ${findings.length} checks failed.`);
  if (failed > 0) process.exitCode = 1;
}

export function register(program: Command): void {
  program
    .command("doctor")
    .description("check all that a night needs, with cron's environment")
    .argument("[repo]", "default: all")
    .option("--no-gate", "do not run the setup and the gate")
    .option("--json")
    .action(doctor);
}
