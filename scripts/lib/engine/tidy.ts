/** Compares the disk with the ledger. What the ledger does not know is not afk's, and is kept. */
import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { removeFolder } from "../host/disk.ts";
import { ifPresent, listFolder, writeCache } from "../host/files.ts";
import { tryLock } from "../host/lock.ts";
import { activeIn, type Claim, claimsOf, isDeferred, isParked, type State } from "../rules/state.ts";
import { DAY, HOUR } from "../rules/time.ts";
import { readBrief, readVerdict, runFiles } from "../session/contract.ts";
import { attempt, type Engine, forEach } from "./engine.ts";

/** Each run adds a pack to the mirror, and each pack slows every git command a little. */
const PACKS_BEFORE_REPACK = 30;
/** Package managers keep every version that they ever fetched, so their cache starts afresh this often. */
const PACKAGES_KEPT = 30 * DAY;

function allClaims(state: State): Claim[] {
  return Object.keys(state.repos).flatMap((repo) => claimsOf(state, repo));
}

function ageOf(path: string): number {
  return Date.now() - (ifPresent(() => statSync(path).mtimeMs) ?? 0);
}

export function isWanted({ home, config, ledger }: Engine, worktree: string): boolean {
  const state = ledger.read();
  if (Object.values(state.active).some((row) => row.worktree === worktree)) return true;
  const claim = allClaims(state).find(({ row }) => row.worktree === worktree);
  const brief = readBrief(home, basename(worktree));
  if (claim && !claim.releasing) return isParked(claim) || isDeferred(claim) || Boolean(brief?.settings.keep_worktrees);
  // A person's own worktree stays for as long as its logs, unless they left it as they found it.
  const isTheirs = brief?.work.do === "attend" && readVerdict(home, brief.row.id)?.keep !== false;
  return isTheirs && ageOf(runFiles(home, brief.row.id).progress) < config.host.keep_logs;
}

export async function releaseClaims(engine: Engine): Promise<void> {
  const claims = allClaims(engine.ledger.read()).filter(({ releasing }) => releasing);
  await forEach(
    engine,
    claims,
    ({ row }) => row.repo,
    async (claim) => (await import("./release.ts")).release(engine, claim),
  );
}

/** The folders are listed before the rows are read, or a new run's worktree would look left over. */
export async function tearDownWorktrees(engine: Engine): Promise<void> {
  const { home, config, ledger } = engine;
  const folders = new Set([
    config.host.worktree_dir,
    ...allClaims(ledger.read()).map(({ row }) => dirname(row.worktree)),
  ]);
  const listed = [...folders].flatMap((folder) =>
    listFolder(folder).map((name) => join(folder, name.replace(/\..*/, ""))),
  );
  for (const worktree of new Set(listed)) {
    const row = readBrief(home, basename(worktree))?.row;
    if (row?.worktree !== worktree || isWanted(engine, worktree)) continue;
    await attempt(engine, row.repo, async () => (await import("./teardown.ts")).tearDown(engine, worktree));
  }
}

async function expireRunFolders(engine: Engine): Promise<void> {
  const { home, config, ledger } = engine;
  const folders = listFolder(home.runs);
  const state = ledger.read();
  const rows = [...Object.values(state.active), ...allClaims(state).map(({ row }) => row)];
  const inPlay = new Set([...Object.keys(state.owed), ...rows.flatMap(({ id, worktree }) => [id, basename(worktree)])]);
  for (const id of folders) {
    const { folder } = runFiles(home, id);
    if (inPlay.has(id) || ageOf(folder) < config.host.keep_logs) continue;
    // Its brief is what shows that a worktree is afk's.
    if (!existsSync(readBrief(home, id)?.row.worktree ?? "")) await attempt(engine, null, () => removeFolder(folder));
  }
}

/** A cache is moved away while no run has it and none can start. Deleting it takes too long to do under the lock. */
async function expirePackages({ home, ledger }: Engine, repo: string): Promise<void> {
  const [cache, stamp, old] = [
    home.cache("packages", repo),
    home.cache("packages-since", repo),
    home.cache("packages-old"),
  ];
  if (!existsSync(stamp)) writeCache(stamp, "");
  if (ageOf(stamp) < PACKAGES_KEPT) return;
  const release = await tryLock(home, "launch");
  try {
    if (!release || activeIn(ledger.read(), repo).length > 0) return;
    rmSync(stamp, { force: true });
    renameSync(cache, old);
  } finally {
    release?.();
  }
  await removeFolder(old);
}

/** Once an hour, since it looks at every run's folder. */
export async function expireLogs(engine: Engine, now: boolean): Promise<void> {
  const { home, config } = engine;
  const stamp = home.cache("expired");
  if (!now && Math.abs(ageOf(stamp)) < HOUR) return;
  writeCache(stamp, "");
  await expireRunFolders(engine);
  await attempt(engine, null, () => removeFolder(home.cache("packages-old")));
  for (const name of listFolder(home.cache("green"))) {
    if (ageOf(home.cache("green", name)) > config.host.keep_logs) rmSync(home.cache("green", name), { force: true });
  }
  for (const repo of listFolder(home.cache("packages")))
    await attempt(engine, repo, () => expirePackages(engine, repo));
  for (const { name } of config.repos) {
    const mirror = engine.mirror(name);
    const litter = listFolder(mirror.path)
      .filter((file) => file.startsWith("incoming-"))
      .map((file) => join(mirror.path, file));
    for (const file of litter) if (ageOf(file) > HOUR) rmSync(file);
    const packs = listFolder(join(mirror.path, "objects/pack")).filter((file) => file.endsWith(".pack"));
    // A geometric repack drops no object, reachable or not.
    if (packs.length > PACKS_BEFORE_REPACK)
      await attempt(engine, name, () =>
        mirror.change(["repack", "--quiet", "-d", "--geometric=2", "--no-write-bitmap-index"]),
      );
  }
}
