import { dirname } from "node:path";
import { Failure } from "../../rules/errors.ts";
import type { Mount, SandboxSpec } from "../sandbox.ts";
import { isSteered, isWithin, type Link, type Place, trace, withinAny } from "./paths.ts";
import { networkPaths, privateFolders, systemSecrets } from "./system.ts";
import { findToolchains } from "./toolchains.ts";

/** `private` hides a folder behind an empty one that can be written. */
export type Access = "private" | "hide" | "read" | "write";

/** `from` is set where a path shows another one's content. */
export type Rule = Place & { access: Access; from?: string };

/** The host as the sandbox sees it: read-only but for `rules`, of which the last that covers a path decides. */
export type View = { rules: Rule[]; links: Link[] };

function rulesFor(access: Access, places: Place[]): Rule[] {
  return places.filter(({ stats }) => stats).map((place) => ({ ...place, access }));
}

function pathsOf(places: Place[]): string[] {
  return places.map(({ path }) => path);
}

function isCover(access: Access): boolean {
  return access === "private" || access === "hide";
}

function accessAt(path: string, rules: Rule[]): Access {
  return rules.findLast((rule) => isWithin(path, rule.path))?.access ?? "read";
}

export function writableOf(spec: SandboxSpec): string[] {
  return pathsOf([...spec.write, spec.cache].map(trace));
}

/** Follows a path that is about to be opened up, unless sandboxed code has redirected it. */
export function traceGrant(path: string, writable: string[]): Place {
  const place = trace(path);
  if (!isSteered(place, writable)) return place;
  throw new Failure(`${path} leads through a symlink in a folder that the sandbox can write. Next: remove the symlink`);
}

/** What no setting asks for. It takes some milliseconds to find, so it is found once for each sandbox. */
export function standingRules(spec: SandboxSpec): Rule[] {
  const privates = privateFolders(spec.env)
    .map(trace)
    .filter(({ path }) => path !== "/");
  const covers = pathsOf(privates);
  const writable = writableOf(spec);
  const closed = [...writable, ...pathsOf(spec.hide.map(trace)).filter((path) => !covers.includes(path))];
  // A stray PATH entry must not open a whole home folder, or a part of afk's state.
  const allowed = (place: Place): boolean =>
    !covers.some((cover) => isWithin(cover, place.path)) &&
    !withinAny(place.path, closed) &&
    !isSteered(place, writable);
  const toolchains = findToolchains(spec.env, allowed);
  const secrets = [...systemSecrets().map(trace), ...toolchains.hide].filter(allowed);
  const network = networkPaths(spec.env).map(trace);
  return [
    ...rulesFor("private", privates),
    ...rulesFor("read", toolchains.read),
    ...rulesFor("hide", secrets),
    // A certificate may well be kept in afk's hidden `config/`.
    ...rulesFor(
      "read",
      network.filter((place) => allowed(place) || (place.stats?.isFile() && !isSteered(place, writable))),
    ),
  ];
}

/** The folders between a writable one and `path`. As mounts they cannot be renamed to carry `path` away from its rule. */
function pinsAbove(path: string, rules: Rule[]): Rule[] {
  const folder = dirname(path);
  if (accessAt(folder, rules) !== "write" || rules.some((rule) => rule.path === folder)) return [];
  return [...pinsAbove(folder, rules), ...rulesFor("write", [trace(folder)])];
}

/** Deeper paths win; on one path the later rule does. Rules that change nothing are dropped: each costs a mount. */
function settle(wanted: Rule[]): View {
  const byPath = new Map(wanted.map((rule) => [rule.path, rule]));
  const rules: Rule[] = [];
  for (const rule of [...byPath.values()].sort((a, b) => a.path.length - b.path.length)) {
    const outer = accessAt(rule.path, rules);
    const changes = rule.access === "hide" ? !isCover(outer) : rule.access !== outer;
    // A private folder has to exist, and a writable one that is a mount cannot be swapped for a symlink.
    if (changes || rule.from || rule.access === "private" || rule.access === "write") {
      rules.push(...pinsAbove(rule.path, rules), rule);
    }
  }
  const links = new Map(wanted.flatMap((rule) => (rule.access === "hide" ? [] : rule.links)).map((l) => [l.at, l]));
  return { rules, links: [...links.values()].filter(({ at }) => isCover(accessAt(at, rules))) };
}

/** Looks at the disk afresh, since the paths of a run come and go between its commands. */
export function viewOf(spec: SandboxSpec, standing: Rule[], mounts: Mount[]): View {
  const writable = writableOf(spec);
  const grant = (path: string): Place => traceGrant(path, writable);
  const privates = pathsOf(standing.filter(({ access }) => access === "private"));
  const hidden = spec.hide.map(trace).filter(({ path }) => !privates.includes(path));
  const mounted = mounts.flatMap(({ from, to, write }): Rule[] => {
    const { path, stats } = grant(from);
    return stats ? [{ ...grant(to), stats, from: path, access: write ? "write" : "read" }] : [];
  });
  return settle([
    ...standing,
    ...rulesFor("read", spec.read.map(grant)),
    ...rulesFor("write", [...spec.write, spec.cache].map(grant)),
    ...rulesFor("hide", hidden),
    ...mounted,
  ]);
}
