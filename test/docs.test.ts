import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { HOST_SETTINGS, REPO_SETTINGS } from "../scripts/lib/config/table.ts";

const ROOT = join(import.meta.dir, "..");
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const glob = (pattern) => [...new Bun.Glob(pattern).scanSync(ROOT)];
const PAGES = ["README.md", ...glob("docs/*.md")];

const program = new Command("afk");
for (const file of glob("scripts/lib/cli/commands/*.ts")) (await import(join(ROOT, file))).register(program);

/** What is wrong with a command line, of which `words` follow `afk`. */
function faultsIn(words, command = program) {
  const [first = "", ...rest] = words;
  if (command.commands.length > 0 && /^[a-z]/.test(first)) {
    return first.split(/\\?\|/).flatMap((name) => {
      const found = command.commands.find((each) => each.name() === name);
      return found ? faultsIn(rest, found) : [`no command ${name}`];
    });
  }
  const known = ["--help", "--version", ...command.options.flatMap(({ long, short }) => [long, short])];
  const flags = words.flatMap((word) => /^\[?(--?[a-z][a-z-]*)/.exec(word)?.[1] ?? []);
  return flags.filter((flag) => !known.includes(flag)).map((flag) => `no flag ${flag}`);
}

function faultsOfLines(place, lines) {
  return lines.flatMap((line) => {
    const words = line
      .replace(/"[^"]*"|'[^']*'/g, "TEXT")
      .split(/ [|#>&]|; | {2}/)[0]
      .split(" ");
    return faultsIn(words).map((fault) => `${place}: afk ${line}: ${fault}`);
  });
}

function commandLinesIn(markdown) {
  const scripts = [...markdown.matchAll(/^```(?:sh|console)\n(.*?)^```/gms)].map(([, body]) => body).join("\n");
  return [...markdown.matchAll(/`afk ([^`\n]+)`/g), ...scripts.matchAll(/^(?:\$ )?afk (.+)$/gm)].map(
    ([, line]) => line,
  );
}

test("every command and flag in the docs exists", () => {
  expect(faultsOfLines("here", ["resume web", "plan --jsno", "cr list|frob"])).toHaveLength(3);
  expect(PAGES.flatMap((page) => faultsOfLines(page, commandLinesIn(read(page))))).toEqual([]);
});

test("every next command that a message names exists", () => {
  const faults = glob("scripts/**/*.ts").flatMap((file) => {
    const lines = [...read(file).matchAll(/Next: afk ([a-z][^`",.(\\]*)/g)].map(([, line]) => line);
    return faultsOfLines(file, lines);
  });
  expect(faults).toEqual([]);
});

test("every command and flag is in docs/commands.md", () => {
  const page = read("docs/commands.md");
  const leaves = (command, name) =>
    command.commands.length > 0
      ? command.commands.flatMap((each) => leaves(each, `${name} ${each.name()}`))
      : [{ command, name }];
  const missing = leaves(program, "afk").flatMap(({ command, name }) => {
    const row = page.split("\n").find((line) => line.startsWith(`| \`${name} `) || line.startsWith(`| \`${name}\``));
    return row
      ? command.options
          .filter(({ long, short }) => !row.includes(long) && !row.includes(`[${short}`))
          .map(({ long }) => `${name} ${long}`)
      : [name];
  });
  expect(missing).toEqual([]);
});

test("docs/settings.md lists exactly the settings that exist", () => {
  const page = read("docs/settings.md");
  const tables = page.slice(page.indexOf("## Host settings"), page.indexOf("## Values"));
  const listed = [...tables.matchAll(/^\| (`[^|]+)/gm)].flatMap(([, cell]) => cell.match(/[a-z_.]+(?=`)/g));
  const parents = (names) => [...new Set(names.map((name) => name.split(".")[0]))].sort();
  expect(parents(listed)).toEqual(parents(Object.keys({ ...HOST_SETTINGS, ...REPO_SETTINGS })));
});

test("every link between the pages leads somewhere, and the README leads to every page", () => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
  expect(glob("docs/*.md").filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});
