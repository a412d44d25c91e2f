/** Lays text out for the terminal that it goes to. */
import { oneLine } from "../text/safe.ts";

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export type Style = keyof typeof STYLES;

/** `width` is infinite in a pipe. */
export type Screen = { width: number; colour: boolean };

/** `title` is cut to fit. `details` are wrapped, since they hold commands and paths. */
export type Item = { name: string; title?: string; details?: string[]; style?: Style };

const DETAIL_LENGTH = 600;
const NARROWEST = 20;

export function isTerminal(): boolean {
  return process.stdout.isTTY && process.env.TERM !== "dumb";
}

export function screenNow(): Screen {
  const width = (process.stdout.isTTY && process.stdout.columns) || Infinity;
  return { width: Math.max(width, NARROWEST), colour: isTerminal() && !process.env.NO_COLOR };
}

export function paint({ colour }: Screen, style: Style | undefined, text: string): string {
  return colour && style ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}

function cut(text: string, width: number): string {
  return Bun.stringWidth(text) <= width ? text : `${Bun.sliceAnsi(text, 0, Math.max(width - 2, 0)).trimEnd()}…`;
}

/** Text of any origin as indented lines. A word that is too long stays whole, so that a path can be copied. */
export function wrapped({ width }: Screen, indent: number, text: string): string[] {
  // The end of a long message names the next command.
  const whole = oneLine(text, Infinity);
  const line = whole.length > DETAIL_LENGTH ? `${oneLine(whole, DETAIL_LENGTH / 2)} ${whole.slice(-100)}` : whole;
  const lines = width === Infinity ? [line] : Bun.wrapAnsi(line, width - indent - 2).split("\n");
  return lines.map((each, at) => " ".repeat(at > 0 ? indent + 2 : indent) + each);
}

/** Nothing for no items, and at most `limit` of them. */
export function section(screen: Screen, heading: string, items: Item[], limit = Infinity): string[] {
  if (items.length === 0) return [];
  const lines = items.slice(0, limit).flatMap(({ name, title = "", details = [], style }) => {
    const shown = cut(oneLine(name), screen.width - 2);
    const room = screen.width - 4 - Bun.stringWidth(shown);
    const rest = title && room > 3 ? `  ${cut(oneLine(title), room)}` : "";
    const below = details.filter(Boolean).flatMap((detail) => wrapped(screen, 4, detail));
    return [`  ${paint(screen, style, shown)}${rest}`, ...below];
  });
  const more = items.length > limit ? [`  and ${items.length - limit} more`] : [];
  return ["", paint(screen, "bold", heading), ...lines, ...more];
}
