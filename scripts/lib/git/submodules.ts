import { posix } from "node:path";
import { Failure } from "../rules/errors.ts";
import type { Git } from "./git.ts";
import type { Mirror, Remote } from "./mirror.ts";

type Submodule = { path: string; url: string; sha: string };
type Link = { path: string; sha: string; isNew: boolean };

/** The submodules that a commit both declares and holds, but for those that it asks to leave alone. */
export async function submodulesAt(mirror: Mirror, commit: string): Promise<Submodule[]> {
  const { stdout } = await mirror.git.attempt(["config", "-z", "--no-includes", `--blob=${commit}:.gitmodules`, "-l"]);
  if (!stdout) return [];
  const declared = new Map(stdout.split("\0").map((entry) => entry.split("\n") as [string, string]));
  const tree = await mirror.git.run(["ls-tree", "-r", "-z", commit]);
  const links = new Map(
    [...tree.matchAll(/(?:^|\0)160000 commit (\w+)\t([^\0]+)/g)].map(([, sha, path]) => [path, sha]),
  );
  return [...declared].flatMap(([key, path]) => {
    const sibling = (name: string): string | undefined => declared.get(key.replace(/path$/, name));
    const [url, sha] = [sibling("url"), links.get(path)];
    return key.endsWith(".path") && url && sha && sibling("update") !== "none" ? [{ path, url, sha }] : [];
  });
}

/** The links to another repository's commit that `to` has and `from` has not. */
export async function linksChanged(git: Git, from: string, to: string): Promise<Link[]> {
  const changes = await git.run(["diff-tree", "-r", "-z", from, to]);
  const links = changes.matchAll(/(?:^|\0):(\d+) 160000 \w+ (\w+) \w\0([^\0]+)/g);
  return [...links].map(([, mode, sha = "", path = ""]) => ({ path, sha, isNew: mode !== "160000" }));
}

/** As git reads it. Cron has no SSH agent, so on the remote's own host the remote's way in is used. */
function addressOf(url: string, parent: string): string {
  const [, origin = "", path = ""] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/s.exec(parent) ?? [];
  if (/^\.\.?\//.test(url)) return origin + posix.join(path, url);
  const [, host, rest] = /^(?:ssh:\/\/)?git@([^:/]+)[:/](.*)$/.exec(url) ?? [];
  return origin === `https://${host}` ? `${origin}/${rest}` : url;
}

/**
 * Brings the submodules' commits into the mirror, since a session has no credential. Pass a commit of the base branch:
 * an address that an agent wrote must not be fetched.
 */
export async function fetchSubmodules(mirror: Mirror, remote: Remote, commit: string): Promise<void> {
  for (const { path, url, sha } of await submodulesAt(mirror, commit)) {
    const protocols = remote.url.startsWith("/") ? "https:http:ssh:git:file" : "https:http:ssh:git";
    const module = { url: addressOf(url, remote.url), env: { ...remote.env, GIT_ALLOW_PROTOCOL: protocols } };
    if (!(await mirror.tip(sha))) await mirror.fetch(module, `module-${Bun.hash(module.url).toString(36)}`);
    if (!(await mirror.tip(sha))) {
      throw new Failure(`no branch or tag of ${module.url} holds ${sha}, which the submodule ${path} needs`);
    }
    await fetchSubmodules(mirror, module, sha);
  }
}
