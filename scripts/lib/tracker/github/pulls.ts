import { Failure, messageOf, RateLimited, Rejected } from "../../rules/errors.ts";
import type { PullRequest } from "../../rules/issue.ts";
import type { NewPull } from "../tracker.ts";
import { write } from "./api.ts";
import type { Client } from "./client.ts";
import { timeOf } from "./comments.ts";
import { list } from "./conditional.ts";
import { fitted, fittedTitle } from "./marker.ts";
import { factsOf } from "./repo.ts";

type End = { ref: string; sha: string; repo: { id: number } | null };

type Pull = {
  number: number;
  html_url: string;
  state: "open" | "closed";
  draft?: boolean;
  head: End;
  base: End;
  created_at: string;
  merged_at: string | null;
  /** Until the merge, this names a trial commit. */
  merge_commit_sha: string | null;
};

function pullOf(pull: Pull): PullRequest {
  return {
    number: pull.number,
    url: pull.html_url,
    state: pull.merged_at ? "merged" : pull.state,
    draft: pull.draft ?? false,
    head: pull.head.sha,
    base: pull.base.ref,
    createdAt: timeOf(pull.created_at),
    mergeCommit: pull.merged_at ? pull.merge_commit_sha : null,
  };
}

export async function pullsFrom(client: Client, branch: string): Promise<PullRequest[]> {
  // The filter is ignored without an owner, and that must be today's owner if the repo has moved.
  const [owner] = (await factsOf(client)).nameWithOwner.split("/");
  const url = `${client.path}/pulls?state=all&head=${encodeURIComponent(`${owner}:${branch}`)}`;
  const isOurs = ({ head, base }: Pull): boolean => head.ref === branch && head.repo?.id === base.repo?.id;
  const rowsOf = (page: Pull[]): (PullRequest | null)[] => page.map((pull) => (isOurs(pull) ? pullOf(pull) : null));
  const pulls = await list(client, url, rowsOf, { oftenEmpty: true });
  return pulls.filter((pull) => pull !== null).sort((a, b) => b.number - a.number);
}

export function pullsInto(client: Client, branch: string): Promise<number[]> {
  const url = `${client.path}/pulls?state=open&base=${encodeURIComponent(branch)}`;
  return list(client, url, (page: Pull[]) => page.map(({ number }) => number), { oftenEmpty: true });
}

export async function openPull(client: Client, pull: NewPull): Promise<PullRequest> {
  const fields = { ...pull, title: fittedTitle(pull.title), body: fitted(pull.body) };
  try {
    return pullOf(await write<Pull>(client, "POST /pulls", fields));
  } catch (error) {
    if (error instanceof RateLimited) throw error;
    const said = messageOf(error);
    if (pull.draft && /draft pull requests are not supported/i.test(said)) {
      return openPull(client, { ...pull, draft: false });
    }
    const open = (await pullsFrom(client, pull.head)).find(({ state }) => state === "open");
    if (open) return open;
    // One exists that the list does not show yet, so this is no refusal.
    throw error instanceof Rejected && /already exists/i.test(said) ? new Failure(said) : error;
  }
}

export async function retarget(client: Client, number: number, base: string): Promise<void> {
  await write(client, `PATCH /pulls/${number}`, { base });
}
