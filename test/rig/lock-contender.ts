/** `lock-contender.ts <home> hold|hold-with-handler|contend [rounds]`: a real process on the lock named `test`. */
import { mkdirSync, renameSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { homeAt } from "../../scripts/lib/host/home.ts";
import { self } from "../../scripts/lib/host/identity.ts";
import { tryLock, withLock } from "../../scripts/lib/host/lock.ts";

const [root, mode, rounds] = process.argv.slice(2);
const home = homeAt(root);
const told = () => Bun.stdin.text();

/** Every turn ends as a crash would, by leaving a dead process's name on the lock, so every turn is a takeover. */
async function contend() {
  const folder = join(home.locks, "test.lock");
  const inside = join(root, "inside");
  let doubles = 0;
  for (let turn = 0; turn < Number(rounds); turn++) {
    while (!(await tryLock(home, "test")));
    try {
      mkdirSync(inside);
      Bun.sleepSync(1);
      rmdirSync(inside);
    } catch {
      doubles++;
    }
    renameSync(join(folder, self()), join(folder, `${process.pid}_0_dead`));
  }
  return doubles;
}

if (mode === "contend") {
  console.log("ready");
  await told();
  console.log(await contend());
} else {
  if (mode === "hold-with-handler") process.once("SIGTERM", () => console.log("handled"));
  await withLock(home, "test", async () => {
    console.log("holding");
    await told();
  });
  console.log("released");
}
