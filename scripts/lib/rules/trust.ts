import type { Actor, Comment, Issue } from "./issue.ts";

/** Why the title and body are not approved, as a clause that ends with what to do; null when they are. */
export function whyUntrusted({ labelled, edits }: Issue): string | null {
  if (!labelled) return "nobody is on record as adding the ready label; have someone with write access add it";
  if (labelled.by.trusted === null) return accessUnknown(labelled.by);
  if (!labelled.by.trusted) {
    return `the ready label was added by ${labelled.by.login}, who has no write access; remove it and add it again yourself, or list them under trusted`;
  }
  // Times have whole seconds, so an edit in the label's second may have come after it. So may one with no readable time.
  const unseen = edits.filter(({ by, at }) => !by.trusted && !(Date.parse(at) < Date.parse(labelled.at)));
  const edit = unseen.find(({ by }) => by.trusted === false) ?? unseen[0];
  if (!edit) return null;
  if (edit.by.trusted === null) return accessUnknown(edit.by);
  return `${edit.by.login} edited it after the ready label was added; read it, then remove the label and add it again`;
}

/** An author or editor who is not known to be trusted, a definite stranger first; null when there is none. */
export function outsiderOf(writing: Issue | Comment): Actor | null {
  const writers = ["author" in writing ? writing.author : writing.by, ...writing.edits.map((edit) => edit.by)];
  return writers.find(({ trusted }) => trusted === false) ?? writers.find(({ trusted }) => !trusted) ?? null;
}

export function accessUnknown({ login }: Actor): string {
  return `whether ${login} has write access could not be read; if this lasts, check the token with afk doctor`;
}
