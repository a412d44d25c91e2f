import { DAY, HOUR, MINUTE, SECOND } from "./time.ts";

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND };
const PART =
  /(\d+(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z]),? ?(?:and )?/gy;

/** Milliseconds for `90s`, `1h30m`, `90 min` or `1.5 hours`. Null for a bare number, zero or nonsense. */
export function parseDuration(text: string): number | null {
  const typed = text.trim().toLowerCase().replace(/\s+/g, " ");
  let total = 0;
  let read = 0;
  for (const [part, count, unit = ""] of typed.matchAll(PART)) {
    total += Number(count) * (UNITS[unit.charAt(0)] ?? 0);
    read += part.length;
  }
  const ms = Math.round(total);
  return read === typed.length && ms > 0 && Number.isSafeInteger(ms) ? ms : null;
}

/** An alias, id or provider path such as `opus[1m]` or `us.anthropic.claude-x:0`. It can never be read as a flag. */
export function isModelName(text: string): boolean {
  return /^[a-z0-9][\w.:/@-]{0,199}(?<![.:/@-])(?:\[\w{1,10}\])?$/i.test(text);
}

/** The well-known names are lower case. Others, such as a deployment's, may depend on their case. */
export function spellModel(text: string): string {
  return /^(?:opus|sonnet|haiku|fable|claude|gpt)/i.test(text) ? text.toLowerCase() : text;
}
