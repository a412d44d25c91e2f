import { readTicket } from "../../scripts/lib/text/ticket/index.ts";

export const owner = { login: "owner", trusted: true };
export const stranger = { login: "stranger", trusted: false };
export const unknown = { login: "unknown", trusted: null };
export const [BEFORE, LABELLED, AFTER] = ["2026-03-01T09:00:00Z", "2026-03-01T10:00:00Z", "2026-03-01T11:00:00Z"];

export const comment = (by, body, edits = []) => ({ id: "c", by, at: AFTER, body, edits });

/** Issue 99 of acme/widgets, written and labelled by its owner unless `more` says otherwise. */
export function ticket(body, more = {}, github = "acme/widgets") {
  const labelled = { by: owner, at: LABELLED, id: "l" };
  const issue = { number: 99, title: "A title", body, url: "", open: true, labels: [], author: owner, labelled };
  return readTicket({ ...issue, edits: [], comments: [], links: [], hasSubIssues: false, ...more }, github);
}
