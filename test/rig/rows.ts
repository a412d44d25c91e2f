/** Lines of `runs.jsonl` for tests that need a history and no runs. */
export function activeRow(issue, repo = "web") {
  const id = `${repo}-${issue}`;
  const started = {
    v: 1,
    id,
    repo,
    issue,
    title: "Add a widget",
    kind: "issue",
    started_at: "2026-01-01T00:00:00.000Z",
  };
  const places = {
    source: { name: repo },
    branch: `afk/${issue}`,
    worktree: `/worktrees/${id}`,
    launcher: "",
    stack: [],
  };
  return { ...started, ...places, outcome: "active", pr: null, cost_usd: null, specs: [], triggers: [] };
}

export function endedRow(issue, outcome, repo = "web") {
  return { ...activeRow(issue, repo), outcome, ended_at: "2026-01-01T01:00:00.000Z", attempts: 1, cost_usd: 1 };
}
