import { bareRepo, git, scratch } from "../scratch.ts";
import { Issues } from "./issues.ts";

const CLOSES = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi;

function tryGit(bare, ...args) {
  try {
    return git(bare, ...args);
  } catch {
    return null;
  }
}

/** A repo with its git data, pull requests and CI. A `pull` is the object or its number. */
export class Repo extends Issues {
  defaultBranch = "main";
  /** False refuses draft pull requests. */
  drafts = true;
  /** A message with which every push over HTTP is refused. */
  refusePushes = null;
  /** True leaves `mergeable` unknown. */
  computingMergeable = false;
  /** `(sha) => checks`, for any commit that `setChecks` was not called for. */
  ci = () => [];

  #files;
  #bare;
  #pulls = [];
  #heads = new Map();
  #checks = new Map();
  #ids = new Map();
  #merges = new Map();

  constructor(world, fullName, { files, private: isPrivate = false } = {}) {
    super(world, fullName, isPrivate);
    this.#files = files;
  }

  /** The bare repo's path; made on first use. Pushing straight to it counts as a person's push. */
  get bare() {
    if (!this.#bare) {
      this.#bare = bareRepo(this.#files);
      this.sync();
    }
    return this.#bare;
  }

  /** `{number, title, body, state: open|closed|merged, draft, branch, base, sha, mergeCommit, comments, …}`. */
  get pulls() {
    if (this.#pulls.length > 0) this.sync();
    return this.#pulls;
  }

  /** Does what GitHub does after a push, and returns the branches' commits. */
  sync() {
    const listing = git(this.bare, "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads");
    const [before, heads] = [this.#heads, new Map(listing.split("\n").map((line) => line.split(" ")))];
    this.#heads = heads;
    for (const pull of this.#pulls.filter(({ state }) => state === "open")) {
      const [head, base] = [pull.fork ? pull.sha : heads.get(pull.branch), heads.get(pull.base)];
      if (!head || !base) {
        this.closePull(pull);
        continue;
      }
      const moved = head !== pull.sha || base !== before.get(pull.base);
      if (head !== pull.sha) this.#setHead(pull, head);
      if (moved && this.contains(base, head)) this.#markMerged(pull, base);
    }
    const [was, is] = [before.get(this.defaultBranch), heads.get(this.defaultBranch)];
    if (was && is && was !== is) this.#closeNamedIn(git(this.bare, "log", "--format=%B", `${was}..${is}`));
    return heads;
  }

  contains(commit, ancestor) {
    return tryGit(this.bare, "merge-base", "--is-ancestor", ancestor, commit) !== null;
  }

  #setHead(pull, sha) {
    git(this.bare, "update-ref", `refs/pull/${pull.number}/head`, sha);
    this.touch(pull, { sha });
  }

  #closeNamedIn(text) {
    for (const [, number] of text.matchAll(CLOSES)) {
      const issue = this.numbered.get(Number(number));
      if (issue?.type === "Issue" && issue.state === "open") this.close(issue);
    }
  }

