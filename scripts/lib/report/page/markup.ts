import { plain } from "../../text/safe.ts";
import type { Result } from "../issues.ts";

/** HTML that `html` made. All else that goes into a page is text. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = Markup | string | number | false | null | undefined | Part[];

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(sourceOf).join("");
  return part || part === 0 ? Bun.escapeHTML(plain(`${part}`)) : "";
}

export function html(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(strings.map((string, at) => string + sourceOf(parts[at])).join(""));
}

/** The class that colours a result. */
export function toneOf(result: Result | "success" | "active"): string {
  if (["green", "success"].includes(result)) return "good";
  if (["draft", "unproven", "unverified", "needs_input"].includes(result)) return "doubt";
  return ["running", "active", "deferred", "stopped", "absorbed"].includes(result) ? "calm" : "bad";
}

/** The id of an issue's entry, which the charts link to. */
export function anchorOf({ repo, issue }: { repo: string; issue: number | string | null }): string {
  return `${repo}-${issue}`;
}

export function percent(part: number, whole: number): string {
  return `${((100 * part) / (whole || 1)).toFixed(2)}%`;
}

/** The first `shown`, and the rest behind a fold. */
export function folded(items: Markup[], shown: number): Markup {
  if (items.length <= shown + 2) return html`${items}`;
  const rest = items.slice(shown);
  return html`${items.slice(0, shown)}<details class="more"><summary>${rest.length} more</summary>${rest}</details>`;
}
