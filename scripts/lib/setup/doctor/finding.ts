/** `warn` is worth knowing, yet stops no run. `repo` is null for the host. `fix` is null only when `ok`. */
export type Finding = {
  check: string;
  repo: string | null;
  status: "ok" | "warn" | "fail";
  what: string;
  fix: string | null;
};

export type Result = Pick<Finding, "status" | "what" | "fix">;

export function good(what: string): Result {
  return { status: "ok", what, fix: null };
}

/** The engine's own messages end with their fix, which wins over `fix` unless it only leads back here. */
export function bad(message: string, fix: string, status: "warn" | "fail" = "fail"): Result {
  const [, what = message, own] = /^(.*?)\.? Next: (.*)$/s.exec(message) ?? [];
  return { status, what: what.replace(/\.$/, ""), fix: own && !own.endsWith("afk doctor") ? own : fix };
}

export function found(check: string, repo: string | null, results: Result | Result[]): Finding[] {
  return [results].flat().map((result) => ({ check, repo, ...result }));
}
