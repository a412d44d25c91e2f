import { mkdirSync, readFileSync, realpathSync, renameSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { ifPresent, listFolder, writeText } from "../../host/files.ts";
import type { Home } from "../../host/home.ts";
import { withLock } from "../../host/lock.ts";
import { codeOf, messageOf, Rejected } from "../../rules/errors.ts";
import { emptyPage, type Page, parsePage, renderPage, Unreadable } from "./page.ts";

/** `number` is 0 for a file whose name does not start with one. `twin` is another file with the same number. */
export type Slot = { number: number; path: string; archived: boolean; twin?: string };

export type Loaded = { page: Page; modified: number };

/** `archiveAs` moves the file into `closed/` under that name. */
export type Change = { page: Page; archiveAs?: string };

/** Sixty times what GitHub allows a body. */
const MAX_BYTES = 4 * 2 ** 20;
/** Editors' swap and backup files, afk's own drafts and a README are not issues. */
const IS_PAGE = /^(?![.#~]|readme\.).*\.(md|markdown|txt)$/i;
/** Bytes that are not UTF-8 would be lost in a rewrite. */
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function slotsIn(folder: string, archived: boolean): Slot[] {
  return listFolder(folder)
    .filter((name) => IS_PAGE.test(name))
    .map((name) => ({ number: Number(/^\d{1,9}(?!\d)/.exec(name)?.[0] ?? 0), path: `${folder}/${name}`, archived }));
}

function byNumber(slots: Slot[]): Map<number, Slot> {
  const numbered = new Map<number, Slot>();
  for (const slot of slots) {
    const first = numbered.get(slot.number);
    if (first) first.twin = slot.path;
    else numbered.set(slot.number, slot);
  }
  return numbered;
}

/** Throws `Unreadable`, also for a file that was moved since it was listed. */
export function load({ number, path, twin }: Slot): Loaded {
  const refuse = (cause: string): Unreadable => new Unreadable(path, 1, cause);
  if (number === 0) throw refuse("the file's name must start with a number that is free, as in 12-fix-login.md");
  if (twin) throw refuse(`${twin} has the same number. Rename one of them`);
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_BYTES) throw refuse("it must be a plain file of at most 4 MB");
    const text = UTF8.decode(readFileSync(path));
    if (text.includes("\0")) throw refuse("the file is not UTF-8 text. Save it as UTF-8");
    return { page: parsePage(path, text), modified: Math.min(Math.floor(stats.mtimeMs), Date.now()) };
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    const isEncoding = codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA";
    throw refuse(isEncoding ? "the file is not UTF-8 text. Save it as UTF-8" : messageOf(error));
  }
}

function save(path: string, page: Page): void {
  const text = renderPage(page);
  if (Buffer.byteLength(text) > MAX_BYTES) throw new Rejected(`${path} would be larger than the limit of 4 MB`);
  writeText(
    ifPresent(() => realpathSync(path)) ?? path,
    text,
    ifPresent(() => statSync(path).mode & 0o777) ?? undefined,
  );
}

/** One numbered series of files. Closed ones move to `closed/`, so that a tick never opens them. */
export function shelfOf(home: Home, repo: string, series: "issues" | "changes") {
  const folder = join(home.tracker(repo), series);
  const archive = join(folder, "closed");
  const locked = <T>(work: () => T): Promise<T> => withLock(home, `tracker-${repo}`, work);

  /** Open first: a file that is closed between the two listings is then seen twice, which is unknown, and never missed. */
  const all = (): Map<number, Slot> => byNumber([...slotsIn(folder, false), ...slotsIn(archive, true)]);

  function find(number: number): Slot {
    const slot = all().get(number);
    if (slot) return slot;
    const [noun, command] = series === "issues" ? ["issue", "issue"] : ["change request", "cr"];
    throw new Rejected(`${repo} has no ${noun} ${number}. Next: afk ${command} list ${repo}`);
  }

  return {
    all,
    find,
    current: (): Slot[] => [...byNumber(slotsIn(folder, false)).values()].sort((a, b) => a.number - b.number),

    /** `existing` runs under the lock, and can name a file that makes a new one needless. */
    add(suffix: string, fill: (page: Page) => Page, existing: () => number | undefined): Promise<number> {
      return locked(() => {
        const known = existing();
        if (known) return known;
        const number = [...all().keys()].reduce((a, b) => Math.max(a, b), 0) + 1;
        const path = join(folder, `${number}${suffix}.md`);
        save(path, fill(emptyPage(path)));
        return number;
      });
    },

    update(number: number, edit: (loaded: Loaded, slot: Slot) => Change): Promise<void> {
      return locked(() => {
        const slot = find(number);
        const loaded = load(slot);
        const { page, archiveAs } = edit(loaded, slot);
        if (renderPage(page) !== renderPage(loaded.page)) save(slot.path, page);
        if (!archiveAs || slot.archived) return;
        mkdirSync(archive, { recursive: true });
        renameSync(slot.path, join(archive, basename(archiveAs)));
      });
    },
  };
}
