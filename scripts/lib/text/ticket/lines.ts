/** An issue's `Verify:`, `Timeout:`, `Model:` and `Effort:` lines. */

import { EFFORTS, type IssueLines } from "../../rules/settings.ts";
import { DAY, MINUTE } from "../../rules/time.ts";
import { isModelName, parseDuration, spellModel } from "../../rules/values.ts";
import { legible } from "../safe.ts";
import type { Block } from "./markdown.ts";

/** `sets` is null for a line that cannot be used. `note` says why, or what to check in one that can. */
export type Line = { name: string; typed: string; sets: IssueLines | null; note?: string };
type Value = Pick<Line, "sets" | "note">;

export const MAY_HOLD_LINE = /verif|time.?out|model|effort/i;
const LINE =
  /^(\[[ x]\] )?(?:\p{Extended_Pictographic}\ufe0f? ?)?([*_]{0,3})(verify|timeout|model|effort)(\2 ?:|:\2| ?:)(.*)$/iu;
/** A line that was likely meant as one. It gets a warning, where its value would have been usable. */
const NEAR_MISS =
  /^[*_`]{0,3}(verif(?:y|ication)|time[ -]?out|model|effort)(?: (?:with|using|via|command|cmd|level))?[*_]{0,3}(?: ?[:：=]| [—–-] )[*_]{0,3}(.*)$/i;
/** Between two settings on one line. A span is matched first, so that nothing inside a command divides it. */
const DIVIDER =
  /`[^`]*`|"[^"]*"|'[^']*'|(<br>|(?:[,;]| [|·•/]|(?<=`)) (?=[*_]{0,2}(?:verify|timeout|model|effort)[*_]{0,2}:))/gi;
const SPAN = /^(`+)(?!`)(.+?)(?<!`)\1(?!`)(.*)$/;
const ANOTHER_SPAN = /^[\s,;&|+]*(?:(?:and|then|or|plus|also|run|followed by) )*`/i;
const TOOL =
  /^(?:npm|npx|pnpm|yarn|bunx?|node|deno|tsc|jest|vitest|eslint|biome|turbo|nx|make|just|task|cmake|ctest|ninja|bazel|cargo|go|zig|swift|dotnet|mvn|gradle|sbt|mix|stack|cabal|dune|python[\d.]*|pytest|tox|nox|uvx?|poetry|hatch|ruff|mypy|ruby|rake|rails|rspec|bundle|php|phpunit|composer|dart|flutter|docker|nix|mise|git|sh|bash|zsh|bats|shellcheck|cd|env|test|true|false|exit|echo|cat|ls|grep|diff|sleep|touch)(?: |$)/;
const SHELL = /^(?:[\w.~-]*\/|\w+=|[[(!$]|[\w-]+\.\w+(?: |$))| --?[a-z]|&&|\|/;
const ENGLISH =
  /(?:^| )(?:the|that|is|are|should|must|it|and|sure|with|by|when|passes|works|manually)(?: |$)|\w\.$|[:\\]$/i;
/** A remark after a bare command, or what an editor made of its quotes and dashes. */
const NOT_SHELL = /[“”‘’–—]|\w \([^)]{0,200}\)$/;
const LONGEST_TIMEOUT = 7 * DAY;

const READERS: Record<string, (value: string, cut: boolean) => Value> = {
  Verify: readVerify,
  Timeout: (value) => readTimeout(withoutNote(value)),
  Model: (value) => readModel(withoutNote(value)),
  Effort: (value) => readEffort(withoutNote(value)),
};

export function readLines(blocks: Block[]): Line[] {
  return blocks.flatMap((block, index) => {
    if (!MAY_HOLD_LINE.test(block.text)) return [];
    // An issue form puts a field's name in a heading, and its value below.
    if (block.kind === "heading" && /^\w+$/.test(block.text))
      return nearMiss(`${block.text}: ${blocks[index + 1]?.text ?? ""}`);
    const lines = block.cells.length ? [block.cells.slice(0, 2).join(": ")] : block.text.split("\n");
    const rawLines = legible(block.raw).split("\n");
    const whole = new Set(rawLines.map((line) => line.split("<!--", 1)[0]?.trim()));
    return lines.flatMap((line) => {
      const cut = !whole.has(line.trim());
      return settingsOn(line.trim()).flatMap((typed) => readLine(typed.trim(), block, cut));
    });
  });
}

/** `Model: opus, Effort: high` is two lines. */
function settingsOn(line: string): string[] {
  return LINE.test(line) ? line.replace(DIVIDER, (found, divider) => (divider ? "\n" : found)).split("\n") : [line];
}

function nearMiss(typed: string): Line[] {
  const [, word = "", rest = ""] = NEAR_MISS.exec(typed.replace(/<\/?(?:b|strong|code)>/gi, "")) ?? [];
  const name = Object.keys(READERS).find((name) => word.toLowerCase().startsWith(name.slice(0, 4).toLowerCase()));
  const value = (typed.startsWith("`") ? rest.replace(/`$/, "") : rest).trim();
  if (!name || !READERS[name]?.(value, false).sets) return [];
  return [{ name, typed, ...unusable(`to set it, start a line with "${name}:" and put the value after it`) }];
}

