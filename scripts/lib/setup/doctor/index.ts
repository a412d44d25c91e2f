import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { type Home, scriptArgv } from "../../host/home.ts";
import { Failure, UsageError } from "../../rules/errors.ts";
import { cronEnv } from "../crontab.ts";
import type { Finding } from "./finding.ts";
import { examineTicks } from "./ticks.ts";

/** Gives each finding as it is made. The checks run in a process that has what cron would give it, and nothing of this shell. */
export async function* examine(home: Home, repo: string | undefined, withGate: boolean): AsyncGenerator<Finding> {
  const argv = scriptArgv(
    "lib/setup/doctor/examine.ts",
    withGate ? "gate" : "no-gate",
    ...(repo === undefined ? [] : [repo]),
  );
  const child = Bun.spawn(argv, { env: cronEnv(home), cwd: "/", stdio: ["ignore", "pipe", "pipe"] });
  const complaint = new Response(child.stderr).text();
  for await (const line of createInterface({ input: Readable.from(child.stdout) })) yield JSON.parse(line);
  const code = await child.exited;
  if (code !== 0)
    throw new (code === 2 ? UsageError : Failure)((await complaint).trim() || `the checks ended with ${code}`);
  yield* examineTicks(home);
}
