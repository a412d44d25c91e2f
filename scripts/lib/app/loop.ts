/** The loop of `afk app`. Each step looks at the logs first, so it may be killed anywhere and started again. */
import type { Ground } from "../engine/footing.ts";
import { checkOrder, openIn, plannerOrder } from "../engine/orders/app.ts";
import { fileWave } from "../engine/wave.ts";
import { Stopped, stopBetweenWaves } from "../rules/app.ts";
import type { EndedRow } from "../rules/run.ts";
import { oneLine } from "../text/safe.ts";
import { type App, buildNow, reopen, runInTurn } from "./clearance.ts";
import { groundUnderSpec, outwaitAll, stopIfBroke, workAndLand } from "./work.ts";

function blocked({ repo }: App, what: string): Stopped {
  return new Stopped({ cause: "blocked", reason: `${what}. Next: mend that, then afk app ${repo.name}` });
}

async function check(app: App, ground: Ground): Promise<EndedRow> {
  const row = await runInTurn(app, () => checkOrder(app.repo, ground, app.spec));
  if (row.criteria) return row;
  throw blocked(app, `the criteria could not be checked: ${row.reason}${row.log ? ` (log: ${row.log})` : ""}`);
}

/** Ends only by throwing: `Stopped` for each stop condition. */
export async function buildApp(app: App): Promise<never> {
  await outwaitAll(app);
  for (let checked: EndedRow | undefined; ; ) {
    await reopen(app);
    const wave = buildNow(app).waves.at(-1);
    if (wave)
      await fileWave(app.engine, app.repo, app.spec, wave, (issue, title) => app.say(`#${issue} filed: ${title}`));
    const left = await workAndLand(app);
    for (const line of left) app.say(line);

    const ground = await groundUnderSpec(app);
    if (checked?.start_sha !== ground.tip) checked = await check(app, ground);
    const open = openIn(app.engine, app.spec, checked);
    const ids = open.map(({ id }) => id);
    const stop = stopBetweenWaves(buildNow(app), app.repo.name, ground.base, ids);
    if (stop) throw new Stopped(stop);

    const planner = await runInTurn(app, () => {
      stopIfBroke(app);
      return plannerOrder(app.repo, ground, buildNow(app), open, left);
    });
    if (planner.outcome === "needs_input")
      throw blocked(app, `the planner needs a person: "${oneLine(planner.reason ?? "", 1000)}"`);
  }
}