function readLine(typed: string, block: Block, cut: boolean): Line[] {
  const [, checkbox, emphasis = "", word, colon = "", rest = ""] = LINE.exec(typed) ?? [];
  if (!word) return nearMiss(typed);
  const name = word.charAt(0).toUpperCase() + word.slice(1).toLowerCase();
  // In `**Verify: npm test**` the emphasis closes after the value.
  const wrapped = emphasis && !colon.includes(emphasis) && rest.endsWith(emphasis);
  const value = (wrapped ? rest.slice(0, -emphasis.length) : rest).trim();
  // A reply that quotes a stranger must not make the stranger's line count.
  if (block.quote) return [{ name, typed, ...unusable("it is in a quote; write it on a line of its own") }];
  if (checkbox || block.cells.length) {
    const place = checkbox ? "a checklist" : "a table";
    return block.kind === "header"
      ? []
      : [{ name, typed, ...unusable(`it is in ${place}; write it on a line of its own`) }];
  }
  return [{ name, typed, ...(READERS[name]?.(value, cut) ?? unusable("it is not a setting")) }];
}

function unusable(note: string): Value {
  return { sets: null, note };
}

/** `cut`: part of the line was markup, as in `sort <in >out`, so what is left is not the command that was typed. */
function readVerify(value: string, cut: boolean): Value {
  const [, , span, note = ""] = SPAN.exec(value) ?? [];
  const verify = (span ?? value).trim().replace(/^\$ +/, "");
  const isCommand = TOOL.test(verify) || SHELL.test(verify);
  if (/^(?:none|n\/a)$/i.test(verify))
    return unusable("an issue cannot turn the gate off; name a command or remove the line");
  if (/^<[^<>]*>$/.test(verify)) return unusable("it is a placeholder; put the command in its place");
  if (span === undefined) {
    const unquoted = verify.replace(/"[^"]*"|'[^']*'/g, "''");
    const isProse = ENGLISH.test(unquoted) || NOT_SHELL.test(unquoted) || verify.includes("`");
    if (isCommand && !cut && !isProse) return { sets: { verify } };
  } else if (ANOTHER_SPAN.test(note)) {
    return unusable("it holds several commands; join them with && inside one pair of backticks");
  } else if (verify && (isCommand || !/^ (?!passes|succeeds|and |plus )[a-z]/.test(note))) return { sets: { verify } };
  return unusable("it does not read as a command; put the command in backticks, straight after the colon");
}

/** The value alone, from the likes of "`opus` (it is a rework)". */
function withoutNote(value: string): string {
  const [first = ""] = value.split(/ [(—–#-]|[,;] (?!\d)|\.(?: |$)/, 1);
  return first.replace(/[`*"']/g, "").trim();
}

function readTimeout(value: string): Value {
  const seconds = /^\d+$/.test(value);
  const timeout = parseDuration(seconds ? `${value}s` : value);
  if (!timeout || timeout > LONGEST_TIMEOUT)
    return unusable("write a time above zero and up to 7d, such as 90m or 1h30m");
  if (seconds && timeout < 5 * MINUTE) return { sets: { timeout }, note: `means seconds; for minutes write ${value}m` };
  return { sets: { timeout } };
}

function readModel(value: string): Value {
  const model = spellModel(value);
  // `Model: User` and `Model: Pixel7` are about the product.
  const usable = isModelName(model) && !/^[A-Z]\w*$|^(?:none|n\/a|tbd)$/.test(model);
  return usable ? { sets: { model } } : unusable("write a model's alias or id, such as sonnet");
}

function readEffort(value: string): Value {
  const effort = EFFORTS.find((level) => level === value.toLowerCase());
  return effort ? { sets: { effort } } : unusable(`write one of ${EFFORTS.join(", ")}`);
}
