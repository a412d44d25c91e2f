import type { Row } from "./run.ts";
import type { LoggedEvent } from "./state.ts";

/** The rows, with the costs that their agents reported only after the outcome was written. */
export function withLateCosts({ rows, events }: { rows: Row[]; events: LoggedEvent[] }) {
  const late = new Map(events.flatMap((event) => (event.type === "cost" ? [[event.run, event.cost_usd]] : [])));
  return { rows: rows.map((row) => ({ ...row, cost_usd: late.get(row.id) ?? row.cost_usd })), events };
}
