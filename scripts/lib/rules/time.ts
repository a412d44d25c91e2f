export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function iso(time: number): string {
  return new Date(time).toISOString();
}

/** `90s`, `45m`, `1h30m`: the form that settings take, in its two largest units. */
export function formatDuration(ms: number): string {
  let left = Math.round(Math.max(ms, 0) / SECOND) * SECOND;
  const parts = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND }).map(([name, size]) => {
    const count = Math.floor(left / size);
    left -= count * size;
    return count ? `${count}${name}` : "";
  });
  const first = parts.findIndex(Boolean);
  return first < 0 ? "0s" : parts.slice(first, first + 2).join("");
}
