// Runs with cron's environment, and prints each finding as a line of JSON. Arguments: `gate` or `no-gate`, and a repo or none.
import { openEngine, repoNamed } from "../../engine/engine.ts";
import { Failure, messageOf } from "../../rules/errors.ts";
import { examineHost } from "./host.ts";
import { examineRepo } from "./repo.ts";

const [mode, name] = process.argv.slice(2);
try {
  const engine = await openEngine();
  const repos = name === undefined ? engine.config.repos : [repoNamed(engine, name)];
  const findings = await examineHost(engine);
  for (const finding of findings) console.log(JSON.stringify(finding));
  const fails = (...checks: string[]): boolean =>
    findings.some(({ check, status }) => status === "fail" && checks.includes(check));
  for (const repo of fails("tools", "disk") ? [] : repos) {
    const withGate = mode === "gate" && !(repo.sandbox && fails("sandbox"));
    for await (const finding of examineRepo(engine, repo, withGate)) console.log(JSON.stringify(finding));
  }
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = error instanceof Failure ? error.exitCode : 1;
}
