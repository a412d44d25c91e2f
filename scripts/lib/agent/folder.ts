/** Writing into the agent's folder from outside the sandbox, where an earlier attempt may have left links. */
import { lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Removes a link itself, never what it points to. */
function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}

/** Makes `folder/name` a new plain file. */
export function placeFile(folder: string, name: string, content: string): string {
  const path = join(folder, name);
  remove(path);
  writeFileSync(path, content, { flag: "wx", mode: 0o600 });
  return path;
}

/** Makes `path` a real folder that holds nothing but the entries to `keep`. */
export function placeFolder(path: string, keep: string[]): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) remove(path);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  for (const entry of readdirSync(path)) if (!keep.includes(entry)) remove(join(path, entry));
}
