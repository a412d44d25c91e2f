/**
 * A token refresh voids the old token, so it must reach the user's file, and the user's own refresh must reach the
 * agent. Both CLIs save by rename, which defeats a link or a mount. So the agent gets a copy that is kept in step.
 */
import { lstatSync, realpathSync, renameSync } from "node:fs";
import { join } from "node:path";
import { readJson, readPart, writeText } from "../host/files.ts";
import { type Fields, fields, parseEvent, text } from "./events.ts";
import { placeFile, placeFolder } from "./folder.ts";

/** A CLI's private config folder, and the user's login that belongs in it. */
export type Loan = {
  dir: string;
  /** The entries that outlive the agent. */
  transcripts: string[];
  /** Null when the CLI has a key. `tokens` is the field that a refresh changes, and `stamp` where its time is noted. */
  login: { userDir: string; file: string; tokens: string; stamp?: string } | null;
};

/** Short, since until it has passed another CLI could spend the old token again. */
const SYNC_INTERVAL = 200;
const MAX_LOGIN_BYTES = 64 * 1024;

/** Returns a step that carries a change from either side to the other. If both changed, the user's wins. */
function syncer(dir: string, { userDir, file, tokens, stamp }: NonNullable<Loan["login"]>): () => void {
  const userFile = join(userDir, file);
  let agreed: string | undefined;
  return () => {
    const users = readJson<Fields>(userFile);
    if (!users || !lstatSync(dir).isDirectory()) return;
    if (JSON.stringify(users) !== agreed) {
      // The file also holds the secrets of MCP servers, which the agent does not get.
      const lent = Object.fromEntries(Object.entries(users).filter(([name]) => !name.startsWith("mcp")));
      renameSync(placeFile(dir, `${file}.afk`, JSON.stringify(lent)), join(dir, file));
      agreed = JSON.stringify(users);
      return;
    }
    const agents = parseEvent(readPart(join(dir, file), MAX_LOGIN_BYTES, "start") ?? "") ?? {};
    const fresh = fields(agents[tokens]);
    // Only a refresh comes back: not a logout, a first login or any other field.
    if (!users[tokens] || !text(fresh.refreshToken ?? fresh.refresh_token)) return;
    if (Bun.deepEquals(fresh, users[tokens])) return;
    const updated = { ...users, [tokens]: fresh, ...(stamp && { [stamp]: text(agents[stamp]) || users[stamp] }) };
    writeText(realpathSync(userFile), JSON.stringify(updated), 0o600);
    agreed = JSON.stringify(updated);
  };
}

/** Lends the login for as long as `work` runs. Afterwards the folder holds no secret for a gate to read. */
export async function withLogin<T>(loan: Loan | undefined, work: () => Promise<T>): Promise<T> {
  if (!loan) return work();
  const sync = loan.login ? syncer(loan.dir, loan.login) : (): void => {};
  const trySync = (): void => {
    try {
      sync();
    } catch {
      // The agent can take its copy away at any moment. The next step tries again.
    }
  };
  sync();
  const timer = setInterval(trySync, SYNC_INTERVAL);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    trySync();
    placeFolder(loan.dir, loan.transcripts);
  }
}
