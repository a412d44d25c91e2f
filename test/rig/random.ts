/** Choices that depend on nothing but the seed. */
export function seeded(seed) {
  let draws = 0;
  const below = (limit) => Number(BigInt(Bun.hash(`${seed} ${draws++}`)) % BigInt(Math.max(limit, 1)));
  return { pick: (list) => list[below(list.length)] };
}
