import { Failure } from "../rules/errors.ts";
import { formatDuration, MINUTE } from "../rules/time.ts";

export type Env = Record<string, string | undefined>;

export type ExecOptions = {
  cwd?: string;
  env?: Env;
  /** Text, or a file to read. */
  stdin?: string | Bun.BunFile;
  /** An open file that takes the output in place of `stdout`. */
  into?: number;
  timeout?: number;
};

export type ExecResult = { code: number; stdout: string; stderr: string };

/** A helper that hangs, on a dead network or a prompt, must not hold a lock all night. */
const EXEC_TIMEOUT = 2 * MINUTE;

/** A tool's time limit is a timer in this process, so no tool may outlast it. */
const running = new Set<number>();
process.on("exit", () => {
  for (const pid of running) signal(-pid, "SIGTERM");
});

/** Runs a short-lived tool to its end. The repo's and the agent's code goes through `supervise` instead. */
export async function exec(argv: string[], options: ExecOptions = {}): Promise<ExecResult> {
  const { cwd, env = process.env, stdin, into, timeout = EXEC_TIMEOUT } = options;
  const child = Bun.spawn(argv, {
    cwd,
    env,
    stdin: typeof stdin === "string" ? new Blob([stdin]) : (stdin ?? "ignore"),
    stdout: into ?? "pipe",
    stderr: "pipe",
    // Its own group with no terminal: nothing can prompt, and the time limit reaches its children.
    detached: true,
  });
  running.add(child.pid);
  const { promise: overdue, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => {
    reject(new Failure(`${argv[0]} gave no answer in ${formatDuration(timeout)}`));
    signal(-child.pid, "SIGKILL");
  }, timeout);
  const output = child.stdout instanceof ReadableStream ? new Response(child.stdout).text() : "";
  const [code, stdout, stderr] = await Promise.race([
    Promise.all([child.exited, output, new Response(child.stderr).text()]),
    overdue,
  ]).finally(() => {
    clearTimeout(timer);
    running.delete(child.pid);
  });
  return { code, stdout, stderr };
}

/** A process that has already gone needs no signal. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {}
}
