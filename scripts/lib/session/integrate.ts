/** Merges the open pull requests in the mirror, gates the result, and reports. It changes none of them. */
import type { Mirror } from "../git/mirror.ts";
import { findOversights } from "../rules/oversights.ts";
import type { Integration } from "../rules/run.ts";
import { numbers } from "../rules/select.ts";
import type { Verdict, Work } from "./contract.ts";
import { gateCommit } from "./gate.ts";
import { openWorkplace, setUp } from "./prepare.ts";
import type { Run } from "./run.ts";

type Pull = (Work & { do: "integrate" })["pulls"][number];
type Merging = Pick<Integration, "order" | "left_out" | "clashes"> & { head: string };

/** Who a pull request clashes with: the base branch, or each earlier one that touches the same paths. */
async function clashesOf(mirror: Mirror, base: string, pull: Pull, earlier: Pull[]): Promise<Integration["clashes"]> {
  const alone = await mirror.merge(base, pull.head, "Trial merge");
  if (alone.conflicts) return [{ earlier: null, later: pull.issue, paths: alone.conflicts }];
  const own = new Set(await mirror.changedPaths(pull.start, pull.head));
  const clashes: Integration["clashes"] = [];
  for (const other of earlier) {
    if (!(await mirror.changedPaths(other.start, other.head)).some((path) => own.has(path))) continue;
    const { conflicts = [] } = await mirror.merge(other.head, alone.sha, "Trial merge");
    const paths = conflicts.filter((path) => own.has(path));
    if (paths.length > 0) clashes.push({ earlier: other.issue, later: pull.issue, paths });
  }
  return clashes;
}

async function mergeAll({ mirror, head: base, row }: Run, pulls: Pull[]): Promise<Merging> {
  const result: Merging = { head: base, order: [], left_out: [], clashes: [] };
  for (const [at, pull] of pulls.entries()) {
    const { issue } = pull;
    const missing = pull.parents.filter((parent) => !result.order.includes(parent));
    if (missing.length > 0) {
      result.left_out.push({ issue, why: `it is stacked on ${numbers(missing)}, which did not merge` });
      continue;
    }
    const merged = await mirror.merge(result.head, pull.head, `Merge the pull request of #${issue}`);
    if (!merged.conflicts) {
      result.head = merged.sha;
      result.order.push(issue);
      continue;
    }
    const clashes = await clashesOf(mirror, base, pull, pulls.slice(0, at));
    const rivals = clashes.map(({ earlier }) => (earlier === null ? row.base_branch : `#${earlier}`));
    result.clashes.push(...clashes);
    result.left_out.push({
      issue,
      why: `it conflicts with ${rivals.join(", ") || "the others"} in ${merged.conflicts.join(", ")}`,
    });
  }
  return result;
}

/** Each branch is compared with its own start, or a stacked one would seem to repeat its parent. */
async function addedBy(mirror: Mirror, base: string, { start, head }: Pull): Promise<string[]> {
  const shared = await mirror.git.run(["merge-base", base, head]);
  // What came with a merge of the base branch is not its own either.
  const notInBase = new Set(await mirror.changedPaths(shared, head, "A"));
  return (await mirror.changedPaths(start, head, "A")).filter((path) => notInBase.has(path));
}

async function oversightsIn({ mirror, head: base }: Run, pulls: Pull[], head: string): Promise<string[]> {
  const branches = [];
  // A file that a branch has renamed or deleted holds no number any more.
  const dropped = new Set(await mirror.changedPaths(base, head, "D"));
  for (const pull of pulls) {
    const gained = (await mirror.changedPaths(pull.start, base, "A")).filter((path) => !dropped.has(path));
    branches.push({ issue: pull.issue, added: await addedBy(mirror, base, pull), gained });
  }
  const mention = `(#|GH-|issue |ticket |issues/)(${pulls.map(({ issue }) => issue).join("|")})`;
  const docs = ["*.md", "*.mdx", "*.rst", "*.adoc", "*.txt"];
  const { stdout } = await mirror.git.attempt(["grep", "-I", "-z", "-n", "-i", "-E", mention, head, "--", ...docs]);
  const lines = [...stdout.matchAll(/^\w+:([^\0]*)\0(\d+)\0(.*)$/gm)];
  return findOversights(
    branches,
    lines.map(([, path = "", line, text = ""]) => ({ path, line: Number(line), text })),
  );
}

export async function integrate(run: Run, pulls: Pull[]): Promise<Verdict> {
  const { head, ...merging } = await mergeAll(run, pulls);
  const oversights = await oversightsIn(run, pulls, head);
  const merged = { ...run, head };
  await openWorkplace(merged);
  const red = (await setUp(merged)) ?? (await gateCommit(merged, { head, ignored: [] }));
  const gate = red ? "red" : run.settings.verify_cmd ? "green" : "none";
  const tried = pulls.map(({ issue, head, pr }) => ({ issue, head, pr }));
  const reason = `${merging.order.length} of ${pulls.length} merged, and ${red?.reason ?? (gate === "none" ? "there is no gate" : "the gate was green")}`;
  return {
    outcome: red ? "failed" : "success",
    reason,
    fields: { integration: { tried, ...merging, oversights, gate } },
  };
}
