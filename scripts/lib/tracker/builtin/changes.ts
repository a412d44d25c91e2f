import type { Home } from "../../host/home.ts";
import { messageOf, Rejected } from "../../rules/errors.ts";
import type { RepoSettings, Source } from "../../rules/settings.ts";
import { iso } from "../../rules/time.ts";
import type { NewPull, Once } from "../tracker.ts";
import { type ChangeRequest, closedBy, parseChange, suffixOf } from "./change-file.ts";
import { issuesOf } from "./issues.ts";
import { escapeText, type Note, withNote } from "./notes.ts";
import { type Page, quote, withFields } from "./page.ts";
import { load, type Slot, shelfOf } from "./shelf.ts";

export type Changes = ReturnType<typeof changesOf>;

/** The change requests' files. What the remote says about them is in `sync.ts`. */
export function changesOf(home: Home, source: Source & Partial<Pick<RepoSettings, "base_branch">>) {
  const shelf = shelfOf(home, source.name, "changes");
  const read = (slot: Slot): ChangeRequest => parseChange(slot, load(slot));

  /** Lowest number first, with a message for each file that cannot be read. */
  function list(wanted: (slot: Slot) => boolean): { changes: ChangeRequest[]; problems: string[] } {
    const [changes, problems]: [ChangeRequest[], string[]] = [[], []];
    for (const slot of [...shelf.all().values()].filter(wanted).sort((a, b) => a.number - b.number)) {
      try {
        changes.push(read(slot));
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    return { changes, problems };
  }

  /** Newest first. Throws when a file that is named for this branch cannot be read. */
  function from(branch: string): ChangeRequest[] {
    const isNamed = ({ path }: Slot): boolean => path.endsWith(`${suffixOf(branch)}.md`);
    const named = [...shelf.all().values()].filter(isNamed).map(read);
    const byHand = list((slot) => !slot.archived && !isNamed(slot)).changes;
    return [...named, ...byHand].filter((change) => change.branch === branch).sort((a, b) => b.number - a.number);
  }

  /** Does nothing once the request is settled, since the values were worked out before the lock was taken. */
  function set(number: number, values: Record<string, string | null>): Promise<void> {
    return shelf.update(number, ({ page }, slot) => ({ page: slot.archived ? page : withFields(page, values) }));
  }

  function retarget(number: number, base: string): Promise<void> {
    return set(number, { base: quote(base) });
  }

  function archive({ number, branch }: ChangeRequest): Promise<void> {
    return shelf.update(number, ({ page }) => ({
      page: withFields(page, { state: null }),
      archiveAs: `${number}${suffixOf(branch)}.md`,
    }));
  }

  return {
    list,
    from,
    set,
    retarget,
    archive,
    view: (number: number): ChangeRequest => read(shelf.find(number)),

    /** Throws when any open file cannot be read, since it might be one of them. */
    into(base: string): number[] {
      const open = shelf.current().map(read);
      return open.filter((change) => change.state === "open" && change.base === base).map(({ number }) => number);
    },

    add(pull: NewPull, commits: { head: string; from: string }): Promise<number> {
      const names = { title: quote(pull.title), branch: quote(pull.head), base: quote(pull.base) };
      const fields = { ...names, draft: `${pull.draft}`, created: iso(Date.now()), ...commits };
      const fill = (page: Page): Page => ({ ...withFields(page, fields), rest: [...escapeText(pull.body), ""] });
      return shelf.add(suffixOf(pull.head), fill, () => from(pull.head).find(({ state }) => state === "open")?.number);
    },

    comment(number: number, kind: Note["kind"], body: string, once?: Once): Promise<void> {
      return shelf.update(number, ({ page }) => ({ page: withNote(page, kind, body, once) }));
    },

    /** Does what follows a merge. The file moves last, so that whatever is cut short is done again. */
    async settleMerged(change: ChangeRequest, defaultBranch: string | null): Promise<void> {
      await set(change.number, { head: change.head || null, merging: null, merged: change.mergeCommit });
      for (const child of list(({ archived }) => !archived).changes) {
        if (child.state === "open" && child.base === change.branch) await retarget(child.number, change.base);
      }
      const issues = issuesOf(home, source);
      // In an ordinary clone the default branch is whichever its owner has checked out.
      const delivers = change.base === defaultBranch || change.base === source.base_branch;
      for (const issue of delivers ? closedBy(change) : []) {
        await issues.close(issue).catch((error) => {
          if (!(error instanceof Rejected)) throw error;
        });
      }
      await archive(change);
    },
  };
}
