// Cron, each minute: select → write the row → claim the branch → start a session. Only this tick creates runs.
import { endBatch, launchRuns } from "./lib/engine/schedule.ts";
import { tick } from "./lib/engine/tick.ts";

await tick("launch", async (engine, pass) => {
  const repos = engine.config.repos.filter(({ name }) => pass.isDue(name));
  await launchRuns(engine, repos, { by: "cron", betweenRuns: pass.woken });
  await endBatch(engine);
});
