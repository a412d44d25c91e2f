import { type Command, InvalidArgumentError } from "commander";
import { type Engine, type Fault, openEngine, repoNamed } from "../engine/engine.ts";
import { codeOf, messageOf, UsageError } from "../rules/errors.ts";
import { EFFORTS, type Effort, type RepoSettings } from "../rules/settings.ts";
import { isModelName } from "../rules/values.ts";
import { plain } from "../text/safe.ts";

/** A reader that has gone, as `head` does, has all that it wants. Output lost in any other way is a failure. */
function outputFailed(error: Error): void {
  if (codeOf(error) === "EPIPE" || process.exitCode) return;
  warn(`afk: cannot write to standard output: ${messageOf(error)}. Next: make room, or redirect it elsewhere`);
  process.exitCode = 1;
}

let lastWrite = Promise.resolve(true);

/** Resolves once the reader has taken the text, or to false if it cannot. */
export function write(text: string): Promise<boolean> {
  if (process.stdout.listenerCount("error") === 0) process.stdout.on("error", () => {});
  lastWrite = new Promise((done) =>
    process.stdout.write(text, (error) => {
      if (error) outputFailed(error);
      done(!error);
    }),
  );
  return lastWrite;
}

/** Ends the process once the reader, however slow, has taken all of the output. */
export function exitWhenRead(): Promise<never> {
  return lastWrite.then(() => process.exit());
}

/** Titles and agents' words pass through here, so nothing printed can drive the terminal. */
export function print(text: string): void {
  void write(`${plain(text)}\n`);
}

export function warn(text: string): void {
  // A reader that has gone, as `head` does, must not end the command.
  if (process.stderr.listenerCount("error") === 0) process.stderr.on("error", () => {});
  process.stderr.write(`${plain(text)}\n`);
}

export function printJson(value: unknown): void {
  const json = JSON.stringify(value, null, 2);
  // JSON leaves C1 controls raw, and a terminal obeys them.
  const escaped = json.replace(/[\u007f-\u009f]/g, (raw) => `\\u00${raw.charCodeAt(0).toString(16)}`);
  void write(`${escaped}\n`);
}

export function parseNumber(text: string): number {
  if (!/^#?[1-9]\d{0,9}$/.test(text)) throw new InvalidArgumentError("It is not a number from 1 up.");
  return Number(text.replace("#", ""));
}

export async function openRepo(name: string): Promise<{ engine: Engine; repo: RepoSettings }> {
  const engine = await openEngine();
  return { engine, repo: repoNamed(engine, name) };
}

/** The brakes and the logs must work under broken settings too, so a repo that the ledger knows needs no entry. */
export async function openKnown(name: string): Promise<{ engine: Engine; repo: string }> {
  const engine = await openEngine();
  const known = [...engine.config.repos.map((repo) => repo.name), ...Object.keys(engine.ledger.read().repos)];
  const repo = known.includes(name) ? name : known.find((each) => each.toLowerCase() === name.toLowerCase());
  return { engine, repo: repo ?? repoNamed(engine, name).name };
}

/** The repo that is named, or all. Throws when that leaves none to work on. */
export function reposNamed(engine: Engine, name?: string): RepoSettings[] {
  if (name !== undefined) return [repoNamed(engine, name)];
  const { repos, problems } = engine.config;
  if (repos.length > 0) return repos;
  throw new UsageError(
    problems.map(({ message }) => message).join("\n") || "no repo is set up. Next: afk init <owner/repo or path>",
  );
}

export function parseNumbers(text: string, earlier: number[] = []): number[] {
  return [...earlier, parseNumber(text)];
}

/** Shows what went wrong along the way, and fails the command for it. */
export function warnOf({ config }: Pick<Engine, "config">, faults: Fault[]): void {
  for (const { message } of faults) warn(message);
  if (faults.length > 0)
    process.exitCode = faults.some(({ message }) => config.problems.some((problem) => problem.message === message))
      ? 2
      : 1;
}

export function withAgentFlags(command: Command): Command {
  const model = (text: string): string => {
    if (isModelName(text)) return text;
    throw new UsageError(`--model "${text}" is not a model's name, such as sonnet or opus`);
  };
  const effort = (text: string): string => {
    if (EFFORTS.includes(text.toLowerCase() as Effort)) return text.toLowerCase();
    throw new UsageError(`--effort "${text}" is not one of ${EFFORTS.join(", ")}`);
  };
  return command
    .option("--model <name>", "in place of the issue's and the repo's", model)
    .option("--effort <level>", EFFORTS.join(", "), effort);
}
