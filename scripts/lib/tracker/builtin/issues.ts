import type { Home } from "../../host/home.ts";
import { messageOf } from "../../rules/errors.ts";
import type { Issue } from "../../rules/issue.ts";
import type { Labels, Source } from "../../rules/settings.ts";
import { iso } from "../../rules/time.ts";
import type { Once } from "../tracker.ts";
import { brokenIssue, type IssueFile, parseIssue, spellLabel } from "./issue-file.ts";
import { escapeText, withNote } from "./notes.ts";
import { type Page, quote, withFields } from "./page.ts";
import { type Change, load, type Slot, shelfOf } from "./shelf.ts";

export type Issues = ReturnType<typeof issuesOf>;

function labelList(labels: string[]): string {
  return `[${[...new Set(labels)].map(quote).join(", ")}]`;
}

/**
 * A ready label typed by hand dates from the file's last change. The `labelled` line pins that time, so that a later
 * edit of the text is not taken for the label being added again, which would requeue a parked issue.
 */
function isStampStale({ issue, stamp }: IssueFile): boolean {
  return !issue.problem && stamp !== (issue.labelled?.at ?? null);
}

export function issuesOf(home: Home, { name, labels: own }: Source) {
  const shelf = shelfOf(home, name, "issues");

  function read(slot: Slot): IssueFile {
    try {
      return parseIssue(slot, load(slot), own);
    } catch (error) {
      return brokenIssue(slot, own, messageOf(error));
    }
  }

  /** Every rewrite moves the file's time, so every rewrite pins the label's first. */
  function update(number: number, edit: (page: Page, file: IssueFile) => Change = (page) => ({ page })): Promise<void> {
    return shelf.update(number, (loaded, slot) => {
      const file = parseIssue(slot, loaded, own);
      const labelled = file.issue.labelled?.at ?? null;
      return edit(isStampStale(file) ? withFields(loaded.page, { labelled }) : loaded.page, file);
    });
  }

  /** Lowest number first. Without `closed`, the files in `closed/` are not opened. */
  function list(closed = false): IssueFile[] {
    const slots = [...shelf.all().values()].filter(({ archived }) => closed || !archived);
    return slots.sort((a, b) => a.number - b.number).map(read);
  }

  return {
    list,
    view: (number: number): IssueFile => read(shelf.find(number)),

    /** With `tidy`, a label that was taken off by hand loses its time, so that putting it back is a new event. */
    async ready(tidy: boolean): Promise<Issue[]> {
      const files = shelf.current().map(read);
      const unlabelled = tidy ? files.filter((file) => file.stamp && isStampStale(file)) : [];
      for (const { issue } of unlabelled) await update(issue.number);
      const ready = files.map(({ issue }) => issue).filter(({ open, labels }) => open && labels.includes(own.ready));
      const slots = ready.length > 0 ? shelf.all() : null;
      return ready.map((issue) => {
        const slot = slots?.get(issue.number);
        return slot?.twin ? read(slot).issue : issue;
      });
    },

    async pinned(number: number): Promise<Issue | null> {
      const slot = shelf.all().get(number);
      if (!slot) return null;
      const file = read(slot);
      if (isStampStale(file)) await update(number);
      return file.issue;
    },

    /** One listing for any number of look-ups. */
    lookUp(): (number: number) => IssueFile | null {
      const slots = shelf.all();
      return (number) => (slots.has(number) ? read(slots.get(number) as Slot) : null);
    },

    add(title: string, body: string, typed: string[], once?: Once): Promise<number> {
      const labels = typed.map((label) => spellLabel(label, own));
      const key = once ? encodeURIComponent(once.key) : null;
      const fill = (page: Page): Page => {
        const labelled = labels.includes(own.ready) ? iso(Date.now()) : null;
        const fields = { title: quote(title), labels: labelList(labels), labelled, key: key && quote(key) };
        return { ...withFields(page, fields), rest: [...escapeText(body), ""] };
      };
      return shelf.add("", fill, () =>
        key ? list(once?.again).find((file) => file.key === key)?.issue.number : undefined,
      );
    },

    setLabel(number: number, which: keyof Labels): Promise<void> {
      return update(number, (page, { issue }) => {
        const kept = issue.labels.filter((label) => label === own[which] || !Object.values(own).includes(label));
        const labelled = which === "ready" ? (issue.labelled?.at ?? iso(Date.now())) : null;
        return { page: withFields(page, { labels: labelList([...kept, own[which]]), labelled }) };
      });
    },

    comment(number: number, body: string, once: Once): Promise<void> {
      return update(number, (page) => ({ page: withNote(page, "afk", body, once) }));
    },

    /** An issue that is already closed stays as it was closed. */
    close(number: number, as: "completed" | "dropped" = "completed"): Promise<void> {
      return update(number, (page, { issue }) => ({
        page: issue.open ? withFields(page, { status: null, state: as === "dropped" ? as : null }) : page,
        archiveAs: page.path,
      }));
    },
  };
}
