import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const made = [];

/** A temporary folder that `removeScratch` deletes after the last test. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "afk-test-")));
  made.push(folder);
  return folder;
}

export function removeScratch() {
  for (const folder of made.splice(0)) rmSync(folder, { recursive: true, force: true });
}

export function writeFiles(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
}

const PERSON = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", LC_ALL: "C" };

/** Real git, as a person with no configuration. Returns what it printed; throws when it fails. */
export function git(cwd, ...args) {
  const identity = ["-c", "user.name=owner", "-c", "user.email=owner@example.com"];
  const { exitCode, stdout, stderr } = Bun.spawnSync(["git", ...identity, ...args], { cwd, env: PERSON });
  if (exitCode !== 0) throw new Error(`git ${args.join(" ")}: ${stderr}${stdout}`);
  return stdout.toString().trim();
}

/** Commits `files` onto a branch of a bare repo, as a person's push would. A new branch starts at `from`. */
export function pushFiles(bare, branch, files, { from = "main", message = "Change files" } = {}) {
  const clone = scratch();
  git(clone, "clone", "-q", bare, ".");
  const start = [branch, from].find((name) => git(bare, "for-each-ref", `refs/heads/${name}`));
  git(clone, "checkout", "-q", "-B", branch, ...(start ? [`origin/${start}`] : []));
  writeFiles(clone, files);
  git(clone, "add", "-A");
  git(clone, "commit", "-qm", message);
  git(clone, "push", "-q", "origin", branch);
  return git(clone, "rev-parse", "HEAD");
}

/** A bare repo whose `main` holds `files`. */
export function bareRepo(files = { "README.md": "widgets\n" }, path = join(scratch(), "remote.git")) {
  mkdirSync(path, { recursive: true });
  git(path, "init", "-q", "--bare", "-b", "main");
  pushFiles(path, "main", files, { message: "Start" });
  return path;
}
