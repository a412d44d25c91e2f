/** The install that each lock file calls for. Of one ecosystem the first that is present counts. */
const INSTALLS: [file: string, command: string][][] = [
  [
    ["pnpm-lock.yaml", "pnpm install --frozen-lockfile"],
    ["bun.lock", "bun install --frozen-lockfile"],
    ["bun.lockb", "bun install --frozen-lockfile"],
    ["yarn.lock", "if [ -f .yarnrc.yml ]; then yarn install --immutable; else yarn install --frozen-lockfile; fi"],
    ["package-lock.json", "npm ci"],
    ["npm-shrinkwrap.json", "npm ci"],
  ],
  [
    ["uv.lock", "uv sync --frozen"],
    ["poetry.lock", "poetry install --no-interaction"],
  ],
  [["Cargo.lock", "cargo fetch --locked"]],
  [["go.sum", "go mod download"]],
];

const MANIFESTS = ["package.json", "pyproject.toml", "requirements.txt", "Cargo.toml", "go.mod", "Gemfile.lock"];

/** The empty string when there is nothing to install. */
export function setupFor(has: (file: string) => boolean): string {
  return INSTALLS.flatMap((choices) => choices.find(([file]) => has(file))?.[1] ?? []).join(" && ");
}

/** Whether a change to this path can change what the setup installs. */
export function steersSetup(path: string): boolean {
  const name = path.slice(path.lastIndexOf("/") + 1);
  return MANIFESTS.includes(name) || INSTALLS.flat().some(([file]) => file === name);
}
