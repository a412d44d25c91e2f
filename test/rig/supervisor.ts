/** `supervisor.ts <folder> <mark> plain|sandboxed <script>`: the least that a session is. Prints lines, exit, memory. */
import { openSandbox } from "../../scripts/lib/host/sandbox.ts";
import { supervise } from "../../scripts/lib/host/supervise.ts";

const [cwd, mark, mode, script] = process.argv.slice(2);
const stop = new AbortController();
process.on("SIGTERM", () => stop.abort());
const spec = { cwd, write: [cwd], read: [], hide: [], cache: `${cwd}/cache`, env: { PATH: process.env.PATH } };
const command = openSandbox({ ...spec, enabled: mode === "sandboxed" }).wrap(["sh", "-c", script]);
const onLine = (line) => line === "ready" && console.log(line);
const exit = await supervise(command, { mark, log: `${cwd}/log`, timeout: 80_000, signal: stop.signal, onLine });
console.log(JSON.stringify({ ...exit, peakKb: process.resourceUsage().maxRSS }));
