/** `supervisor.ts <folder> <mark> plain|sandboxed <script>`: the least that a session is. Prints lines, exit, memory. */
import { readText } from "../../scripts/lib/host/files.ts";
import { openSandbox } from "../../scripts/lib/host/sandbox.ts";
import { supervise } from "../../scripts/lib/host/supervise.ts";

const [cwd, mark, mode, script] = process.argv.slice(2);
const stop = new AbortController();
process.on("SIGTERM", () => stop.abort());
const spec = { cwd, write: [cwd], read: [], hide: [], cache: `${cwd}/cache`, env: { PATH: process.env.PATH } };
const command = openSandbox({ ...spec, enabled: mode === "sandboxed" }).wrap(["sh", "-c", script]);
const onLine = (line) => line === "ready" && console.log(line);
const exit = await supervise(command, { mark, log: `${cwd}/log`, timeout: 80_000, signal: stop.signal, onLine });
// Linux counts the parent's size into a child's maxRSS.
const [, own] = /VmHWM:\s*(\d+)/.exec(readText("/proc/self/status") ?? "") ?? [];
console.log(JSON.stringify({ ...exit, peakKb: Number(own ?? process.resourceUsage().maxRSS) }));
