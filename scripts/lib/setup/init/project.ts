import { join } from "node:path";
import type { Mirror } from "../../git/mirror.ts";
import { readText } from "../../host/files.ts";
import { MANIFESTS, type Project } from "./gate.ts";
import { AFK_ENV, TRIAGE_LABELS } from "./import.ts";

/** Manifests come from the commit that runs start at. afk.sh's two files may be uncommitted, so a checkout's win. */
export async function readProject(mirror: Mirror, commit: string, checkout: string | null): Promise<Project> {
  const paths = (await mirror.git.run(["ls-tree", "-r", "-z", "--name-only", commit])).split("\0");
  const texts = new Map<string, string>();
  for (const path of [...MANIFESTS, AFK_ENV, TRIAGE_LABELS]) {
    const local = checkout && !MANIFESTS.includes(path) ? readText(join(checkout, path)) : null;
    const text =
      local ?? (paths.includes(path) ? await mirror.git.run(["cat-file", "blob", `${commit}:${path}`]) : null);
    if (text !== null) texts.set(path, text.replace(/^\uFEFF/, ""));
  }
  return {
    has: (wanted) => paths.some((path) => (typeof wanted === "string" ? path === wanted : wanted.test(path))),
    read: (path) => texts.get(path) ?? null,
  };
}
