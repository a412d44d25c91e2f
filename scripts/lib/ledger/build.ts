import type { Home } from "../host/home.ts";
import { type AppEvent, type Build, buildOf } from "../rules/app.ts";
import { type EndedRow, hasEnded } from "../rules/run.ts";
import { readEvents, readRows } from "./entries.ts";
import { START } from "./log.ts";

export type Journey = {
  /** The app's build now; null before its first start. */
  build(): Build | null;
  /** The repo's final rows, oldest first, as of the last `build`. */
  rows: EndedRow[];
};

/** Only `afk app` needs this, so it stays out of the state that every tick loads. Each look reads only what is new. */
export function followBuild(home: Home, repo: string): Journey {
  const [runs, log] = [{ ...START }, { ...START }];
  const rows: EndedRow[] = [];
  const events: (AppEvent & { seq: number })[] = [];
  return {
    rows,
    build() {
      for (const row of readRows(home, runs)) if (row.repo === repo && hasEnded(row)) rows.push(row);
      for (const event of readEvents(home, log)) {
        if (/^(app|wave)_/.test(event.type) && (event as AppEvent).repo === repo)
          events.push(event as (typeof events)[0]);
      }
      return buildOf([...rows, ...events].sort((a, b) => (a.seq ?? 0) - (b.seq ?? 0)));
    },
  };
}
