import { type Command, Option } from "commander";
import { buildApp } from "../../app/loop.ts";
import { alone } from "../../app/waiting.ts";
import type { Engine } from "../../engine/engine.ts";
import { runToEnd } from "../../engine/follow.ts";
import { readGround } from "../../engine/footing.ts";
import { refuseUnlessLanding } from "../../engine/land.ts";
import { checkOrder, openIn } from "../../engine/orders/app.ts";
import { specOn } from "../../engine/wave.ts";
import { interruption } from "../../host/interruption.ts";
import { followBuild } from "../../ledger/build.ts";
import { type AppEvent, DEFAULT_WAVES, SPEC_PATH, STOPS, Stopped, stopForSpec } from "../../rules/app.ts";
import { Failure, messageOf, UsageError } from "../../rules/errors.ts";
import type { Row } from "../../rules/run.ts";
import type { RepoSettings } from "../../rules/settings.ts";
import { describeRow } from "../../text/notices.ts";
import { readSpec, refuseLargeSpec } from "../../text/spec.ts";
import { openRepo, parseNumber, print, printJson } from "../context.ts";

type Options = { maxWaves?: number; maxUsd?: number; acceptSpec?: true; check?: true; lint?: string; json?: true };

function parseDollars(text: string): number {
  const usd = Number(/^\$?(\d+(?:\.\d+)?)$/.exec(text)?.[1]);
  if (usd >= 0.01) return usd;
  throw new UsageError(`--max-usd "${text}" is not an amount from 0.01 up, such as 25 or 7.50`);
}

async function lint(path: string, json = false): Promise<void> {
  const file = Bun.file(path);
  refuseLargeSpec(file.size, path);
  const text = await file.text().catch((error) => {
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  });
  const { criteria } = readSpec(text, path);
  if (json) printJson(criteria);
  else for (const { id, text, command } of criteria) print(`${id}. ${text}\n   $ ${command}`);
}

async function check(engine: Engine, repo: RepoSettings, json = false): Promise<void> {
  const ground = await readGround(engine, repo);
  const spec = await specOn(engine, repo, ground);
  const build = followBuild(engine.home, repo.name).build();
  if (build && build.wording !== spec.wording) throw new Stopped(stopForSpec(build, repo.name, ground.tip));
  const row = await runToEnd(engine, async () => checkOrder(repo, ground, spec));
  if (!row.criteria) throw new Failure(describeRow(row));
  const open = openIn(engine, spec, row);
  const criteria = spec.criteria.map((criterion) => {
    const log = open.find(({ id }) => id === criterion.id)?.log ?? null;
    return { ...criterion, met: log === null, log };
  });
  if (json) printJson(criteria);
  else
    for (const { id, text, log } of criteria)
      print(`${log ? "open" : "met "} ${id}. ${text}${log ? ` (log: ${log})` : ""}`);
  if (open.length > 0) process.exitCode = 1;
}

async function build(engine: Engine, repo: RepoSettings, { maxWaves, maxUsd, acceptSpec }: Options): Promise<void> {
  const { name } = repo;
  const log = (event: AppEvent): Promise<void> => engine.ledger.write(() => [event]);
  await refuseUnlessLanding(engine, repo);
  const ground = await readGround(engine, repo);
  const spec = await specOn(engine, repo, ground);
  const journey = followBuild(engine.home, name);
  const before = journey.build();
  if (!before || (acceptSpec && before.wording !== spec.wording))
    await log({ type: "app_start", repo: name, wording: spec.wording, sha: ground.tip });
  if (maxWaves || maxUsd) {
    const { waves = DEFAULT_WAVES, usd = null } = before?.limits ?? {};
    await log({ type: "app_limits", repo: name, limits: { waves: maxWaves ?? waves, usd: maxUsd ?? usd } });
  }

  const signal = interruption();
  const [say, onRow] = [(line: string): void => print(`${name} ${line}`), (row: Row): void => print(describeRow(row))];
  const error = await buildApp({ engine, repo, spec, journey, signal, say, onRow, failures: new Map() }).catch(
    (why) => why,
  );
  if (error instanceof Stopped) await log({ type: "app_stop", repo: name, ...error.stop });
  if (!(error instanceof Stopped))
    throw signal.aborted ? new Failure(`the build was interrupted. Next: afk status, then afk app ${name}`) : error;
  const { cause, reason } = error.stop;
  say(`${cause === "done" ? "is built" : "stopped"}: ${reason}`);
  process.exitCode = STOPS[cause];
}

async function app(name: string | undefined, options: Options): Promise<void> {
  if (options.lint !== undefined) return lint(options.lint, options.json);
  if (name === undefined) throw new UsageError("name a repo. Next: afk app --help");
  if (options.json && !options.check) throw new UsageError("--json goes with --check or --lint. Next: afk app --help");
  const { engine, repo } = await openRepo(name);
  return options.check ? check(engine, repo, options.json) : alone(engine, repo, () => build(engine, repo, options));
}

export function register(program: Command): void {
  const ofLoop = ["maxWaves", "maxUsd", "acceptSpec"];
  program
    .command("app")
    .description(`build ${SPEC_PATH} on base_branch, wave after wave, until each criterion's command passes`)
    .argument("[repo]")
    .option("--max-waves <n>", `for the whole build, and remembered (at first ${DEFAULT_WAVES})`, parseNumber)
    .option("--max-usd <dollars>", "for the whole build, and remembered", parseDollars)
    .option("--accept-spec", "the spec's wording has changed: begin a new build from it")
    .addOption(new Option("--check", "only run each criterion's command on the base branch").conflicts(ofLoop))
    .addOption(
      new Option("--lint <file>", "only read this spec, and list its criteria").conflicts([...ofLoop, "check"]),
    )
    .option("--json", "with --check or --lint")
    .action(app);
}
