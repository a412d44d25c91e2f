import { chmodSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { readText } from "../host/files.ts";
import type { Home } from "../host/home.ts";
import { messageOf } from "../rules/errors.ts";

type Assignment = { line: number; last: number; name: string; value: string; quote: string };
type Unusable = { line: number; cause: string };

const NAME = /^\s*(?:export\s+)?([A-Za-z_][\w.-]*)\s*=(.*)$/s;
const CLOSED = { '"': /^((?:[^"\\]|\\.)*)"(.*)$/s, "'": /^([^']*)'(.*)$/s };
const HOME = /^(~|\$HOME|\$\{HOME\})(?=\/|$)/;

/** A quoted value, such as a private key, may span lines. */
export function* scan(text: string): Generator<Assignment | Unusable> {
  const lines = text.replace(/^\uFEFF/, "").split(/\r\n?|\n/);
  for (let at = 0; at < lines.length; at++) {
    const [line, source] = [at + 1, lines[at] as string];
    if (/^\s*(#|$)/.test(source)) continue;
    const [, name, rest = ""] = NAME.exec(source) ?? [];
    const quote = rest.trimStart()[0];
    if (!name || /[\0\ufffd]/.test(source)) yield { line, cause: "is not NAME=value in UTF-8 text" };
    else if (quote !== '"' && quote !== "'")
      yield { line, last: line, name, value: rest.replace(/\s#.*/s, "").trim(), quote: "" };
    else {
      const parts = [rest.trimStart().slice(1)];
      let end = at;
      while (end + 1 < lines.length && !CLOSED[quote].test(parts.at(-1) as string)) parts.push(lines[++end] as string);
      const [, inner, after = ""] = CLOSED[quote].exec(parts.join("\n")) ?? [];
      if (inner === undefined || !/^\s*;?\s*(#|$)/.test(after) || inner.includes("\0")) {
        yield { line, cause: "has a quote that is not closed at the end of its value" };
        continue;
      }
      at = end;
      const value = quote === "'" ? inner : inner.replace(/\\([n"\\$`])/g, (_, char) => (char === "n" ? "\n" : char));
      yield { line, last: end + 1, name, value, quote };
    }
  }
}

/** The assignments of a `.env` file, with nothing expanded. Other lines are passed over; the last of a name wins. */
export function parseEnv(text: string): Record<string, string> {
  return Object.fromEntries([...scan(text)].flatMap((item) => ("name" in item ? [[item.name, item.value]] : [])));
}

/** Each folder once, because a tick's children read the file again on top of its result. */
function expandPath(value: string, inherited: string): string {
  const folders = value.split(":").flatMap((part) => (/^\$(PATH|\{PATH\})$/.test(part) ? inherited.split(":") : part));
  return [...new Set(folders.filter(Boolean).map((folder) => folder.replace(HOME, homedir)))].join(":");
}

/** What a shell would have made of the line, or why that cannot be known without one. */
function expand(item: Assignment, path: string): Assignment | Unusable {
  const { line, name, value, quote } = item;
  if (/^[“”‘’]/.test(value)) return { line, cause: "has curly quotes. Use straight ones" };
  if (name === "PATH") {
    const folders = expandPath(value, path);
    if (folders && !/(^|:)[~$`]/.test(folders)) return { ...item, value: folders };
    return { line, cause: "must list PATH's folders in full: only ~, $HOME and $PATH are expanded" };
  }
  if (quote === "'") return item;
  const expanded = value.replace(HOME, homedir);
  if (!/^(`|\$[A-Z_])|\$[({]/.test(expanded)) return { ...item, value: expanded };
  return {
    line,
    cause: "needs a shell, and none reads this file. Write the value itself, in single quotes if it holds $",
  };
}

/** Reads `config/env`. Never throws, and no problem repeats a value. `process.env` is left to the caller. */
export function loadEnv(
  home: Home,
  path = process.env.PATH ?? "",
): { vars: Record<string, string>; problems: string[] } {
  const vars: Record<string, string> = {};
  const problems: string[] = [];
  try {
    const text = readText(home.envFile);
    for (const found of scan(text ?? "")) {
      const item = "name" in found ? expand(found, vars.PATH ?? path) : found;
      if ("name" in item) vars[item.name] = item.value;
      else problems.push(`config/env:${item.line}: the line ${item.cause}`);
    }
    if (text !== null && statSync(home.envFile).mode & 0o077) chmodSync(home.envFile, 0o600);
  } catch (error) {
    problems.push(`config/env must be a file of your own with mode 0600: ${messageOf(error)}`);
  }
  return { vars, problems };
}
