import { actionsJobs, hasFailed, type Job, jobOf } from "./checks.ts";
import type { Client } from "./client.ts";
import { list } from "./conditional.ts";
import { hasStatus, REQUEST_TIMEOUT, send, unknown } from "./http.ts";

/** `said` is what the check itself reports. Only Actions jobs have a log besides. */
type Reported = Job & { said: string; hasLog: boolean };

type CheckRun = Parameters<typeof jobOf>[0] & {
  app: { slug?: string } | null;
  output: { title: string | null; summary: string | null; text: string | null };
};

type Status = { id: number; context: string; state: string; description: string | null; target_url: string | null };

const TAIL_BYTES = 16_000;

function lines(...parts: (string | null)[]): string {
  return parts.filter(Boolean).join("\n").slice(-TAIL_BYTES);
}

/** A log can be far larger than memory allows, so only its end is ever held. Its URL is signed and needs no token. */
async function download(url: string): Promise<string | null> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(REQUEST_TIMEOUT) });
    if (!response.ok || !response.body) return null;
    let tail = Buffer.alloc(0);
    for await (const chunk of response.body) tail = Buffer.concat([tail, chunk]).subarray(-TAIL_BYTES);
    return new TextDecoder().decode(tail);
  } catch {
    return null;
  }
}

async function logOf(client: Client, id: number): Promise<string | null> {
  const reply = await send(client, `${client.path}/actions/jobs/${id}/logs`, { redirect: "manual" }).catch(unknown);
  const url = reply?.headers.get("location");
  const log = url ? await download(url) : null;
  return log?.replace(/^\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "") ?? null;
}

/** A token may be refused one of the two lists, and a server may have no Actions. */
function unlessRefused(error: unknown): null {
  if (hasStatus(error, 403, 404)) return null;
  throw error;
}

/** Actions' own list is preferred for its jobs, since only it tells which runs a later one replaced. */
async function runs(client: Client, sha: string): Promise<Reported[]> {
  const checks = list(client, `${client.path}/commits/${sha}/check-runs`, (body: { check_runs: CheckRun[] }) =>
    body.check_runs.map((run) => ({
      ...jobOf(run),
      said: lines(run.output.title, run.output.summary, run.output.text),
      hasLog: run.app?.slug === "github-actions",
    })),
  );
  const [jobs, all] = await Promise.all([actionsJobs(client, sha).catch(unlessRefused), checks.catch(unlessRefused)]);
  if (!jobs) return checks;
  return [...jobs.map((job) => ({ ...job, said: "", hasLog: true })), ...(all ?? []).filter(({ hasLog }) => !hasLog)];
}

function statuses(client: Client, sha: string): Promise<Reported[]> {
  return list(client, `${client.path}/commits/${sha}/status`, (body: { statuses: Status[] }) =>
    body.statuses.map(({ id, context, state, description, target_url }) => ({
      id,
      name: context,
      result: state,
      said: lines(description, target_url),
      hasLog: false,
    })),
  );
}

export async function failingLogs(client: Client, sha: string): Promise<{ name: string; tail: string }[]> {
  const failed = (await Promise.all([runs(client, sha), statuses(client, sha)])).flat().filter(hasFailed);
  return Promise.all(
    failed.map(async ({ id, name, said, hasLog }) => ({ name, tail: (hasLog && (await logOf(client, id))) || said })),
  );
}
