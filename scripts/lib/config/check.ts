import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { PACKAGE_ROOT } from "../host/home.ts";
import type { Config } from "../rules/settings.ts";
import { type Entry, foldKey, readDocument } from "./document.ts";
import { checkTogether, type Repo, type RepoSection, resolveRepo } from "./repo.ts";
import { type Fault, isRepoSetting, noting, readSection, say } from "./section.ts";
import { builtInHost, HOST_SETTINGS, REPO_SETTINGS } from "./table.ts";

type Problem = Config["problems"][number];

/** A repo's name becomes part of folder, file, lock and ref names. */
export function nameProblem(name: string): string | null {
  return /^[a-z\d](?:[\w-]|\.(?!\.|$|lock$)){0,63}$/i.test(name)
    ? null
    : "is not a usable name. Use at most 64 letters, digits, - _ and inner dots, starting with a letter or a digit";
}

/** What the text of `config/repos.yaml` means. `root` is AFK_HOME. */
export function checkConfig(text: string, root: string): Config {
  const { top, faults: syntax } = readDocument(text);
  const faults: Fault[] = [];
  const entries = (top && noting(faults, { line: 1, path: "the file" }, null, top.entries)) ?? [];

  const rest = entries.filter(({ key }) => !/^x-/i.test(key) && !["defaults", "repos"].includes(foldKey(key)));
  const host = readHost(rest, root, faults);
  const defaults = readSection(REPO_SETTINGS, entriesUnder("defaults", entries, faults), "defaults.", root);
  const repos = readRepos(entriesUnder("repos", entries, faults), defaults, root, faults);
  checkTogether(repos);

  const problems: Problem[] = [
    ...syntax.map(({ repo, line, cause }) => ({
      repo,
      message: say({ line, path: repo ? `repos.${repo}` : "the line" }, cause),
    })),
    ...faults.map(({ message }) => ({ repo: null, message })),
    ...defaults.faults.flatMap((fault) => inherited(fault, repos, defaults)),
    ...repos.flatMap(({ settings, problems }) => problems.map((message) => ({ repo: settings.name, message }))),
  ];
  const dropped = new Set(problems.map(({ repo }) => repo));
  const usable = dropped.has(null)
    ? []
    : repos.map(({ settings }) => settings).filter(({ name }) => !dropped.has(name));
  return { host, repos: usable, problems };
}

function entriesUnder(name: string, entries: Entry[], faults: Fault[]): Entry[] {
  const [first, second] = entries.filter(({ key }) => foldKey(key) === name);
  if (!first) return [];
  if (second) {
    const message = say({ line: second.line, path: name }, `is also on line ${first.line}. Join the two`);
    faults.push({ setting: null, message });
  }
  return noting(faults, { line: first.line, path: name }, null, first.entries) ?? [];
}

function readHost(entries: Entry[], root: string, faults: Fault[]): Config["host"] {
  const section = readSection(HOST_SETTINGS, entries, "", root);
  faults.push(...section.faults);
  const standard = builtInHost(root);
  const host = { ...standard, ...section.values };
  if (!`${realPath(host.worktree_dir)}/`.startsWith(`${realPath(PACKAGE_ROOT)}/`)) return host;
  const place = section.places.get("worktree_dir") ?? { line: 1, path: "worktree_dir" };
  const why = `is inside ${PACKAGE_ROOT}, where a gate could pass on afk's own node_modules. Set it to a folder outside`;
  faults.push({ setting: null, message: say(place, why) });
  return { ...host, worktree_dir: standard.worktree_dir };
}

/** Follows links as far as the path exists. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

function readRepos(entries: Entry[], defaults: RepoSection, root: string, faults: Fault[]): Repo[] {
  const repos: Repo[] = [];
  const byName = new Map<string, Repo>();
  for (const entry of entries) {
    const place = { line: entry.line, path: `repos.${entry.key}` };
    const shape: Fault[] = [];
    const members = noting(shape, place, null, entry.entries);
    if (!members && isRepoSetting(entry.key)) {
      // The repo above would otherwise run without a setting that was meant for it.
      const message = say(place, "is a setting, not a repo. Indent it under its repo's name");
      if (repos.length > 0) repos.at(-1)?.problems.push(message);
      else faults.push({ setting: null, message });
      continue;
    }
    const own = readSection(REPO_SETTINGS, members ?? [], `${place.path}.`, root);
    own.faults.push(...shape);
    const repo = resolveRepo(entry.key, place, own, defaults, root);
    const badName = nameProblem(entry.key);
    if (badName) repo.problems.push(say(place, badName));
    // Some file systems ignore letter case.
    const twin = byName.get(entry.key.toLowerCase());
    if (twin) repo.problems.push(say(place, `has the same name as the repo on line ${twin.place.line}. Rename one`));
    byName.set(entry.key.toLowerCase(), repo);
    repos.push(repo);
  }
  return repos;
}

/** A bad default spares the repos that set their own value. One that no repo inherits is only shown. */
function inherited({ setting, message }: Fault, repos: Repo[], defaults: RepoSection): Problem[] {
  const heirs = repos.filter(({ places }) => !setting || places.get(setting) === defaults.places.get(setting));
  if (heirs.length === repos.length) return [{ repo: null, message }];
  if (heirs.length === 0) return [{ repo: "defaults", message }];
  return heirs.map(({ settings }) => ({ repo: settings.name, message }));
}
