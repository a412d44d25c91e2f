/** Figures as people read them. */
import type { Ci } from "../rules/state.ts";

export function dollars(usd: number): string {
  return usd > 0 && usd < 0.005 ? "<$0.01" : `$${usd.toFixed(2)}`;
}

export function tokens(count: number): string {
  return count < 1000 ? `${count}` : `${Math.round(count / 1000)}k`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Joins the parts that there are. */
export function listed(parts: unknown[], separator = ", "): string {
  return parts.filter(Boolean).join(separator);
}

/** Null when none of them is known. */
export function total(values: (number | null)[]): number | null {
  return values.reduce((sum, value) => (value === null ? sum : (sum ?? 0) + value), null);
}

/** `2027-01-04 22:10`, in the host's time zone. */
export function localTime(time: string | number): string {
  return new Date(time).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });
}

export const CI_WORDS: Record<Ci, string> = {
  green: "CI green",
  red: "CI red",
  pending: "CI pending",
  none: "no CI",
  no_verdict: "CI gave no verdict",
};
