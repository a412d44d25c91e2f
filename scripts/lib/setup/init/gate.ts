/** Proposes a gate from a repo's manifests. Nothing here runs anything. */
import { installsFor } from "../../rules/setup.ts";
import { nodeGate } from "./node-gate.ts";

/** The files of the base branch. `read` knows only those in `MANIFESTS`. */
export type Project = { has(path: string | RegExp): boolean; read(path: string): string | null };

/** `checks` are linters and type checkers. `setup` is given where no lock file says how to install. */
export type Proposal = { checks?: string[]; test: string; setup?: string };

const MAKEFILES = ["GNUmakefile", "Makefile", "makefile"];
export const MANIFESTS = ["package.json", "pyproject.toml", "composer.json", "justfile", ...MAKEFILES];

function python({ has, read }: Project): Proposal | null {
  const isPackage = has("pyproject.toml") || has("setup.py");
  const lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"].filter(has);
  const isDjango = has("manage.py") && !has(/^(pytest\.ini|conftest\.py)$/);
  if (!isDjango && !has(/(^|\/)(test_[^/]*|[^/]*_test)\.py$/)) return null;
  const runner = isDjango ? "python manage.py test" : "python -m pytest";
  if (has("uv.lock")) return { test: `uv run --frozen ${runner}` };
  if (has("poetry.lock")) return { test: `poetry run ${runner}` };
  if (!isPackage && lists.length === 0) return null;
  const extra = /^(tests?|testing|dev)\s*=/m.exec(
    /^\[project\.optional-dependencies\]([\s\S]*?)(?=^\[|(?![\s\S]))/m.exec(read("pyproject.toml") ?? "")?.[1] ?? "",
  )?.[1];
  const installable = has("setup.py") || /^\[(project|build-system)\]/m.test(read("pyproject.toml") ?? "");
  const wanted = [
    ...lists.map((list) => `-r ${list}`),
    ...(installable ? [extra ? `-e '.[${extra}]'` : "-e ."] : []),
    "pytest",
  ];
  return { test: `.venv/bin/${runner}`, setup: `python3 -m venv .venv && .venv/bin/pip install ${wanted.join(" ")}` };
}

function ruby({ has }: Project): Proposal | null {
  const runner = has(/^spec\//) ? "rspec" : has("Rakefile") && "rake test";
  const setup = "bundle config set --local path vendor/bundle && bundle install";
  return has("Gemfile") && runner ? { test: `bundle exec ${runner}`, setup } : null;
}

function php({ has, read }: Project): Proposal | null {
  const hasScript = /"test"\s*:/.test(read("composer.json") ?? "");
  const test = hasScript ? "composer test" : has(/^phpunit\.xml/) && "vendor/bin/phpunit";
  return test ? { test, setup: "composer install --no-interaction" } : null;
}

/** Where one file says it all. Of one row the first that is present counts. */
const BY_FILE: [file: string | RegExp, proposal: Proposal][][] = [
  [["Cargo.toml", { test: "cargo test --workspace" }]],
  [["go.mod", { checks: ["go vet ./..."], test: "go test ./..." }]],
  [
    ["gradlew", { test: "./gradlew --no-daemon check" }],
    ["mvnw", { test: "./mvnw -B verify" }],
    ["pom.xml", { test: "mvn -B verify" }],
    [/^build\.gradle(\.kts)?$/, { test: "gradle --no-daemon check" }],
  ],
  [["mix.exs", { test: "mix test", setup: "mix deps.get" }]],
  [[/^deno\.jsonc?$/, { test: "deno test -A" }]],
  [[/^[^/]+\.(slnx?|csproj)$/, { test: "dotnet test" }]],
  [["Package.swift", { test: "swift test" }]],
];

function taskRunner({ has, read }: Project): Proposal[] {
  const files = [...MAKEFILES.map((file) => ["make", file] as const), ["just", "justfile"] as const];
  for (const [tool, file] of files) {
    for (const target of ["check", "test"]) {
      const recipe = new RegExp(`^${target}\\s*:(?!=).*(\\n[\\t ].*)*`, "m").exec(read(file) ?? "")?.[0];
      if (recipe && !/watch|\bentr\b/.test(recipe)) return [{ test: `${tool} ${target}` }];
    }
  }
  const cmake = "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure --no-tests=error";
  return has("CMakeLists.txt") ? [{ test: cmake }] : [];
}

/** Gates to try in order: with the repo's checks, then its tests alone. `setup` is null where the lock files will do. */
export function proposeGates(project: Project): { gates: string[]; setup: string | null } {
  const languages = [
    ...[nodeGate, python, ruby, php].flatMap((propose) => propose(project) ?? []),
    ...BY_FILE.flatMap((choices) => choices.find(([file]) => project.has(file))?.[1] ?? []),
  ];
  const proposals = languages.length > 0 ? languages : taskRunner(project);
  const tests = proposals.map(({ test }) => test);
  const gates = [[...proposals.flatMap(({ checks = [] }) => checks), ...tests], tests].map((parts) =>
    parts.join(" && "),
  );
  const locked = installsFor(project.has).map(({ command }) => command);
  const installs = proposals.flatMap(({ setup }) => setup ?? []);
  return {
    gates: [...new Set(gates)].filter(Boolean),
    setup: installs.length > 0 ? [...locked, ...installs].join(" && ") : null,
  };
}
