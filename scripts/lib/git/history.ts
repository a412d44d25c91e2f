/** Reads and rewrites commits in the mirror. */
import { closeSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Mirror } from "./mirror.ts";

/** The commits that `head` has and none of `known` has. */
export type Range = { head: string; known: string[] };

export type Commit = { sha: string; parents: string[]; message: string };

/** Longer than any secret that could be split between two chunks. */
const OVERLAP = 64 * 1024;

function revisions({ head, known }: Range): string[] {
  return ["--ignore-missing", head, "--not", ...known, "--"];
}

/** Oldest first. */
export async function commitsIn(mirror: Mirror, range: Range): Promise<Commit[]> {
  const log = await mirror.git.run([
    "rev-list",
    "--reverse",
    "--topo-order",
    "--format=%P%n%B%x00",
    ...revisions(range),
  ]);
  return [...log.matchAll(/commit (\w+)\n(.*)\n([^\0]*)\0/g)].map(([, sha = "", parents = "", message = ""]) => ({
    sha,
    parents: parents.split(" "),
    message,
  }));
}

/** The same trees under other messages. Returns the new last commit. */
export async function reword(mirror: Mirror, commits: Commit[], edit: (message: string) => string): Promise<string> {
  const renamed = new Map<string, string>();
  for (const { sha, message } of commits) {
    const raw = await mirror.git.run(["cat-file", "commit", sha]);
    const header = raw
      .slice(0, raw.indexOf("\n\n"))
      .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${renamed.get(parent) ?? parent}`);
    const stdin = `${header}\n\n${edit(message)}`;
    renamed.set(sha, await mirror.git.run(["hash-object", "-t", "commit", "-w", "--stdin"], { stdin }));
  }
  return [...renamed.values()].at(-1) as string;
}

/** All that a push would show: every commit's author, message and changes, in overlapping pieces. */
export async function* patchesIn(mirror: Mirror, range: Range): AsyncGenerator<string> {
  const file = join(mirror.path, `incoming-${process.pid}-${range.head}.patch`);
  const into = openSync(file, "w");
  try {
    const raw = ["--format=raw", "--patch", "--text", "--unified=0", "--no-textconv", "--no-ext-diff", "--no-color"];
    await mirror.git.run(["log", ...raw, "--diff-merges=first-parent", ...revisions(range)], { into });
    let tail = "";
    for await (const chunk of Bun.file(file).stream().pipeThrough(new TextDecoderStream())) {
      yield tail + chunk;
      tail = (tail + chunk).slice(-OVERLAP);
    }
  } finally {
    closeSync(into);
    rmSync(file);
  }
}

/** Keeps these commits under `refs/afk/saved/<name>/`, unless `known` or an earlier saving holds them. */
export async function preserve(mirror: Mirror, name: string, tips: string[], known: string[]): Promise<string[]> {
  const folder = `refs/afk/saved/${name}`;
  const saved: string[] = [];
  for (const head of await mirror.independent(tips.filter((tip) => !known.includes(tip)))) {
    if (!(await mirror.git.run(["rev-list", "-1", ...revisions({ head, known: [...known, `--glob=${folder}`] })])))
      continue;
    saved.push(`${folder}/${head.slice(0, 12)}`);
    await mirror.setRef(saved.at(-1) as string, head);
  }
  return saved;
}
