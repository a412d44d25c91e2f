export const same = (a, b) => a.toLowerCase() === b.toLowerCase();

/**
 * The issues of one repo, and what people do to them. An `issue` is the object or its number; `by` is a login and
 * defaults to `owner`. A login that ends in `[bot]` is an app, and null a deleted account.
 */
export class Issues {
  /** `{number, title, body, state, stateReason, labels: [names], comments: [{author, body}], …}`, oldest first. */
  issues = [];
  /** `{name}`. */
  labels = [];
  /** Login to `admin`, `maintain`, `write`, `triage`, `read`, or null for a 404. Others read public repos only. */
  permissions = { owner: "admin", maintainer: "write" };
  hasIssues = true;
  archived = false;
  /** Issues and pull requests by number. */
  numbered = new Map();

  constructor(world, fullName, isPrivate) {
    Object.defineProperty(this, "world", { value: world });
    this.fullName = fullName;
    this.private = isPrivate;
    this.url = `${world.url}/${fullName}`;
    world.register("Repository", this, this);
  }

  permissionOf(login) {
    return Object.hasOwn(this.permissions, login) ? this.permissions[login] : this.private ? "none" : "read";
  }

  canPush(login) {
    return ["admin", "maintain", "write"].includes(this.permissionOf(login));
  }

  /** The issue or pull request with this number. */
  get(item) {
    const found = typeof item === "number" ? this.numbered.get(item) : item;
    if (!found) throw new Error(`${this.fullName} has no #${item}`);
    return found;
  }

  post(type, author, body, more = {}) {
    const createdAt = this.world.now();
    return this.world.register(type, this, { author, body, createdAt, updatedAt: createdAt, edits: [], ...more });
  }

  file(type, author, title, body, more) {
    const number = this.numbered.size + 1;
    const url = `${this.url}/${type === "Issue" ? "issues" : "pull"}/${number}`;
    const fields = { number, url, title, state: "open", labels: [], comments: [], events: [], ...more };
    this.numbered.set(number, this.post(type, author, body, fields));
    return this.get(number);
  }

  touch(item, change) {
    return Object.assign(this.get(item), change, { updatedAt: this.world.now() });
  }

  /** Has the ready label unless `labels` says otherwise. An issue template labels as the author. */
  addIssue({
    title = "Add a widget",
    body = "",
    labels = ["ready-for-agent"],
    author = "owner",
    labelledBy = "owner",
  } = {}) {
    const issue = this.file("Issue", author, title, body, { stateReason: null, blockedBy: [], subIssues: [] });
    this.issues.push(issue);
    for (const name of labels) this.label(issue, name, labelledBy);
    return issue;
  }

  findLabel(name) {
    return this.labels.find((label) => same(label.name, name));
  }

  addLabel(name) {
    if (!this.findLabel(name)) this.labels.push(this.world.register("Label", this, { name }));
    return this.findLabel(name);
  }

  deleteLabel(name) {
    const label = this.findLabel(name);
    this.labels.splice(this.labels.indexOf(label), 1);
    this.world.nodes.delete(label.nodeId);
    for (const issue of this.issues) issue.labels = issue.labels.filter((other) => other !== label.name);
  }

  record(issue, type, actor, more) {
    const event = this.world.register(type, this, { actor, createdAt: this.world.now(), ...more });
    this.touch(issue).events.push(event);
  }

  label(issue, name, by = "owner") {
    const label = this.addLabel(name);
    if (this.get(issue).labels.includes(label.name)) return;
    this.get(issue).labels.push(label.name);
    this.record(issue, "LabeledEvent", by, { label });
  }

  unlabel(issue, name) {
    const labels = this.get(issue).labels.filter((other) => !same(other, name));
    if (labels.length < this.get(issue).labels.length) this.touch(issue, { labels });
  }

  /** Edits an issue, a comment or a review. Editing a comment leaves its issue's `updated_at` as it was. */
  edit(post, { title, body }, by = "owner") {
    if (title !== undefined) this.record(this.touch(post, { title }), "RenamedTitleEvent", by);
    if (body !== undefined) this.touch(post, { body }).edits.push({ by, at: this.world.now() });
  }

  /** On an issue or a pull request. */
  comment(item, body, by = "owner") {
    const comment = this.post("IssueComment", by, body, { on: this.get(item).number });
    this.touch(item).comments.push(comment);
    return comment;
  }

  /** `reason`: `completed`, `not_planned` or `duplicate`. */
  close(issue, reason = "completed") {
    this.touch(issue, { state: "closed", stateReason: reason });
  }

  reopen(issue) {
    this.touch(issue, { state: "open", stateReason: "reopened" });
  }

  /** A native dependency, which may be another repo's issue. It leaves `updated_at` as it was. */
  addBlocker(issue, blocker) {
    this.get(issue).blockedBy.push(this.get(blocker));
  }

  removeBlocker(issue, blocker) {
    this.get(issue).blockedBy = this.get(issue).blockedBy.filter((other) => other !== this.get(blocker));
  }

  addSubIssue(parent, child) {
    this.get(parent).subIssues.push(this.get(child));
  }

  /** Lists show today's state until the returned function is called. Reads by number stay current. */
  lagLists(apis = ["rest", "graphql"]) {
    const copy = (item) => ({ ...item, repo: this, labels: [...item.labels], comments: [...item.comments] });
    this.lag = { apis, items: [...this.numbered.values()].map(copy) };
    return () => {
      this.lag = null;
    };
  }

  listed(api) {
    return this.lag?.apis.includes(api) ? this.lag.items : [...this.numbered.values()];
  }
}
