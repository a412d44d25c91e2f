/** Reads the spec from the base branch, and turns a planner's proposals into issues. */
import { SPEC_PATH, type Wave } from "../rules/app.ts";
import { UsageError } from "../rules/errors.ts";
import { orderWave, type Proposal } from "../rules/proposals.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { readBrief, readVerdict } from "../session/contract.ts";
import { pullTitle } from "../text/posts.ts";
import { legible } from "../text/safe.ts";
import { readSpec, refuseLargeSpec, type Spec } from "../text/spec.ts";
import { waveIssueBody } from "../text/wave.ts";
import type { Engine } from "./engine.ts";
import { type Ground, obtain } from "./footing.ts";
import { redactorFor } from "./secrets.ts";

/** Throws a `UsageError` for a spec that is missing or bad. */
export async function specOn(engine: Engine, repo: RepoSettings, ground: Ground): Promise<Spec> {
  const mirror = engine.mirror(repo.name);
  await obtain(mirror, ground);
  const listed = await mirror.git.run(["ls-tree", "--long", ground.tip, "--", SPEC_PATH]);
  const [, blob, size] = /^100\d+ blob (\w+) +(\d+)/.exec(listed) ?? [];
  if (!blob)
    throw new UsageError(
      `${ground.base} has no file ${SPEC_PATH}. Next: write one (the afk-spec skill helps), and push it`,
    );
  refuseLargeSpec(Number(size), SPEC_PATH);
  return readSpec(await mirror.git.run(["cat-file", "blob", blob]), SPEC_PATH);
}

/** What the planner asked for, judged once more and with no secret in it. None when it failed, or its folder has expired. */
async function approved(engine: Engine, { planner }: Wave): Promise<Proposal[]> {
  const work = readBrief(engine.home, planner.id)?.work;
  if (planner.outcome !== "success" || work?.do !== "plan") return [];
  const issues = orderWave(readVerdict(engine.home, planner.id)?.proposals ?? [], work.open);
  if (typeof issues === "string") return [];
  const redact = await redactorFor(engine, planner);
  // Invisible characters go first, or they could hide a secret that shows once they are removed.
  const clean = (text: string): string => redact(legible(text));
  // A key is the planner's text too, and goes into the logs and a marker.
  const place = (key: string): string => `${issues.findIndex((issue) => issue.key === key) + 1}`;
  return issues.map(({ key, title, body, criteria, after }) => ({
    key: place(key),
    title: pullTitle(clean(title)),
    body: clean(body),
    criteria,
    after: after.map(place),
  }));
}

/** Files what is not filed yet. The plan is logged first, so a kill repeats none. */
export async function fileWave(
  engine: Engine,
  repo: RepoSettings,
  spec: Spec,
  wave: Wave,
  onFiled: (issue: number, title: string) => void,
): Promise<void> {
  const [run, filed] = [wave.planner.id, new Map(wave.filed)];
  const issues = wave.issues ?? (await approved(engine, wave));
  if (!wave.issues) await engine.ledger.write(() => [{ type: "wave_plan", repo: repo.name, run, issues }]);
  const tracker = await engine.tracker(repo);
  for (const proposal of issues.filter(({ key }) => !filed.has(key))) {
    const { key, title, after } = proposal;
    const criteria = spec.criteria.filter(({ id }) => proposal.criteria.includes(id));
    const blockers = after.map((blocker) => filed.get(blocker) as number);
    const body = waveIssueBody(proposal, criteria, repo.verify_cmd, blockers);
    const issue = await tracker.createIssue(title, body, { key: `${run}.${key}`, again: wave.issues !== null });
    await engine.ledger.write(() => [{ type: "wave_issue", repo: repo.name, key, issue }]);
    filed.set(key, issue);
    onFiled(issue, title);
  }
}
