/** Tells the tracker what it is owed, once, however long it was down. */
import { basename } from "node:path";
import { readPart } from "../host/files.ts";
import { withLock } from "../host/lock.ts";
import { Rejected } from "../rules/errors.ts";
import { type EndedRow, KINDS, OUTCOMES } from "../rules/run.ts";
import type { Owed, Update } from "../rules/state.ts";
import { firstRunFiles, readBrief, readOutbox, readVerdict } from "../session/contract.ts";
import type { Tracker } from "../tracker/tracker.ts";
import { type Engine, forEach } from "./engine.ts";

type Letter = Omit<Update, "comments"> & { comments: { key: string; body: string }[] };

const LOG_BYTES = 16 * 1024;

async function letterFor(engine: Engine, tracker: Tracker, row: EndedRow, issue: number): Promise<Letter> {
  const { follows } = KINDS[row.kind];
  const label = OUTCOMES[row.outcome].label ?? undefined;
  const posted = readOutbox(firstRunFiles(engine.home, row).outbox).filter(({ type }) => type === "comment");
  if (row.outcome === "success" && !follows && posted.length === 0) return { issue, label, comments: [] };

  const [{ fixAnswer, issueComment }, { inert }, { redactorFor }] = await Promise.all([
    import("../text/posts.ts"),
    import("../text/safe.ts"),
    import("./secrets.ts"),
  ]);
  const redact = await redactorFor(engine, row);
  const showsLog = row.log && row.phase !== "agent" && !row.verified_sha && !(await tracker.about()).public;
  // The first line may have been cut in the middle of a secret.
  const log = showsLog ? redact(readPart(row.log as string, LOG_BYTES, "end") ?? "") : null;
  const evidence = {
    log: log && Bun.file(row.log as string).size > LOG_BYTES ? log.replace(/^.*/, "") : log,
    words: redact(readVerdict(engine.home, row.id)?.words ?? ""),
    gate: redact(readBrief(engine.home, row.id)?.settings.verify_cmd ?? ""),
  };
  const own = follows ? fixAnswer(row, evidence) : issueComment(row, evidence);
  const comments = [
    ...posted.map(({ line, text }) => ({ key: `${basename(row.worktree)}.${line}`, body: inert(redact(text)) })),
    ...(own ? [{ key: row.id, body: own }] : []),
  ];
  // A fix that changed nothing says nothing about whose turn it is.
  return follows
    ? { issue, label: row.outcome === "absorbed" ? undefined : label, comments, pr: row.pr as number }
    : { issue, label, comments };
}

async function send(engine: Engine, owed: Owed): Promise<void> {
  const { key, issue } = owed;
  const tracker = await engine.tracker(owed.source);
  const { label, comments, pr, close }: Letter =
    "row" in owed
      ? await letterFor(engine, tracker, owed.row, issue)
      : { ...owed.update, comments: (owed.update.comments ?? []).map((body, at) => ({ key: `${key}.${at}`, body })) };
  // An earlier run in the same worktree may have posted part of its outbox.
  const again = owed.tried || ("row" in owed && Boolean(owed.row.resumed));
  if (comments.length > 0 && !owed.tried) await engine.ledger.write(() => [{ type: "delivering", key }]);
  if (label) await tracker.setLabel(issue, label);
  for (const { key, body } of comments) {
    await (pr ? tracker.commentOnPull(pr, body, { key, again }) : tracker.comment(issue, body, { key, again }));
  }
  if (close) await tracker.closeIssue(issue);
}

/** Oldest first, and nothing overtakes an update to the same issue. */
export async function deliverTo(engine: Engine, repo: string, issue: number): Promise<void> {
  const next = (): Owed | undefined =>
    Object.values(engine.ledger.read().owed).find((owed) => owed.source.name === repo && owed.issue === issue);
  await withLock(engine.home, `deliver.${repo}.${issue}`, async () => {
    for (let owed = next(); owed; owed = next()) {
      const { key, source } = owed;
      await send(engine, owed).catch(async (error) => {
        if (!(error instanceof Rejected) || (await (await engine.tracker(source)).issue(issue))) throw error;
      });
      await engine.ledger.write(() => [{ type: "delivered", key }]);
    }
  });
}

export async function deliverOwedUpdates(engine: Engine, isDue: (repo: string) => boolean = () => true): Promise<void> {
  const owed = Object.values(engine.ledger.read().owed).filter(({ source }) => isDue(source.name));
  const issues = [...new Map(owed.map((each) => [`${each.source.name} ${each.issue}`, each])).values()];
  await forEach(
    engine,
    issues,
    ({ source }) => source.name,
    ({ source, issue }) => deliverTo(engine, source.name, issue),
  );
}
