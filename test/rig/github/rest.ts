import { git } from "../scratch.ts";
import { same } from "./issues.ts";

export const failure = (status, message, errors) => ({ status, body: { message, errors } });
export const NOT_FOUND = failure(404, "Not Found");
export const FORBIDDEN = failure(403, "Resource not accessible by personal access token");

const invalid = (error) => failure(422, "Validation Failed", [{ code: "custom", ...error }]);
const created = (body) => ({ status: 201, body });
const user = (login) => login && { login, type: login.endsWith("[bot]") ? "Bot" : "User" };
const tooLong = ({ body, title }) =>
  (body?.length > 65_536 || title?.length > 256) && invalid({ message: "body or title is too long" });

/** As on GitHub, the link names the repo by id and not by the path that was asked for. */
function paged({ repo, url, query }, items, jsonOf, wrap = (rows) => rows) {
  const [size, number] = [Math.min(Number(query.per_page ?? 30), 100), Number(query.page ?? 1)];
  const next = new URL(url);
  next.pathname = next.pathname.replace(/\/repos\/[^/]+\/[^/]+/, `/repositories/${repo.id}`);
  next.searchParams.set("page", number + 1);
  const headers = number * size < items.length ? { link: `<${next}>; rel="next"` } : {};
  return { headers, body: wrap(items.slice((number - 1) * size, number * size).map(jsonOf)) };
}

const counted = (key, items, more) => (rows) => ({ total_count: items.length, [key]: rows, ...more });

function sorted(items, { sort = "created", direction = "desc" }) {
  const key = sort === "updated" ? "updatedAt" : "createdAt";
  const ascending = items.toSorted((a, b) => (a[key] < b[key] ? -1 : a[key] > b[key] ? 1 : a.id - b.id));
  return direction === "asc" ? ascending : ascending.reverse();
}

const stateOf = ({ state }) => (state === "open" ? "open" : "closed");
const inState = (item, { state = "open" }) => state === "all" || state === stateOf(item);

function postJson({ id, nodeId, body, author, createdAt, updatedAt }) {
  return { id, node_id: nodeId, body, user: user(author), created_at: createdAt, updated_at: updatedAt };
}

function numberedJson(item) {
  const { number, title, url, body } = item;
  return { ...postJson(item), body: body || null, number, title, html_url: url, state: stateOf(item) };
}

function issueJson(item) {
  const json = { ...numberedJson(item), labels: item.labels.map((name) => ({ name })), comments: item.comments.length };
  if (item.type === "PullRequest") return { ...json, pull_request: { merged_at: item.mergedAt } };
  const open = item.blockedBy.filter(({ state }) => state === "open");
  const summaries = {
    issue_dependencies_summary: { blocked_by: open.length, total_blocked_by: item.blockedBy.length },
    sub_issues_summary: { total: item.subIssues.length },
  };
  return { ...json, state_reason: item.stateReason, ...(item.repo.world.oldEnterprise ? {} : summaries) };
}

function commentJson(comment) {
  const { repo, on } = comment;
  return { ...postJson(comment), issue_url: `${repo.world.url}/repos/${repo.fullName}/issues/${on}` };
}

function pullJson(pull) {
  return {
    ...numberedJson(pull),
    draft: pull.draft,
    head: { ref: pull.branch, sha: pull.sha, repo: { id: pull.fork ? 1e9 : pull.repo.id } },
    base: { ref: pull.base, repo: { id: pull.repo.id } },
    merged_at: pull.mergedAt,
    // An unmerged one has a trial merge here.
    merge_commit_sha: pull.mergeCommit ?? "f".repeat(40),
  };
}

const labelJson = ({ id, nodeId, name }) => ({ id, node_id: nodeId, name });
const jobJson = ({ id, name, conclusion }) => ({ id, name, conclusion, status: conclusion ? "completed" : "queued" });

function runJson(jobs) {
  const { runId, workflow, workflowId } = jobs[0];
  const worst = jobs.find(({ conclusion }) => !/success|skipped|neutral/.test(conclusion))?.conclusion ?? "success";
  const conclusion = jobs.every((job) => job.conclusion) ? worst : null;
  return { ...jobJson({ id: runId, name: workflow, conclusion }), workflow_id: workflowId, event: "pull_request" };
}

