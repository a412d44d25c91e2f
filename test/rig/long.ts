/** What `sh test/run.sh` skips unless it is given paths, to stay well under five minutes on two shared cores. */
import { test } from "bun:test";

/** In place of `test`, for a scenario whose main path a shorter test takes too. */
export const long = test.skipIf(Boolean(process.env.AFK_TEST_QUICK));

/** One test on each tracker. It is long on all but the `quick` one. */
export function onTrackers(name, quick, body) {
  for (const tracker of ["builtin", "github"]) {
    (tracker === quick ? test : long)(`${name} (${tracker})`, () => body(tracker), 240_000);
  }
}
