import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { branchProblem, patternProblem } from "../rules/branch.ts";
import { nearest } from "../rules/nearest.ts";
import { DAY } from "../rules/time.ts";
import { isModelName, parseDuration, spellModel } from "../rules/values.ts";

/** A value as it was typed: YAML's own types are off, so `true` can be a command and `1.10` a branch. */
export type Typed = string | string[];

/** `root` is AFK_HOME. Throws `BadValue`. */
export type Reader<T> = (typed: Typed, root: string) => T;

/** Its message is a clause that follows the setting's name. */
export class BadValue extends Error {}

export function refuse(clause: string): never {
  throw new BadValue(clause);
}

function show(value: string): string {
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
}

/** Reads one piece of text, which is never empty. */
export function single<T>(read: (text: string, root: string) => T): Reader<T> {
  return (typed, root) => {
    if (typeof typed !== "string")
      refuse("takes one value, not a list. If the brackets are part of it, put it in quotes");
    if (!typed.trim()) refuse("has no value. Give it one, or remove the line");
    if (typed.includes("\0")) refuse("holds a NUL character");
    if (typed.includes("\ufffd")) refuse("is not UTF-8 text. Save the file as UTF-8");
    return read(typed.trim(), root);
  };
}

function says(typed: Typed, words: RegExp): boolean {
  return typeof typed === "string" && words.test(typed.trim());
}

export function optional<T>(read: Reader<T>): Reader<T | null> {
  return (typed, root) => (says(typed, /^(none|null|~)$/i) ? null : read(typed, root));
}

/** One value stands for a list of one. `separator` also splits it, where no item can hold that character. */
export function listOf<T>(read: Reader<T>, separator?: RegExp): Reader<T[]> {
  return (typed, root) => {
    if (says(typed, /^(none|null|)$/i)) return [];
    const items = [typed].flat().flatMap((item) => (separator ? item.split(separator).filter(Boolean) : item));
    return [...new Set(items.map((item) => read(item, root)))];
  };
}

export const text = single((value) => value);

/** Null for `none`. YAML's ways to write nothing are refused, so that no gate is turned off by accident. */
export const command = single((value) => {
  if (/^(null|~)$/i.test(value)) refuse("has no value. Give it a command, or write none");
  if (/^[“”‘’]/.test(value)) refuse("starts with a curly quote. Use a straight one");
  return /^none$/i.test(value) ? null : value;
});

export function oneOf<T extends string>(choices: readonly T[]): Reader<T> {
  return single((value) => {
    const choice = choices.find((each) => each.toLowerCase() === value.toLowerCase());
    if (choice) return choice;
    const near = nearest(value, choices);
    return refuse(`is ${show(value)}, not one of ${choices.join(", ")}${near ? `. Did you mean ${near}?` : ""}`);
  });
}

export const flag = single((value, root) => {
  if (/^(yes|y|on|1)$/i.test(value)) return true;
  if (/^(no|n|off|0|none)$/i.test(value)) return false;
  return oneOf(["true", "false"])(value, root) === "true";
});

export function count(least: number): Reader<number> {
  return single((value) => {
    const number = /^\+?\d{1,6}(\.0)?$/.test(value) ? Number(value) : -1;
    return number >= least ? number : refuse(`is ${show(value)}, not a whole number of ${least} or more`);
  });
}

export const dollars = single((value) => {
  const amount = Number(/^(?:US\$|USD|\$)? ?(\d{1,9}(?:\.\d+)?|\.\d+) ?(?:USD|\$|dollars?)?$/i.exec(value)?.[1]);
  return amount > 0 ? amount : refuse(`is ${show(value)}, not an amount of US dollars above 0, such as 5 or $12.50`);
});

/** Any length of time, zero included. */
export const period = single((value) => {
  const length = /^0+ ?[smhd]?$/i.test(value) ? 0 : parseDuration(value);
  return length ?? refuse(`is ${show(value)}, not a duration with its unit, such as 90s, 45m or 1h30m`);
});

/** A longer wait overflows a timer, which then fires at once. */
const LONGEST_LIMIT = 24 * DAY;

export const timeLimit: Reader<number> = (typed, root) => {
  const length = period(typed, root);
  return length > 0 && length <= LONGEST_LIMIT ? length : refuse("must be above zero and at most 24d");
};

export const path = single((value, root) => {
  const [, rest] = /^(?:~|\$HOME|\$\{HOME\})(\/.*|)$/.exec(value) ?? [];
  if (rest !== undefined) return resolve(join(homedir(), rest));
  if (/^[~$]/.test(value)) refuse(`is ${show(value)}, but only ~ and $HOME are expanded. Write the path in full`);
  return resolve(root, value);
});

export const glob = single((value) =>
  /^[/~]|(^|\/)\.\.(\/|$)/.test(value) ? refuse(`holds ${show(value)}, which is not inside seed_from`) : value,
);

export const model = single((value) =>
  isModelName(value) ? spellModel(value) : refuse(`is ${show(value)}, not a model's name such as sonnet`),
);

export const branch = single((value) => {
  const problem = branchProblem(value);
  return problem ? refuse(problem) : value;
});

export const branchPattern = single((value) => {
  const pattern = value.replaceAll("<n>", "<N>");
  const problem = patternProblem(pattern);
  return problem ? refuse(problem) : pattern;
});

export const label = single((value) => {
  if (value.includes(",")) refuse("holds a comma, which trackers read as two labels");
  return value.length > 50 || /\p{Cc}/u.test(value) ? refuse("must be one line of at most 50 characters") : value;
});

export const login = single(
  (value) => /^@?([\w.-]+(?:\[bot\])?)$/.exec(value)?.[1] ?? refuse(`holds ${show(value)}, which is not a login`),
);

/** Never repeats the value, which may be the secret itself. */
export const variable = single((value) => {
  const name = /^\$?([A-Za-z_]\w*)$/.exec(value)?.[1];
  return name && !/^(gh[pousr]_|github_pat_)\w{20}/.test(name)
    ? name
    : refuse("takes only the name of a variable. Its value goes in config/env");
});