function createPull({ repo, account, body }) {
  const { head: branch, base, draft } = body;
  const heads = repo.sync();
  const missing = ["head", "base"].find((field) => !heads.has(body[field]));
  if (missing) return invalid({ field: missing, code: "invalid" });
  if (repo.pulls.some((pull) => pull.state === "open" && !pull.fork && pull.branch === branch && pull.base === base)) {
    return invalid({ message: `A pull request already exists for ${repo.fullName.split("/")[0]}:${branch}.` });
  }
  if (repo.contains(heads.get(base), heads.get(branch))) {
    return invalid({ message: `No commits between ${base} and ${branch}` });
  }
  if (draft && !repo.drafts) return invalid({ message: "Draft pull requests are not supported in this repository." });
  return tooLong(body) || created(pullJson(repo.openPull({ ...body, branch, author: account.login })));
}

/** Paths under `/repos/{owner}/{repo}`, named as in GitHub's OpenAPI description. `item` is what a number names. */
export const ROUTES = {
  "GET ": ({ repo }) => ({ body: { id: repo.id, full_name: repo.fullName, private: repo.private } }),

  "GET /collaborators/{username}/permission"({ repo, params }) {
    const role = repo.permissionOf(params.username);
    const permission = { maintain: "write", triage: "read" }[role] ?? role;
    return role ? { body: { permission, role_name: role } } : NOT_FOUND;
  },

  "GET /issues"(request) {
    const { repo, query } = request;
    const wanted = query.labels?.split(",") ?? [];
    const hasLabels = ({ labels }) => wanted.every((name) => labels.some((label) => same(label, name)));
    const items = repo.listed("rest").filter((item) => inState(item, query) && hasLabels(item));
    return paged(request, sorted(items, query), issueJson);
  },
  "POST /issues"({ repo, account: { login }, body }) {
    if (!repo.hasIssues) return failure(410, "Issues are disabled for this repo");
    const issue = { labels: [], ...body, author: login, labelledBy: login };
    return tooLong(body) || created(issueJson(repo.addIssue(issue)));
  },
  "GET /issues/comments"(request) {
    const comments = [...request.repo.numbered.values()].flatMap((item) => item.comments);
    return paged(request, sorted(comments, { direction: "asc", ...request.query }), commentJson);
  },
  "GET /issues/{issue_number}": ({ item }) => ({ body: issueJson(item) }),
  "PATCH /issues/{issue_number}"({ repo, item, account, body }) {
    repo.edit(item, body, account.login);
    if (body.state === "closed") repo.close(item, body.state_reason);
    return { body: issueJson(item) };
  },
  "POST /issues/{issue_number}/comments": ({ repo, item, account, body }) =>
    tooLong(body) || created(commentJson(repo.comment(item, body.body, account.login))),
  "PATCH /issues/comments/{comment_id}"({ repo, account, params, body }) {
    const comment = repo.world.nodes.get(`IssueComment_${params.comment_id}`);
    repo.edit(comment, body, account.login);
    return { body: commentJson(comment) };
  },
  "POST /issues/{issue_number}/dependencies/blocked_by"({ repo, item, body }) {
    repo.addBlocker(item, repo.world.nodes.get(`Issue_${body.issue_id}`));
    return created(issueJson(item));
  },

  "POST /git/refs"({ repo, body: { ref, sha } }) {
    if (git(repo.bare, "for-each-ref", ref)) return failure(422, "Reference already exists");
    git(repo.bare, "update-ref", ref, sha);
    return created({ ref });
  },

  "GET /labels": (request) => paged(request, request.repo.labels, labelJson),
  "POST /labels": ({ repo, body }) =>
    repo.findLabel(body.name)
      ? invalid({ field: "name", code: "already_exists" })
      : created(labelJson(repo.addLabel(body.name))),

  "GET /pulls"(request) {
    const { repo, query } = request;
    const matches = (pull) =>
      pull.type === "PullRequest" &&
      inState(pull, query) &&
      (!query.base || query.base === pull.base) &&
      // Without an owner the filter is ignored.
      (!query.head?.includes(":") || query.head === `${(pull.fork ?? repo.fullName).split("/")[0]}:${pull.branch}`);
    return paged(request, sorted(repo.listed("rest").filter(matches), query), pullJson);
  },
  "POST /pulls": createPull,
  "PATCH /pulls/{pull_number}"({ repo, item, body: { base, state } }) {
    if (state === "closed") {
      repo.closePull(item);
      return { body: pullJson(item) };
    }
    if (item.state !== "open") return invalid({ message: "Cannot change the base branch of a closed pull request." });
    if (!repo.sync().has(base)) return invalid({ message: `Proposed base branch '${base}' was not found` });
    return { body: pullJson(repo.touch(item, { base })) };
  },
  "PUT /pulls/{pull_number}/merge": ({ repo, item, body }) => ({
    body: { sha: repo.merge(item, body?.merge_method), merged: true },
  }),
  "POST /pulls/{pull_number}/reviews"({ repo, item, account, body: { event, body } }) {
    if (event !== "COMMENT" && item.author === account.login) return failure(422, "Unprocessable Entity");
    const state = { COMMENT: "COMMENTED", APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED" }[event];
    return { body: { id: repo.review(item, state, body, account.login).id, state } };
  },

  "GET /commits/{ref}/check-runs"(request) {
    if (request.account.fineGrained) return FORBIDDEN;
    const runs = request.repo.checksAt(request.params.ref).filter(({ kind }) => kind !== "status");
    const json = (run) => ({
      ...jobJson(run),
      app: { slug: run.kind === "app" ? "other-ci" : "github-actions" },
      output: { title: null, summary: run.kind === "app" ? run.log : null, text: null },
    });
    return paged(request, runs, json, counted("check_runs", runs));
  },
  "GET /commits/{ref}/status"(request) {
    const statuses = request.repo.checksAt(request.params.ref).filter(({ kind }) => kind === "status");
    const states = statuses.map(({ conclusion }) => conclusion ?? "pending");
    const state = states.find((one) => one !== "success") ?? states[0] ?? "pending";
    const json = ({ id, name, conclusion, log }) => ({
      id,
      context: name,
      state: conclusion ?? "pending",
      description: log,
      target_url: null,
    });
    return paged(request, statuses, json, counted("statuses", statuses, { state }));
  },
  "GET /actions/runs"(request) {
    const jobs = request.repo.checksAt(request.query.head_sha).filter(({ kind }) => kind === "actions");
    const runs = [...Map.groupBy(jobs, ({ runId }) => runId).values()].reverse();
    return paged(request, runs, runJson, counted("workflow_runs", runs));
  },
  "GET /actions/runs/{run_id}/jobs"(request) {
    const id = Number(request.params.run_id);
    const jobs = request.repo.checksBeside(id).filter(({ kind, runId }) => kind === "actions" && runId === id);
    return paged(request, jobs, jobJson, counted("jobs", jobs));
  },
  "GET /actions/jobs/{job_id}/logs"({ repo, params }) {
    const job = repo.checksBeside(Number(params.job_id)).find(({ id }) => id === Number(params.job_id));
    if (job?.kind !== "actions") return NOT_FOUND;
    const path = `/job-logs/${repo.id}/${job.id}`;
    repo.world.downloads.set(path, job.log.replace(/^(?=.)/gm, "2026-01-01T00:00:00.0000000Z "));
    return { status: 302, headers: { location: repo.world.url + path } };
  },
};

const PATTERNS = Object.keys(ROUTES).map((route) => [
  route,
  new RegExp(`^${route.replace(/{(\w+)}/g, "(?<$1>[^/]+)")}$`),
]);

export function findRoute(method, path) {
  for (const [route, pattern] of PATTERNS) {
    const match = pattern.exec(`${method} ${path}`);
    if (match) return { route, params: { ...match.groups } };
  }
  return null;
}
