/** A run on an open pull request: move it where it belongs, then let an agent do what git and the gate leave over. */
import { relative } from "node:path";
import { placesOf } from "../git/checkout.ts";
import { commitIds } from "../git/worktree.ts";
import { Failure } from "../rules/errors.ts";
import { conflictNote } from "../text/brief.ts";
import { check, green, workUntilGreen } from "./attempts.ts";
import type { Red } from "./command.ts";
import { commitWork } from "./commit.ts";
import type { Move, Verdict, Work } from "./contract.ts";
import { noteFurniture } from "./furniture.ts";
import { openWorkplace, setUp } from "./prepare.ts";
import type { Run } from "./run.ts";

/** `starts` are the commits that the moved branch must contain. */
type Moved = { starts: string[]; conflicts: string[] };

/**
 * After a squash, git no longer sees that both sides hold the parent's work. Naming the old start as a merge base
 * tells it, as `rebase --onto` does.
 */
async function merge({ tree, mirror, head, row }: Run, from: string): Promise<string[]> {
  const common = commitIds(await mirror.git.run(["merge-base", "--all", head, row.start_sha]));
  const bases = await mirror.independent([...((await mirror.contains(head, from)) ? [from] : []), ...common]);
  const env = { [`GITHEAD_${row.start_sha}`]: row.base };
  const { code, stderr } = await tree.git.attempt(["merge-recursive", ...bases, "--", "HEAD", row.start_sha], { env });
  if (code > 1) throw new Failure(`cannot merge ${row.base} in ${row.worktree}: ${stderr.trim()}`);
  const { repo, gitDir } = placesOf(row.worktree);
  await tree.append(relative(repo, `${gitDir}/MERGE_HEAD`), [row.start_sha]);
  await tree.append(relative(repo, `${gitDir}/MERGE_MSG`), [`Merge ${row.base} into ${row.branch}`]);
  if (code === 0) await tree.git.run(["commit", "--quiet", "--no-verify", "--no-edit"]);
  return (await tree.git.run(["diff", "--name-only", "-z", "--diff-filter=U"])).split("\0").filter(Boolean);
}

async function restack(run: Run, { from, rebase }: Move): Promise<Moved> {
  const { tree, head, row } = run;
  if (await run.mirror.contains(head, row.start_sha)) return { starts: [head], conflicts: [] };
  run.meter.enter("restack");
  const rebased = rebase && (await tree.git.attempt(["rebase", "--quiet", "--onto", row.start_sha, from])).code === 0;
  // A merge puts all the conflicts before the agent at once.
  if (tree.isRebasing()) await tree.git.run(["rebase", "--abort"]);
  const conflicts = rebased ? [] : await merge(run, from);
  if (await Bun.file(`${row.worktree}/.gitmodules`).exists()) {
    await tree.git.attempt(["submodule", "foreach", "--recursive", 'git checkout --quiet "$sha1"']);
  }
  return { starts: rebased ? [row.start_sha] : [head, row.start_sha], conflicts };
}

async function mend(run: Run, agent: (Work & { do: "fix" })["agent"], { starts, conflicts }: Moved): Promise<Verdict> {
  let red: Red | null = null;
  if (conflicts.length > 0) {
    red = { reason: `it conflicts with ${run.row.base} in ${conflicts.join(", ")}`, output: conflictNote(conflicts) };
  } else if (agent !== "always") {
    const committed = await commitWork(run, starts);
    if (committed.head === run.row.start_sha)
      return { outcome: "absorbed", reason: `${run.row.base} holds all its changes` };
    red = await check(run, committed);
    if (!red) return green(committed);
  }
  return red && agent === "never" ? { outcome: "failed", reason: red.reason } : workUntilGreen(run, starts, red);
}

export async function fix(run: Run, { move, agent }: Work & { do: "fix" }): Promise<Verdict> {
  const isNew = await openWorkplace(run);
  // Before the move: a conflict can leave a manifest that no installer reads.
  const broken = await setUp(run);
  if (broken && agent !== "always") return { outcome: "failed", reason: broken.reason };
  if (agent !== "never") await noteFurniture(run, isNew);
  const moved = move ? await restack(run, move) : { starts: [run.head], conflicts: [] };
  const verdict = await mend(run, agent, moved);
  // Only a rebase, or plain commits on top of afk's own, leave a history that afk may rewrite.
  const linear = Boolean(run.row.linear && verdict.fields?.linear && moved.starts.length === 1);
  return { ...verdict, fields: { ...verdict.fields, linear } };
}
