import { nearest } from "../rules/nearest.ts";
import { type Entry, foldKey } from "./document.ts";
import { BadValue } from "./readers.ts";
import { HOST_SETTINGS, REPO_SETTINGS, type Setting, type Values } from "./table.ts";

/** `setting` is the one whose value is bad; null when it is not known what the line was meant to set. */
export type Fault = { setting: string | null; message: string };

/** The host's settings, the defaults or one repo's entry. `places` has the `file:line: key` of each setting given. */
export type Section<Table> = { values: Partial<Values<Table>>; places: Map<string, Place>; faults: Fault[] };

export type Place = { line: number; path: string };

export function say({ line, path }: Place, clause: string): string {
  return `config/repos.yaml:${line}: ${path.replace(/\p{C}/gu, "?").slice(0, 120)} ${clause}`;
}

/** Runs a step that may throw `BadValue`, which becomes a fault at this place. */
export function noting<T>(faults: Fault[], place: Place, setting: string | null, step: () => T): T | null {
  try {
    return step();
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    faults.push({ setting, message: say(place, error.message) });
    return null;
  }
}

/** The names that may follow `group`, which is empty or ends with a dot. */
function namesIn(table: object, group = ""): string[] {
  const names = Object.keys(table).filter((name) => name.startsWith(group));
  return [...new Set(names.map((name) => name.slice(group.length).split(".")[0] as string))];
}

function among(names: string[], key: string): string | undefined {
  return names.find((name) => foldKey(name) === foldKey(key));
}

export function isRepoSetting(key: string): boolean {
  return among(namesIn(REPO_SETTINGS), key) !== undefined;
}

function adviceOn(key: string, names: string[], isTop: boolean): string {
  if (isTop && isRepoSetting(key)) return "belongs under defaults or under a repo. Indent it there";
  if (!isTop && among(namesIn(HOST_SETTINGS), key)) return "is a setting of the whole host. Move it to the top level";
  const near = nearest(key, isTop ? [...names, "defaults", "repos"] : names);
  if (near) return `is not a setting. Did you mean ${near}?`;
  return names.length < 4 ? `is not one of ${names.join(", ")}` : "is not a setting. docs/settings.md lists them all";
}

/** `prefix` is what stands before each key in a message, such as `repos.web.`. */
export function readSection<Table extends Record<string, Setting>>(
  table: Table,
  entries: Entry[],
  prefix: string,
  root: string,
): Section<Table> {
  const values: Record<string, unknown> = {};
  const places = new Map<string, Place>();
  const faults: Fault[] = [];

  function readGroup(members: Entry[], group: string): void {
    const names = namesIn(table, group);
    for (const entry of members) {
      const place = { line: entry.line, path: prefix + group + entry.key };
      const name = among(names, entry.key);
      if (!name) {
        faults.push({ setting: null, message: say(place, adviceOn(entry.key, names, prefix === "")) });
        continue;
      }
      const key = group + name;
      const [earlier, setting] = [places.get(key), table[key]];
      places.set(key, place);
      if (earlier) faults.push({ setting: key, message: say(place, `is also set on line ${earlier.line}. Keep one`) });
      else if (!setting) readGroup(noting(faults, place, null, entry.entries) ?? [], `${key}.`);
      else noting(faults, place, key, () => Object.assign(values, { [key]: setting[0](entry.value(), root) }));
    }
  }

  readGroup(entries, "");
  return { values: values as Partial<Values<Table>>, places, faults };
}
