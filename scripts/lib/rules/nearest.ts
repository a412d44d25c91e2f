/** Edits that turn one word into the other, a swap of neighbours counting as one. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : i + j;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1), swap));
    }
  }
  return at(a.length, b.length);
}

/** The choice that `word` most likely meant: a slip of the fingers, or a part of it. Null when none is close. */
export function nearest(word: string, choices: readonly string[]): string | null {
  const typed = word.toLowerCase().slice(0, 64);
  const ranked = choices
    .map((choice) => ({ choice, edits: distance(typed, choice.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  const slip = ranked.find(({ edits }) => edits <= Math.max(1, Math.floor(typed.length / 3)));
  const part = ranked.find(({ choice }) => typed.length > 2 && (choice.includes(typed) || typed.includes(choice)));
  return (slip ?? part)?.choice ?? null;
}
