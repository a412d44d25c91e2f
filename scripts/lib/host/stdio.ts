import { closeSync, constants, copyFileSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Failure } from "../rules/errors.ts";

export type Stdio = {
  /** The child's three descriptors. */
  child: [number | "ignore", number, number];
  /** Our ends: stdout, then stderr if it has a pipe of its own. */
  readers: number[];
  /** Closes our copies of the child's ends, without which the readers would see no end. */
  [Symbol.dispose](): void;
};

/**
 * Real pipes, because Bun's own are sockets, on which a script's `> /dev/stderr` fails. The input is a copy, because
 * even a sandboxed child could open `/dev/stdin` again for writing.
 */
export function openStdio(input: string | undefined, separateErrors: boolean): Stdio {
  const folder = mkdtempSync(join(tmpdir(), "afk-"));
  try {
    const copy = join(folder, "in");
    if (input) copyFileSync(input, copy);
    const pipes = (separateErrors ? ["out", "errors"] : ["out"]).map((name) => join(folder, name));
    const made = Bun.spawnSync(["mkfifo", ...pipes], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
    if (!made.success) throw new Failure(`cannot make a pipe in ${tmpdir()}: ${made.stderr}`);
    const readers = pipes.map((pipe) => openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK));
    const [out, errors = out] = pipes.map((pipe) => openSync(pipe, "w")) as [number, number?];
    const child: Stdio["child"] = [input ? openSync(copy, "r") : "ignore", out, errors];
    const close = (): void => {
      for (const fd of new Set(child)) if (fd !== "ignore") closeSync(fd);
    };
    return { child, readers, [Symbol.dispose]: close };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
