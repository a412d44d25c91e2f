// Cron, each minute, and at once when a session ends: classify → publish → write the outcome → kill → tell the tracker.
import { deliverOwedUpdates } from "./lib/engine/deliver.ts";
import { endFinishedRuns, killStraySessions } from "./lib/engine/reap.ts";
import { tick } from "./lib/engine/tick.ts";

await tick("reap", async (engine, pass) => {
  await endFinishedRuns(engine, pass);
  await killStraySessions(engine);
  await deliverOwedUpdates(engine, pass.isDue);
});
