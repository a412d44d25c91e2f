/** What no gate can see when branches are merged together. */

/** `gained` are the files that the base branch got after this branch had started. */
type Branch = { issue: number; added: string[]; gained?: string[] };
type DocLine = { path: string; line: number; text: string };

/** Folders whose numbers are a sequence. Elsewhere only zero-padded numbers are: `404.html` is not one. */
const SEQUENCE_FOLDER = /migrat|(?:^|\/)(?:adrs?|decisions?|rfcs?|versions|changelog|schema|drizzle|sql)(?:\/|$)/i;
/** `0007_x.sql`, `ADR-12-x.md`, Flyway's `V1_2__x.sql`. */
const NUMBERED = /^(?:v(\d+(?:[._]\d+)*)__|(adr|rfc)?[-_ ]?(\d+)(?:[-_. ]|$))/i;
/** A day is shared honestly. A timestamp to the second is a version, and is not matched. */
const DATE = /^(?:19|20)\d\d(?:[-_.]\d\d(?!\d)|[01]\d[0-3]\d(?!\d))/;
const FUTURE =
  /\b(?:will|won['’]t|shall|going to|not yet|to be (?:added|done|built|implemented|fixed)|to come|todo|tbd|planned|upcoming|coming|pending|future|later|until|tracked (?:in|by)|deferred|(?:once|when|after) \S+(?: \S+)? (?:lands|merges|ships|is (?:merged|done)))\b/i;
const ISSUE = /(?:(?<![\w/&])#|\b(?:GH-|(?:issue|ticket) |issues\/))(\d+)\b/gi;

/** One sentence for each number taken twice, path created twice, and doc line that still looks forward to an issue. */
export function findOversights(branches: Branch[], docLines: DocLine[]): string[] {
  const files = branches.flatMap(({ issue, added }) => addedBy(`#${issue}`, added));
  const withBase = branches.flatMap(({ issue, added, gained = [] }) =>
    numbersTakenTwice([...addedBy("The base branch", gained), ...addedBy(`#${issue}`, added)]),
  );
  return [...numbersTakenTwice(files), ...withBase, ...pathsCreatedTwice(files), ...staleLines(branches, docLines)];
}

type Added = { who: string; path: string };

function addedBy(who: string, paths: string[]): Added[] {
  return [...new Set(paths)].map((path) => ({ who, path }));
}

function numbersTakenTwice(files: Added[]): string[] {
  const numbered = files.flatMap(({ who, path }) => numbersIn(path).map((place) => ({ who, ...place })));
  const groups = Map.groupBy(numbered, ({ folder, number }) => `${Number(number) || number} in ${folder}`);
  return [...groups].flatMap(([place, takers]) => {
    // One entry an issue, since an up and a down file share their number on purpose.
    const each = [...new Map(takers.toReversed().map((taker) => [taker.who, taker])).values()].reverse();
    const stems = new Set(takers.map(({ name }) => name.replace(/(?:[._-](?:up|down))?\.\w+$/, "")));
    if (each.length < 2 || stems.size < 2) return [];
    return [`${listed(each.map(({ who, name }) => `${who} (${name})`))} each take number ${place}.`];
  });
}

/** The numbered entry on a path: the file, or a folder of its own as Prisma and Diesel make. */
function numbersIn(path: string): { folder: string; name: string; number: string }[] {
  const names = path.split("/");
  return names.flatMap((name, depth) => {
    const [, version, prefix, digits = ""] = NUMBERED.exec(name) ?? [];
    const number = version ?? digits;
    if (!number || DATE.test(name)) return [];
    const folder = `${names.slice(0, depth).join("/") || "."}/`;
    const inSequence = version || prefix || /^0\d\d/.test(digits) || SEQUENCE_FOLDER.test(folder);
    return inSequence ? [{ folder, name, number: version ? `V${version.replaceAll("_", ".")}` : number }] : [];
  });
}

function pathsCreatedTwice(files: Added[]): string[] {
  return [...Map.groupBy(files, ({ path }) => path)]
    .filter(([, makers]) => makers.length > 1)
    .map(([path, makers]) => `${listed(makers.map(({ who }) => who))} each create ${path}.`);
}

function staleLines(branches: Branch[], docLines: DocLine[]): string[] {
  const delivered = new Set(branches.map(({ issue }) => issue));
  return docLines.flatMap(({ path, line, text }) => {
    const named = text
      .split(/(?<=[.!?])\s+(?=[A-Z])(?!See\b)/)
      .filter((sentence) => FUTURE.test(sentence))
      .flatMap((sentence) => [...sentence.matchAll(ISSUE)].map(([, number]) => Number(number)));
    const issues = [...new Set(named)].filter((issue) => delivered.has(issue)).map((issue) => `#${issue}`);
    return issues.length ? [`${path}:${line} speaks of ${listed(issues)} in the future tense.`] : [];
  });
}

function listed(items: string[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items.join("");
}
