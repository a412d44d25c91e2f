#!/usr/bin/env -S bun --no-env-file --config=/dev/null
// The operator's command.
import { Command, CommanderError } from "commander";
import { print, warn } from "./lib/cli/context.ts";
import { Failure, messageOf } from "./lib/rules/errors.ts";

/** Each file in `lib/cli/commands/`, with the commands that it adds. Only the one in use is loaded. */
const COMMANDS: Record<string, string[]> = {
  demo: ["demo"],
  init: ["init"],
  doctor: ["doctor"],
  cron: ["cron"],
  plan: ["plan"],
  run: ["run", "start"],
  open: ["open"],
  status: ["status"],
  logs: ["logs"],
  stop: ["stop", "pause", "reset"],
  report: ["report"],
  requeue: ["requeue", "publish"],
  integrate: ["integrate"],
  issue: ["issue"],
  cr: ["cr"],
  app: ["app"],
  merge: ["merge"],
  skills: ["skills"],
};

const program = new Command("afk")
  .description("Turns ready-for-agent issues into verified pull requests while you sleep.")
  .version((await import("../package.json")).version)
  .configureOutput({ writeOut: (text) => print(text.trimEnd()), writeErr: (text) => warn(text.trimEnd()) })
  .exitOverride();

const files = Object.keys(COMMANDS);
const used = files.filter((file) => COMMANDS[file]?.includes(process.argv[2] ?? ""));
for (const file of used.length > 0 ? used : files) (await import(`./lib/cli/commands/${file}.ts`)).register(program);

function pointToHelp(command: Command, line: string): void {
  command.showHelpAfterError(`Next: ${line} --help`);
  for (const each of command.commands) pointToHelp(each, `${line} ${each.name()}`);
}
pointToHelp(program, "afk");

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode ? 2 : process.exitCode;
  else {
    // The system's own errors, such as a folder that cannot be written, name no next command.
    warn(`afk: ${messageOf(error)}${error instanceof Failure ? "" : ". Next: afk doctor"}`);
    process.exitCode = error instanceof Failure ? error.exitCode : 1;
  }
}
