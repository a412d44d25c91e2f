// Cron, each minute: watch the pull requests → tear down what is finished → notify → expire logs.
import { deliverOwedUpdates } from "./lib/engine/deliver.ts";
import { attempt } from "./lib/engine/engine.ts";
import { sendNotices } from "./lib/engine/notify.ts";
import { tick } from "./lib/engine/tick.ts";
import { expireLogs, releaseClaims, tearDownWorktrees } from "./lib/engine/tidy.ts";
import { watchPulls } from "./lib/engine/watch.ts";
import { clearDeadLocks } from "./lib/host/lock.ts";

await tick("janitor", async (engine, pass) => {
  const repos = engine.config.repos.filter(({ name }) => pass.isDue(name));
  await watchPulls(engine, repos);
  await deliverOwedUpdates(engine, pass.isDue);
  await releaseClaims(engine);
  // On a full disk these two fail, and it is the last step that makes room.
  await attempt(engine, null, () => tearDownWorktrees(engine));
  await attempt(engine, null, () => sendNotices(engine));
  clearDeadLocks(engine.home);
  await expireLogs(engine, pass.now);
});
