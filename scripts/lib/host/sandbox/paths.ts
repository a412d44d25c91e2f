import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";

export type Link = { at: string; target: string };

/** Where a path really is, what is there (nothing, if it is missing), and the symlinks on the way. */
export type Place = { path: string; stats: Stats | undefined; links: Link[] };

/** The kernel's own limit on symlinks in one path. */
const MAX_LINKS = 40;

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

export function withinAny(path: string, folders: string[]): boolean {
  return folders.some((folder) => isWithin(path, folder));
}

/** What this user cannot reach is out of the sandbox's reach too, so it counts as missing. */
export function look(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Like `realpath`, but it also takes a missing path, and keeps the links so that a sandbox can make them again. */
export function trace(given: string): Place {
  const links: Link[] = [];
  const parts = resolve(given).split("/");
  let path = "/";
  let stats: Stats | undefined;
  for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
    path = join(path, part);
    stats = look(path);
    if (!stats?.isSymbolicLink()) continue;
    if (links.length === MAX_LINKS) return { path, stats: undefined, links };
    const target = readlinkSync(path);
    links.push({ at: path, target });
    parts.unshift(...target.split("/"));
    path = isAbsolute(target) ? "/" : dirname(path);
  }
  return { path, stats, links };
}

/** Whether sandboxed code, which can write to `writable`, could have chosen where this path leads. */
export function isSteered(place: Place, writable: string[]): boolean {
  return place.links.some(({ at }) => withinAny(at, writable));
}
