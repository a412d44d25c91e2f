const NUMBER = "<N>";

/** The rules of `git check-ref-format --branch`, each with what to say when a name breaks it. */
const BROKEN_RULES: [RegExp, string][] = [
  [/[^!-~\u0080-\u{10ffff}]/u, "holds a space or a control character"],
  [/[~^:?*[\\]/, "holds one of ~ ^ : ? * [ \\"],
  [/\.\.|@\{/, "holds .. or @{"],
  [/^$|^\/|\/$|\/\//, "has an empty part"],
  [/(^|\/)\./, "has a part that starts with a dot"],
  [/\.lock(\/|$)/, "has a part that ends with .lock"],
  [/\.$/, "ends with a dot"],
  [/^-/, "starts with a dash"],
  [/^(HEAD|@)$/, "is git's name for the current commit"],
];

export function renderBranch(pattern: string, issue: number): string {
  return pattern.replace(NUMBER, String(issue));
}

/** Why git would refuse this name, as a clause that follows it; null when it would not. */
export function branchProblem(branch: string): string | null {
  const broken = BROKEN_RULES.find(([rule]) => rule.test(branch));
  return broken ? `is not a branch name for git: it ${broken[1]}` : null;
}

export function patternProblem(pattern: string): string | null {
  if (pattern.split(NUMBER).length !== 2) return `must hold ${NUMBER} exactly once, where the issue's number goes`;
  return branchProblem(renderBranch(pattern, 1));
}
