// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are shell
import { describe, expect, test } from "bun:test";
import { lstatSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { checkConfig } from "../scripts/lib/config/check.ts";
import { editConfig, setVariables } from "../scripts/lib/config/edit.ts";
import { loadEnv } from "../scripts/lib/config/env.ts";
import { readText } from "../scripts/lib/host/files.ts";
import { homeAt, PACKAGE_ROOT } from "../scripts/lib/host/home.ts";
import { proposeGates } from "../scripts/lib/setup/init/gate.ts";
import { importSettings, VARIABLES, WITHOUT_SETTING } from "../scripts/lib/setup/init/import.ts";
import { readStatements } from "../scripts/lib/setup/init/shell-vars.ts";
import { findTarget } from "../scripts/lib/setup/init/target.ts";
import { git, scratch, writeFiles } from "./rig/scratch.ts";

const SEEDED = { seed: 7, numRuns: 200 };

describe("the repo that an argument names", () => {
  test.each([
    ["acme/web", { github: "acme/web" }],
    [" https://github.com/acme/web/issues?q=x#top\n", { github: "acme/web" }],
    ["github.com/acme/web", { github: "acme/web" }],
    ["git@github.com:acme/web.git", { github: "acme/web" }],
    ["git@github.com-work:acme/web.git", { github: "acme/web" }],
    ["ssh://git@ssh.github.com:443/acme/web.git", { github: "acme/web" }],
    ["https://me:secret@github.com/acme/web", { github: "acme/web" }],
    ["https://corp.ghe.com/acme/web", { github: "acme/web", api_url: "https://api.corp.ghe.com" }],
    ["https://git.example.com/acme/web.git", { git: "https://git.example.com/acme/web.git" }],
    ["https://github.com.example.com/acme/web", { git: "https://github.com.example.com/acme/web" }],
    ["git@example.com:web.git", { git: "git@example.com:web.git" }],
  ])("%j", async (given, values) => expect(await findTarget(given)).toEqual({ name: "web", values }));

  test("an Enterprise server may be given by its web address", async () => {
    const { values } = await findTarget("git@git.example.com:acme/web.git", "git.example.com");
    expect(values).toEqual({ github: "acme/web", api_url: "https://git.example.com/api/v3" });
  });

  test("a folder inside a checkout of a GitHub repo is that repo, seeded from the checkout", async () => {
    const top = scratch();
    git(top, "init", "-q");
    git(top, "remote", "add", "origin", "git@github.com:acme/web.git");
    writeFiles(top, { "src/a": "" });
    expect(await findTarget(join(top, "src"))).toEqual({ name: "web", values: { github: "acme/web", seed_from: top } });
  });

  test("a credential in an address is refused and not repeated", async () => {
    const { message } = await findTarget("https://me:hunter2@example.com/web.git").catch((error) => error);
    expect(message).toContain("holds a credential");
    expect(message).not.toContain("hunter2");
  });
});

describe("the proposed gate", () => {
  const propose = (files) =>
    proposeGates({
      has: (wanted) => Object.keys(files).some((path) => (wanted.test ? wanted.test(path) : path === wanted)),
      read: (path) => files[path] ?? null,
    });
  const node = (scripts, lock = "package-lock.json") => ({ "package.json": JSON.stringify({ scripts }), [lock]: "" });

  test.each([
    [
      node({ test: "vitest run", lint: "eslint .", typecheck: "tsc" }, "pnpm-lock.yaml"),
      "pnpm run typecheck && pnpm run lint && pnpm test",
    ],
    [node({ test: "vitest", "test:run": "vitest run" }), "npm run test:run"],
    [node({ pretest: "npm run lint", test: "tape", lint: "eslint ." }), "npm test"],
    [node({ test: "tap && npm run lint", lint: "standard --fix" }), "npm test"],
    [node({ test: "vitest" }), "npm test -- --run"],
    [node({ test: "vitest --watch" }), "npm exec --no -- vitest --run"],
    [node({ test: "react-scripts test" }, "yarn.lock"), "yarn test --watchAll=false"],
    [node({ test: "TZ=UTC jest --watchAll -i" }), "TZ=UTC npm exec --no -- jest -i"],
    [node({ test: "node --test --watch" }), "node --test"],
    [node({ test: "jest --watchAll=false -w 2", lint: "eslint --fix .", types: "tsc -w" }), "npm test"],
    [node({ test: "npm run unit", unit: "mocha -w" }), undefined],
    [node({ test: "nodemon -x tape" }), undefined],
    [node({ test: 'echo "Error: no test specified" && exit 1' }), undefined],
    [node({ test: "npm test" }, "bun.lock"), "bun run test"],
    [{ ...node({}, "bun.lock"), "a.test.ts": "" }, "bun test"],
    [{ "package.json": "{", Makefile: "test: all\n\t./t\n" }, "make test"],
    [{ Makefile: "test:\n\tls | entr ./t\ncheck := 1\n" }, undefined],
    [{ "uv.lock": "", "tests/test_a.py": "" }, "uv run --frozen python -m pytest"],
    [{ "Cargo.toml": "", "go.mod": "" }, "go vet ./... && cargo test --workspace && go test ./..."],
    [{ mvnw: "", "pom.xml": "" }, "./mvnw -B verify"],
  ])("%j", (files, gate) => expect(propose(files).gates[0]).toBe(gate));

  test("an install is proposed only where no lock file gives one", () => {
    const manifest = { "package.json": JSON.stringify({ scripts: { test: "tape" }, devDependencies: { tape: "5" } }) };
    expect(propose({ ...manifest, "yarn.lock": "" }).setup).toBeNull();
    expect(propose({ ...manifest, "go.sum": "" }).setup).toBe("go mod download && npm install --no-package-lock");
    const python = { "pyproject.toml": '[project]\n[project.optional-dependencies]\ntest = ["x"]', "test_a.py": "" };
    expect(propose(python).setup).toBe("python3 -m venv .venv && .venv/bin/pip install -e '.[test]' pytest");
  });
});

describe("afk.sh's files", () => {
  const from = (files) => importSettings((path) => files[path] ?? null);

  test.each([
    'A="${A:-pnpm lint && pnpm test:run}"',
    "export A=${A-'a b'} # note",
    ': "${A:=make "check" now}"',
    'B=x; A="$B/${B}y \\$z \\"q\\" \\n $"',
    'A="one \\\ntwo\nthree"',
    "A=first\nA=${A:-second}#third",
    'A="${A:-${B:-a\\}b}}"',
  ])("%j has the value that bash gives it", (text) => {
    const { stdout } = Bun.spawnSync(["bash", "-c", `${text}\nprintf %s "$A"`], { env: { PATH: process.env.PATH } });
    for (const form of [text, text.replaceAll("\n", "\r\n")]) {
      expect(readStatements(form, {}).at(-1)).toMatchObject({ name: "A", value: `${stdout}` });
    }
  });

  test.each(["A=$(id)", "A=`id`", 'A="x $UNSET"', "A=a b", "A='open", "if true; then\nA=1", "B=$(id)\nA=${B:-x}"])(
    "%j is left to a shell",
    (text) => expect(readStatements(text, {}).at(-1)).toMatchObject({ name: "A", value: null }),
  );

  test("any text is read to its end", () => {
    const piece = fc.constantFrom("A=", "${A:-", "}", '"', "'", "\\", "\n", " ", ";", "$", "x", "#", ": ");
    const ends = (parts) => readStatements(parts.join(""), {}).length <= parts.length;
    fc.assert(fc.property(fc.array(piece, { maxLength: 30 }), ends), SEEDED);
  });

  test("each line is taken or has its reason, and an unknown variable's value is not shown", () => {
    const { values, notes } = from({
      "docs/agents/triage-labels.md":
        "| `ready-for-agent` | `go` | x |\n| ready-for-human | mine |\n| `in-review` | (not used) |",
      ".afk.env": [
        "LABEL=now\nTIMEOUT=3600\nCI_TIMEOUT=0\nINTEGRATION=0\nSEED_GLOBS='.env apps/*/.env'",
        'CLAUDE_CONFIG_DIR="$HOME/.claude-pro"\nEFFORT=hihg\nMEMORY_RE=x\nDB_PASSWORD=hunter2\nMODEL=',
      ].join("\n"),
    });
    expect(values).toEqual({
      "labels.ready": "now",
      "labels.human": "mine",
      attempt_timeout: "3600s",
      ci_timeout: "0s",
      integration: "false",
      seed_globs: [".env", "apps/*/.env"],
      claude_config_dir: `${homedir()}/.claude-pro`,
    });
    expect(notes).toHaveLength(13);
    expect(notes.join("\n")).toMatch(/\.afk\.env:7: EFFORT was left out: .*Did you mean high\?/);
    expect(notes.join("\n")).not.toContain("hunter2");
    expect(from({ ".afk.env": "#".repeat(20_000) }).notes).toEqual([expect.stringContaining("limit of 16 KB")]);
  });

  test("the docs give every variable its setting", () => {
    const page = readText(join(PACKAGE_ROOT, "docs/from-afk-sh.md"));
    for (const [name, [key]] of Object.entries(VARIABLES))
      expect(page).toMatch(new RegExp(`\`${name}\` +\\| \`${key}\``));
    for (const name of Object.keys(WITHOUT_SETTING)) expect(page).toContain(`\`${name}\``);
  });
});

describe("editing the two files", () => {
  const entry = (verify) => [
    { path: ["repos", "new", "git"], value: "/new" },
    { path: ["repos", "new", "verify_cmd"], value: verify },
    { path: ["max_usd_per_day"], value: "50", weak: true },
  ];

  test.each([
    "",
    "# only a comment",
    "repos: # none yet\n",
    "repos: {} # none yet\n",
    "repos:\n  # old:\n  #   git: /old\n\n# the end\n",
    "\uFEFF# top\r\nRepos:\r\n    old: # ours\r\n        git: /old\r\n        verify_cmd: make\r\n",
    "x-base: &base {verify_cmd: make} # shared\nrepos:\n  old: {<<: *base, git: /old}\n",
    readText(join(PACKAGE_ROOT, "config/repos.example.yaml")),
  ])("an entry is added, and every comment and repo stays: %#", (text) => {
    const edited = editConfig(text, entry("true"));
    const { repos, problems, host } = checkConfig(edited, "/home");
    expect([problems, host.max_usd_per_day]).toEqual([[], 50]);
    expect(repos).toMatchObject([...checkConfig(text, "/home").repos, { git: "/new", verify_cmd: "true" }]);
    for (const comment of text.match(/#[^\r\n]*/g) ?? []) expect(edited).toContain(comment);
  });

  const symbols = fc.string({ unit: fc.constantFrom(..."a :#'\"\\$`{}[]!&*%\n-~=") });

  test("any command is read back as it was given", () => {
    const survives = (text) =>
      checkConfig(editConfig("", entry(`${text}x`)), "/").repos[0].verify_cmd === `${text}x`.trim();
    fc.assert(fc.property(symbols, survives), SEEDED);
  });

  test("a variable replaces its earlier value, through a link, and the rest stays", () => {
    const home = homeAt(scratch());
    writeFiles(home.root, { dotfile: '# keys\nKEY="one\ntwo"\nPATH=/a\n', "config/x": "" });
    symlinkSync(join(home.root, "dotfile"), home.envFile);
    setVariables(home, { KEY: "it's $3", PATH: "$PATH:/b c", OTHER: "$(x) #y" });
    expect(loadEnv(home)).toEqual({ vars: { KEY: "it's $3", PATH: "/a:/b c", OTHER: "$(x) #y" }, problems: [] });
    expect(readText(home.envFile)).toStartWith("# keys\nPATH=/a\n");
    expect(lstatSync(home.envFile).isSymbolicLink()).toBe(true);
  });
});
