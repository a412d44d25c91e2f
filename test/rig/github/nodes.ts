import { same } from "./issues.ts";

const refusal = (type, message) => Object.assign(new Error(message), { type });
const forbidden = () => refusal("FORBIDDEN", "Resource not accessible by personal access token");

export function refuse(type, message) {
  throw refusal(type, message);
}

function connection(items, { first, last, after }, nodeOf = (item) => item) {
  if (!((first ?? last) <= 100)) throw new Error("a connection needs `first` or `last`, of 100 at most");
  const start = last ? Math.max(items.length - last, 0) : Number(after ?? 0);
  const end = last ? items.length : start + first;
  const pageInfo = { hasNextPage: end < items.length, endCursor: `${end}` };
  return { nodes: items.slice(start, end).map(nodeOf), pageInfo };
}

function actor(login) {
  return login && { __typename: login.endsWith("[bot]") ? "Bot" : "User", login: login.replace("[bot]", "") };
}

function rollupState(checks) {
  if (checks.some(({ conclusion }) => /failure|error|timed_out|cancelled/.test(conclusion))) return "FAILURE";
  return checks.every(({ conclusion }) => /success|neutral|skipped/.test(conclusion)) ? "SUCCESS" : "PENDING";
}

/** The GraphQL objects as one account sees them. */
export function rootFor(world, account) {
  const synced = new Set();
  const fresh = (repo) => {
    if (!synced.has(repo)) synced.add(repo).add(repo.pulls);
  };
  const canSee = (repo) => world.canSee(account, repo);
  const view = (item) => ({ __typename: item.type, id: item.nodeId, ...VIEWS[item.type](item) });
  const listOf = (items) => (args) => connection(items, args, view);
  const isSent = ({ state, author }) => state !== "PENDING" || author === account.login;

  const post = ({ body, author, createdAt, edits }) => ({
    body: body ?? "",
    author: actor(author),
    viewerDidAuthor: author === account.login,
    createdAt,
    lastEditedAt: edits.at(-1)?.at ?? null,
    editor: actor(edits.at(-1)?.by ?? null),
    // Newest first, and the text as first written counts as an entry.
    userContentEdits: (args) =>
      connection(edits.length ? [{ by: author, at: createdAt }, ...edits].reverse() : [], args, ({ by, at }) => ({
        editedAt: at,
        editor: actor(by),
      })),
  });

  const numbered = (item) => ({
    ...post(item),
    number: item.number,
    title: item.title,
    url: item.url,
    closed: item.state !== "open",
    state: item.state.toUpperCase(),
    repository: () => view(item.repo),
    labels: (args) => connection(item.labels, args, (name) => view(item.repo.findLabel(name))),
    comments: listOf(item.comments),
  });

  function rollup(repo, oid) {
    if (account.fineGrained === "no rollup") throw forbidden();
    const checks = repo.checksAt(oid);
    const context = ({ kind, id, name, conclusion, workflow }) => {
      if (kind === "status") return { __typename: "StatusContext" };
      if (account.fineGrained) return forbidden();
      const workflowRun = kind === "actions" ? { event: "pull_request", workflow: { name: workflow } } : null;
      const result = conclusion?.toUpperCase() ?? null;
      return { __typename: "CheckRun", databaseId: id, name, conclusion: result, checkSuite: { workflowRun } };
    };
    const fields = { state: rollupState(checks), contexts: (args) => connection(checks, args, context) };
    return checks.length ? { __typename: "StatusCheckRollup", id: `${repo.nodeId}:${oid}`, ...fields } : null;
  }

  const commit = (repo, oid) => ({
    oid,
    statusCheckRollup: () => rollup(repo, oid),
    status() {
      const contexts = repo
        .checksAt(oid)
        .filter(({ kind }) => kind === "status")
        .map(({ name, conclusion }) => ({ context: name, state: (conclusion ?? "pending").toUpperCase() }));
      return contexts.length ? { contexts } : null;
    },
  });

  const find =
    (repo, type) =>
    ({ number }) => {
      const item = repo.numbered.get(number);
      if (!item || (type && item.type !== type)) refuse("NOT_FOUND", `Could not resolve to the number ${number}.`);
      fresh(repo);
      return view(item);
    };

  const VIEWS = {
    Repository: (repo) => ({
      url: repo.url,
      nameWithOwner: repo.fullName,
      visibility: repo.private ? "PRIVATE" : "PUBLIC",
      hasIssuesEnabled: repo.hasIssues,
      isArchived: repo.archived,
      defaultBranchRef: { name: repo.defaultBranch },
      viewerPermission: account.login.endsWith("[bot]") ? null : repo.permissionOf(account.login).toUpperCase(),
      label: ({ name }) => (repo.findLabel(name) ? view(repo.findLabel(name)) : null),
      issue: find(repo, "Issue"),
      pullRequest: find(repo, "PullRequest"),
      issueOrPullRequest: find(repo),
      issues({ states, labels, ...args }) {
        const matches = (item) =>
          item.type === "Issue" &&
          (!states || states.includes(item.state.toUpperCase())) &&
          (!labels || labels.some((wanted) => item.labels.some((name) => same(name, wanted))));
        return connection(repo.listed("graphql").filter(matches), args, view);
      },
    }),
    Label: ({ name }) => ({ name }),
    Issue: (issue) => ({
      ...numbered(issue),
      stateReason: issue.stateReason?.toUpperCase() ?? null,
      timelineItems({ itemTypes, ...args }) {
        const isWanted = ({ type }) => itemTypes.includes(type.replace(/\B[A-Z]/g, "_$&").toUpperCase());
        return connection(issue.events.filter(isWanted), args, view);
      },
      blockedBy: (args) => listOf(issue.blockedBy.filter(({ repo }) => canSee(repo)))(args),
      issueDependenciesSummary: { totalBlockedBy: issue.blockedBy.length },
      subIssuesSummary: { total: issue.subIssues.length },
    }),
    LabeledEvent: (event) => ({ actor: actor(event.actor), createdAt: event.createdAt, label: view(event.label) }),
    RenamedTitleEvent: (event) => ({ actor: actor(event.actor), createdAt: event.createdAt }),
    IssueComment: post,
    PullRequest: (pull) => ({
      ...numbered(pull),
      merged: pull.state === "merged",
      isDraft: pull.draft,
      headRefOid: pull.sha,
      baseRefName: pull.base,
      mergeCommit: pull.mergeCommit && { oid: pull.mergeCommit },
      mergeable() {
        if (pull.state !== "open" || pull.repo.computingMergeable) return "UNKNOWN";
        return pull.repo.mergedTree(pull) ? "MERGEABLE" : "CONFLICTING";
      },
      commits: (args) => connection([{ commit: commit(pull.repo, pull.sha) }], args),
      reviews: ({ states, ...args }) =>
        listOf(pull.reviews.filter((review) => isSent(review) && (!states || states.includes(review.state))))(args),
      reviewThreads: listOf(pull.threads.filter(({ comments }) => comments.some(isSent))),
    }),
    PullRequestReview: (review) => ({ ...post(review), state: review.state, comments: listOf(review.comments) }),
    PullRequestReviewComment: (comment) => ({ ...post(comment), state: comment.state }),
    PullRequestReviewThread: ({ path, line, resolved, comments }) => ({
      path,
      line,
      isResolved: resolved,
      comments: listOf(comments.filter(isSent)),
    }),
  };

  function stored(id) {
    const item = world.nodes.get(id);
    return item && canSee(item.repo) ? item : refuse("NOT_FOUND", `Could not resolve to a node with the id '${id}'.`);
  }

  function node(id) {
    const [repoId, oid] = id.split(":");
    return oid ? rollup(stored(repoId), oid) : view(stored(id));
  }

  const relabel =
    (change) =>
    ({ input }) => {
      const [item, labels] = [stored(input.labelableId), input.labelIds.map(stored)];
      if (!item.repo.canPush(account.login)) throw forbidden();
      for (const { name } of labels) item.repo[change](item, name, account.login);
      return { labelable: view(item) };
    };

  return {
    viewer: { login: account.login },
    repository({ owner, name }) {
      const repo = world.findRepo(`${owner}/${name}`);
      if (repo && canSee(repo)) return view(repo);
      refuse("NOT_FOUND", `Could not resolve to a Repository with the name '${owner}/${name}'.`);
    },
    node: ({ id }) => node(id),
    nodes: ({ ids }) => ids.map(node),
    addLabelsToLabelable: relabel("label"),
    removeLabelsFromLabelable: relabel("unlabel"),
  };
}
