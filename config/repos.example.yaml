# Copy this to config/repos.yaml, or let `afk init` write that for you. docs/settings.md lists every setting.
# Every tick reads the file again, so there is nothing to restart.

max_runs: 4 # sessions at once on this host
# max_usd_per_day: 50 # worth setting when the agent bills an API key
# notify_cmd: curl -sS -d @- https://ntfy.sh/your-topic

defaults: # any repo setting; a repo's own entry wins
  model: sonnet
  budget: 3h
  # max_usd_per_run: 10

repos:
  web:
    github: acme/web # GitHub issues and pull requests
    verify_cmd: pnpm test # a pull request opens only once this passes
    jobs: 2
    # seed_from: ~/src/web # copy its ignored .env files into each worktree
    # fix_on: [review, ci, conflict] # mend open pull requests without being asked

  notes:
    git: ~/src/notes.git # any git remote, with the built-in tracker
    verify_cmd: make check
    auto: false # only runs that you start
