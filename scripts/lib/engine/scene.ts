import type { Scene } from "../rules/admission.ts";
import type { RepoSettings } from "../rules/settings.ts";
import { readVerdict } from "../session/contract.ts";
import type { Engine } from "./engine.ts";

/** What admission looks at, as it is now. A green run that only waits to be published takes no slot. */
export function sceneOf({ home, config, ledger }: Engine, repo: RepoSettings): Scene {
  const state = ledger.read();
  const running = Object.values(state.active).filter((row) => readVerdict(home, row.id)?.outcome !== "green");
  return { state, host: config.host, repo, running, now: Date.now() };
}
