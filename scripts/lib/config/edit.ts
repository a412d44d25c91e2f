/** Changes the two files as a person would: whatever is not named stays, comments included. */
import { realpathSync } from "node:fs";
import { isCollection, isMap, isScalar, Pair, parseDocument, Scalar, YAMLMap } from "yaml";
import { ifPresent, readText, writeText } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import { UsageError } from "../rules/errors.ts";
import { foldKey } from "./document.ts";
import { scan } from "./env.ts";
import type { Typed } from "./readers.ts";

/** `weak` yields to a value that the file already has there. */
export type Edit = { path: string[]; value: Typed; comment?: string; weak?: boolean };

/** Repos' names are the user's own, so only the keys around them are folded. */
function pairIn(map: YAMLMap, name: string, exact: boolean): Pair | undefined {
  return map.items.find(({ key }) => (exact ? `${key}` === name : foldKey(`${key}`) === foldKey(name)));
}

/** The map that stands at a place, or a new one with the comments of the nothing that stood there. */
function asMap(node: unknown, path: string[]): YAMLMap {
  if (isMap(node)) return Object.assign(node, { flow: node.flow && node.items.length > 0 });
  if (node && !isScalar(node)) {
    throw new UsageError(`config/repos.yaml: ${path.join(".")} is an alias. Next: make this change by hand`);
  }
  const comments = isScalar(node) ? [node.commentBefore, node.comment].filter(Boolean) : [];
  return Object.assign(new YAMLMap(), { commentBefore: comments.join("\n") || undefined });
}

/** The text of `config/repos.yaml` after these edits. The text must be valid YAML. */
export function editConfig(text: string, edits: Edit[]): string {
  if (edits.length === 0) return text;
  const document = parseDocument<YAMLMap, false>(text.replaceAll("\u00a0", " ").replace(/\r\n?/g, "\n"), {
    schema: "failsafe",
    uniqueKeys: false,
  });
  const top = asMap(document.contents, []);
  document.contents = top;
  for (const { path, value, comment, weak } of edits) {
    let map = top;
    for (const [depth, name] of path.entries()) {
      const found = pairIn(map, name, depth === 1);
      const pair: Pair = found ?? new Pair(new Scalar(name));
      // A host's setting reads best above the repos.
      const repos = path.length === 1 ? map.items.indexOf(pairIn(map, "repos", false) as Pair) : -1;
      if (!found) map.items.splice(repos < 0 ? map.items.length : repos, 0, pair);
      if (!found && repos === 0) {
        const [key, next] = [pair.key, map.items[1]?.key] as [Scalar, Scalar];
        [key.commentBefore, next.commentBefore] = [next.commentBefore, undefined];
      }
      if (depth < path.length - 1) pair.value = map = asMap(pair.value, path.slice(0, depth + 1));
      else if (!found || !weak) {
        const old = isScalar(pair.value) || isCollection(pair.value) ? pair.value : null;
        const notes = { comment: old?.comment ?? (comment && ` ${comment}`), commentBefore: old?.commentBefore };
        pair.value = Object.assign(document.createNode(value, { flow: true }), notes);
      }
    }
  }
  const indent = /^( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2;
  const edited = document.toString({ indent, lineWidth: 0, flowCollectionPadding: false });
  return text.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited;
}

/** Either file may be a link into the user's dotfiles. */
export function writeThrough(path: string, text: string, mode?: number): void {
  writeText(ifPresent(() => realpathSync(path)) ?? path, text, mode);
}

function assignment(name: string, value: string): string {
  if (/^[\w/.,:@+=-]+$/.test(value)) return `${name}=${value}`;
  return /['\r\n]/.test(value) || value.startsWith("$PATH")
    ? `${name}="${value.replace(/["\\`]|\$(?!PATH:)/g, "\\$&").replaceAll("\n", "\\n")}"`
    : `${name}='${value}'`;
}

/** Sets variables in `config/env`. A value that starts with `$PATH` adds to the earlier ones; any other replaces them. */
export function setVariables(home: Home, vars: Record<string, string>): void {
  const text = readText(home.envFile) ?? "# Every tick and command reads this file, so cron and a terminal agree.\n";
  const replaced = [...scan(text)].flatMap((item) =>
    "name" in item && vars[item.name]?.startsWith("$PATH:") === false ? [item] : [],
  );
  const lines = text.replace(/(\r\n?|\n)$/, "").split(/\r\n?|\n/);
  const kept = lines.filter((_, at) => !replaced.some(({ line, last }) => line <= at + 1 && at < last));
  const added = Object.entries(vars).map(([name, value]) => assignment(name, value));
  writeThrough(home.envFile, `${[...kept, ...added].join("\n")}\n`, 0o600);
}
