import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { patternProblem, renderBranch } from "../scripts/lib/rules/branch.ts";

const ODD = [..."./-@{}~^:?*[\\ \t\x7f$&é😀10", ".lock", "..", "@{", "HEAD"];
const piece = fc.oneof({ weight: 2, arbitrary: fc.constantFrom("a", "afk", "/b") }, fc.constantFrom(...ODD));
const part = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(""));
const pattern = fc.tuple(part, part).map((parts) => parts.join("<N>"));

test("a pattern is usable exactly when git takes its branches", () => {
  const edges = ODD.flatMap((odd) => [[`${odd}<N>`], [`a/${odd}<N>`], [`<N>${odd}`], [`<N>${odd}/a`]]);
  const agrees = fc.property(pattern, (each) => {
    const { success } = Bun.spawnSync(["git", "check-ref-format", "--branch", renderBranch(each, 12)], { cwd: "/" });
    expect(patternProblem(each) === null).toBe(success);
  });
  fc.assert(agrees, { seed: 1, examples: edges, numRuns: edges.length + 150 });
});

test("a pattern needs its number exactly once", () => {
  for (const each of ["afk/{n}", "<N>-<N>"]) expect(patternProblem(each)).toContain("exactly once");
});
