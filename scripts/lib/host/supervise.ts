import { closeSync, existsSync } from "node:fs";
import type { Limit } from "../rules/attempt.ts";
import { Failure } from "../rules/errors.ts";
import { SECOND } from "../rules/time.ts";
import { signal } from "./exec.ts";
import { openLog, type Sink, splitLines } from "./output.ts";
import type { Command } from "./sandbox.ts";
import { openStdio } from "./stdio.ts";
import { killTree, type Tree, treeOf, withMark } from "./tree.ts";

export type Watch = {
  /** The run's id. Whatever carries it is killed when the command ends, so run one command per mark at a time. */
  mark: string;
  /** Takes stdout, and stderr unless there is an `errorLog`. Appended to, and bounded by `LOG_LIMIT`. */
  log: string;
  errorLog?: string;
  /** A file's path. Without it, standard input is closed. */
  stdin?: string;
  timeout: number;
  /** How long the command may print nothing. */
  silence?: number;
  signal?: AbortSignal;
  /** Gets each line of stdout that is within `LINE_LIMIT`. */
  onLine?: (line: string) => void;
};

/** Like a shell, bubblewrap reports a death by signal n as code 128 + n. */
export type Exit = { code: number | null; signal: string | null; limit: Limit | null };

/** Time for an agent to report its cost after INT, and then for any program to clean up after TERM. */
const INT_GRACE = 5 * SECOND;
const TERM_GRACE = 3 * SECOND;
/** Only a process that escaped the tree can still hold the pipes, and it must not hold the run. */
const DRAIN_WAIT = SECOND;
/** A longer delay makes `setTimeout` fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Calls `ring` once the monotonic clock, which stands still while the host sleeps, reaches `due()`. */
function alarm(due: () => number, ring: () => void): Disposable {
  let timer: Timer | undefined;
  const check = (): void => {
    const left = due() - performance.now();
    if (left <= 0) ring();
    else timer = setTimeout(check, Math.min(left, LONGEST_TIMER));
  };
  check();
  return { [Symbol.dispose]: () => clearTimeout(timer) };
}

async function within(time: number, work: Promise<unknown>): Promise<boolean> {
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const timer = setTimeout(resolve, time, false);
  return Promise.race([work.then(() => true), promise]).finally(() => clearTimeout(timer));
}

type Started = { child: Bun.Subprocess; outputs: ReadableStream<Uint8Array>[] };

function start(command: Command, watch: Watch, cleanup: DisposableStack): Started {
  const { argv, env, cwd } = withMark(command, watch.mark);
  const [program = ""] = command.argv;
  if (!existsSync(cwd)) throw new Failure(`cannot start ${program}: the folder ${cwd} is missing`);
  if (!Bun.which(program, { PATH: env.PATH, cwd })) {
    throw new Failure(`cannot start ${program} in ${cwd}: no such program. Next: check PATH in config/env`);
  }
  // Where nothing tells the two streams apart they share a pipe, which keeps their order in the log.
  using stdio = openStdio(watch.stdin, Boolean(watch.errorLog || watch.onLine));
  for (const fd of stdio.readers) cleanup.adopt(fd, closeSync);
  const child = Bun.spawn(argv, { cwd, env, stdio: stdio.child, detached: true });
  return { child, outputs: stdio.readers.map((fd) => Bun.file(fd).stream()) };
}

/** INT goes to the command's group, as Ctrl-C would. bubblewrap is spared: its death kills all inside. */
async function askToEnd(child: Bun.Subprocess, tree: Tree): Promise<void> {
  const inside = (): ReturnType<Tree> => tree().filter(({ name }) => name !== "bwrap");
  const members = inside();
  const command = members.find(({ pid }) => pid === child.pid) ?? members[0];
  if (!command) return;
  signal(-command.group, "SIGINT");
  if (await within(INT_GRACE, child.exited)) return;
  for (const { pid } of inside()) signal(pid, "SIGTERM");
  await within(TERM_GRACE, child.exited);
}

/** Runs a setup, an agent or a gate within its limits. However it ends, none of its processes is left. */
export async function supervise(command: Command, watch: Watch): Promise<Exit> {
  if (watch.signal?.aborted) return { code: null, signal: null, limit: "aborted" };
  using cleanup = new DisposableStack();
  const open = (path: string): Sink => cleanup.adopt(openLog(path), (sink) => sink.close());
  const log = open(watch.log);
  const errorLog = watch.errorLog ? open(watch.errorLog) : log;
  const lines = watch.onLine && splitLines(watch.onLine);

  const { child, outputs } = start(command, watch, cleanup);
  const tree = treeOf(watch.mark, child.pid);
  const started = performance.now();
  let heard = started;

  const { promise: cut, resolve: cutBy } = Promise.withResolvers<Limit>();
  const abort = (): void => cutBy("aborted");
  watch.signal?.addEventListener("abort", abort);
  cleanup.defer(() => watch.signal?.removeEventListener("abort", abort));
  cleanup.use(alarm(() => started + watch.timeout, cutBy.bind(null, "timeout")));
  cleanup.use(alarm(() => heard + (watch.silence ?? Infinity), cutBy.bind(null, "silence")));

  const faults: unknown[] = [];
  const copy = async (stream: ReadableStream<Uint8Array>, sinks: (Sink | undefined)[]): Promise<void> => {
    const reader = stream.getReader();
    cleanup.defer(() => void reader.cancel());
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      heard = performance.now();
      try {
        // After a fault the output is still drained, or the command could not end.
        if (faults.length === 0) for (const sink of sinks) sink?.write(read.value);
      } catch (error) {
        faults.push(error);
        abort();
      }
    }
  };
  const copied = Promise.all(outputs.map((stream, index) => copy(stream, index === 0 ? [log, lines] : [errorLog])));

  const limit = await Promise.race([child.exited.then(() => null), cut]);
  if (limit) await askToEnd(child, tree);
  await killTree(tree);
  await within(DRAIN_WAIT, Promise.all([copied, child.exited]));
  if (faults.length > 0) throw faults[0];
  lines?.close();
  return { code: child.exitCode, signal: child.signalCode?.toString() ?? null, limit };
}
