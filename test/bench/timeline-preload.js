// Preloaded into each of afk's processes. It logs their lives, children and requests to a file beside itself.
import { appendFileSync } from "node:fs";
import { basename } from "node:path";

const now = () => performance.timeOrigin + performance.now();
const script = basename(Bun.main, ".ts");

function log(kind, what, from) {
  const span = { script, kind, what, from, to: now() };
  appendFileSync(`${import.meta.dir}/timeline.jsonl`, `${JSON.stringify(span)}\n`);
}

const { spawn, fetch } = { spawn: Bun.spawn, fetch: globalThis.fetch };
Bun.spawn = (argv, options) => {
  const from = now();
  const child = spawn(argv, options);
  child.exited.then(() => log("spawn", argv.cmd ?? argv, from));
  return child;
};
globalThis.fetch = (url, init) => {
  const from = now();
  return fetch(url, init).finally(() => log("request", [init?.method ?? "GET", new URL(url).pathname], from));
};
log("boot", [], performance.timeOrigin);
process.on("exit", () => log("process", [], performance.timeOrigin));