  #markMerged(pull, mergeCommit) {
    this.touch(pull, { state: "merged", mergeCommit, mergedAt: this.world.now() });
    if (pull.base === this.defaultBranch) this.#closeNamedIn(pull.body ?? "");
  }

  /** As a person. With `fork` (such as `stranger/widgets`) the branch is the fork's, at the commit `sha`. */
  openPull({
    branch,
    base = "main",
    title = "A change",
    body = "",
    draft = false,
    author = "owner",
    fork = null,
    sha,
  }) {
    const heads = this.sync();
    const head = fork ? (sha ?? heads.get(base)) : heads.get(branch);
    if (!head) throw new Error(`${this.fullName} has no branch ${branch}`);
    const fields = { branch, base, draft, fork, mergeCommit: null, mergedAt: null, reviews: [], threads: [] };
    const pull = this.file("PullRequest", author, title, body, fields);
    this.#setHead(pull, head);
    this.#pulls.push(pull);
    return pull;
  }

  closePull(pull) {
    this.touch(pull, { state: "closed" });
  }

  /** Closes the pull requests from it and into it. */
  deleteBranch(branch) {
    git(this.bare, "update-ref", "-d", `refs/heads/${branch}`);
    this.sync();
  }

  /** The tree that merging would give, or null for a conflict. */
  mergedTree(pull) {
    const ends = [this.#heads.get(pull.base), pull.sha];
    const key = ends.join();
    if (!this.#merges.has(key)) this.#merges.set(key, tryGit(this.bare, "merge-tree", "--write-tree", ...ends));
    return this.#merges.get(key);
  }

  #rebase(sha, onto) {
    const clone = scratch();
    git(clone, "clone", "-q", "--shared", this.bare, ".");
    git(clone, "rebase", "-q", "--force-rebase", onto, sha);
    git(clone, "push", "-q", "--force", "origin", "HEAD:refs/rig/rebased");
    return git(clone, "rev-parse", "HEAD");
  }

  /**
   * Returns the new commit. `deleteBranch: true` deletes as `gh pr merge -d` does, which closes the pull requests
   * stacked on it; `"auto"` as the web page does, which retargets them.
   */
  merge(which, method = "merge", { deleteBranch = false } = {}) {
    const pull = this.get(which);
    const base = this.sync().get(pull.base);
    if (pull.state !== "open") throw new Error(`#${pull.number} is ${pull.state}`);
    const tree = this.mergedTree(pull);
    if (!tree) throw new Error(`#${pull.number} conflicts with ${pull.base}`);
    const commit = (...args) => git(this.bare, "commit-tree", tree, "-p", base, ...args);
    const sha = {
      merge: () => commit("-p", pull.sha, "-m", `Merge pull request #${pull.number} from ${pull.branch}`),
      squash: () => commit("-m", `${pull.title} (#${pull.number})`),
      rebase: () => this.#rebase(pull.sha, base),
    }[method]();
    git(this.bare, "update-ref", `refs/heads/${pull.base}`, sha, base);
    this.#markMerged(pull, sha);
    if (deleteBranch === "auto") {
      const children = this.#pulls.filter(({ state, base }) => state === "open" && base === pull.branch);
      for (const child of children) this.touch(child, { base: pull.base });
    }
    if (deleteBranch) this.deleteBranch(pull.branch);
    else this.sync();
    return sha;
  }

  /** `state`: COMMENTED, APPROVED, CHANGES_REQUESTED, DISMISSED or PENDING. An author may only comment. */
  review(pull, state, body = "", by = "maintainer") {
    if (by === this.get(pull).author && /APPROVED|CHANGES/.test(state)) throw new Error(`${by} opened this PR`);
    const review = this.post("PullRequestReview", by, body, { state, comments: [] });
    this.touch(pull).reviews.push(review);
    return review;
  }

  /** An inline comment. Set `resolved` on the thread to resolve it. */
  addThread(pull, { path = "README.md", line = 1, body, by = "owner", pending = false }) {
    const fields = { on: this.get(pull).number, path, line, resolved: false, comments: [] };
    const thread = this.world.register("PullRequestReviewThread", this, fields);
    this.get(pull).threads.push(thread);
    this.reply(thread, body, by, pending);
    return thread;
  }

  reply(thread, body, by = "owner", pending = false) {
    const comment = this.post("PullRequestReviewComment", by, body, { state: pending ? "PENDING" : "SUBMITTED" });
    this.review(thread.on, pending ? "PENDING" : "COMMENTED", "", by).comments.push(comment);
    thread.comments.push(comment);
    return comment;
  }

  /**
   * Each check is `{name, conclusion, log}`, with a null conclusion while it runs. `kind` is `actions` (the default),
   * `app` or `status`. Actions jobs also take `workflow`, and `run` to tell a later run of it from an earlier one.
   */
  setChecks(sha, checks) {
    this.#checks.set(sha, checks);
  }

  checksAt(sha) {
    const idOf = (...key) => {
      const name = JSON.stringify(key);
      if (!this.#ids.has(name)) this.#ids.set(name, { id: this.#ids.size + 1, sha });
      return this.#ids.get(name).id;
    };
    return (this.#checks.get(sha) ?? this.ci(sha) ?? []).map((given) => {
      const check = { name: "test", conclusion: null, log: "", kind: "actions", workflow: "CI", run: 1, ...given };
      const { workflow, run, name, kind } = check;
      const ids = { workflowId: idOf(workflow), runId: idOf(sha, workflow, run) };
      return { ...check, ...ids, id: idOf(sha, workflow, run, name, kind) };
    });
  }

  /** The checks of the commit that a run or job belongs to. */
  checksBeside(id) {
    const sha = [...this.#ids.values()][id - 1]?.sha;
    return sha ? this.checksAt(sha) : [];
  }
}
