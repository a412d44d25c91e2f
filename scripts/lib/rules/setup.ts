export type Install = { file: string; tool: string; command: string };

function install(file: string, tool: string, args: string): Install {
  return { file, tool, command: `${tool} ${args}` };
}

/** The install that each lock file calls for. Of one ecosystem the first that is present counts. */
const INSTALLS: Install[][] = [
  [
    install("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
    install("bun.lock", "bun", "install --frozen-lockfile"),
    install("bun.lockb", "bun", "install --frozen-lockfile"),
    // Yarn 2 renamed the flag, and its lock file is the one with metadata.
    install(
      "yarn.lock",
      "yarn",
      'install "$(grep -q ^__metadata: yarn.lock && echo --immutable || echo --frozen-lockfile)"',
    ),
    install("package-lock.json", "npm", "ci"),
    install("npm-shrinkwrap.json", "npm", "ci"),
  ],
  [install("uv.lock", "uv", "sync --frozen"), install("poetry.lock", "poetry", "install --no-interaction")],
  [install("Cargo.lock", "cargo", "fetch --locked")],
  [install("go.sum", "go", "mod download")],
];

const MANIFESTS = ["package.json", "pyproject.toml", "requirements.txt", "Cargo.toml", "go.mod", "Gemfile.lock"];

export function installsFor(has: (file: string) => boolean): Install[] {
  return INSTALLS.flatMap((choices) => choices.find(({ file }) => has(file)) ?? []);
}

/** Whether a change to this path can change what the setup installs. */
export function steersSetup(path: string): boolean {
  const name = path.slice(path.lastIndexOf("/") + 1);
  return MANIFESTS.includes(name) || INSTALLS.flat().some(({ file }) => file === name);
}
