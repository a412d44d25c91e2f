import { readdirSync, readFileSync } from "node:fs";
import { identityOf } from "../../scripts/lib/host/identity.ts";

/** Polls until `read` gives something truthy, and returns that. The test's own time limit ends a hopeless wait. */
export async function eventually(read) {
  for (;;) {
    const value = await read();
    if (value) return value;
    await Bun.sleep(5);
  }
}

/** The living processes whose command line holds `word`, found with no help from the code that ends them. */
export function processesWith(word) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(word) && identityOf(Number(pid)) !== null;
    } catch {
      return false;
    }
  });
}

/** Starts a script of this folder. `next()` gives its next line of output. */
export function startRig(script, ...args) {
  const argv = [process.execPath, `${import.meta.dir}/${script}`, ...args.map(String)];
  const child = Bun.spawn(argv, { stdin: "pipe", stderr: "inherit", env: { PATH: process.env.PATH } });
  const reader = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  const next = async () => {
    while (!text.includes("\n")) {
      const { value, done } = await reader.read();
      if (done) return null;
      text += value;
    }
    const [line] = text.split("\n", 1);
    text = text.slice(line.length + 1);
    return line;
  };
  return { child, next, [Symbol.dispose]: () => child.kill("SIGKILL") };
}
