import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { checkConfig } from "../scripts/lib/config/check.ts";
import { loadConfig } from "../scripts/lib/config/load.ts";
import { HOST_SETTINGS, REPO_SETTINGS } from "../scripts/lib/config/table.ts";
import { homeAt, PACKAGE_ROOT } from "../scripts/lib/host/home.ts";
import { HOUR, MINUTE } from "../scripts/lib/rules/time.ts";
import { scratch, writeFiles } from "./rig/scratch.ts";

const OTHER = "  other:\n    git: /src/other\n    verify_cmd: make\n";
const check = (text) => checkConfig(text, "/afk");
const names = ({ repos }) => repos.map(({ name }) => name);
const shipped = (path) => readFileSync(join(PACKAGE_ROOT, path), "utf8");

/** `lines` start on line 3, in the entry of `web`; a source and a gate are added where they are not given. */
function withWeb(lines, top = "") {
  const source = /^git(hub)?:/i.test(lines) ? [] : ["github: acme/web"];
  const gate = /^verify.?cmd/i.test(lines) ? [] : ["verify_cmd: make"];
  const entry = [...lines.split("\n"), ...source, ...gate].map((line) => `    ${line}\n`).join("");
  return `repos:\n  web:\n${entry}${OTHER}${top}`;
}

function homeWith(text) {
  const home = homeAt(scratch());
  writeFiles(home.root, { "config/repos.yaml": text });
  return home;
}

test("an entry wins over the defaults, and they over what is built in", () => {
  const top = "defaults:\n  jobs: 3\n  model: opus\n  max_usd_per_run: 4\n  labels: {ready: go, human: help}\n";
  const { repos, host, problems } = check(withWeb("jobs: 2\nlabels: {ready: now}\nmax_usd_per_run: none", top));
  expect(problems).toEqual([]);
  expect(host).toMatchObject({ max_runs: 4, worktree_dir: join(homedir(), ".afk/worktrees") });
  expect(repos).toMatchObject([
    { jobs: 2, model: "opus", max_usd_per_run: null, labels: { ready: "now", review: "in-review", human: "help" } },
    { jobs: 3, max_usd_per_run: 4, budget: 3 * HOUR, sandbox: true, setup_cmd: null, integration_verify_cmd: "make" },
  ]);
});

test.each([
  ["Budget: 90 min", { budget: 90 * MINUTE }],
  ["verify_cmd:\u00a0pnpm\u00a0test", { verify_cmd: "pnpm test" }],
  ["model: Sonnet\nfallback_model: MyDeployment", { model: "sonnet", fallback_model: "MyDeployment" }],
  ["launch_interval: 0s", { launch_interval: 0 }],
  ["Keep-Worktrees: Yes\nauto: OFF\nsandbox: none", { keep_worktrees: true, auto: false, sandbox: false }],
  ["effort: High\npermission_mode: acceptedits", { effort: "high", permission_mode: "acceptEdits" }],
  ["max_usd_per_run: $5", { max_usd_per_run: 5 }],
  ["verify_cmd: true", { verify_cmd: "true", integration_verify_cmd: "true" }],
  ["verify_cmd: None\nsetup_cmd: none", { verify_cmd: null, setup_cmd: "" }],
  ["verify_cmd: |\n  a\n  b\nintegration_verify_cmd: none", { verify_cmd: "a\nb", integration_verify_cmd: null }],
  ["base_branch: 1.10\nbranch_pattern: feat/<n>", { base_branch: "1.10", branch_pattern: "feat/<N>" }],
  ["fix_on: CI\nenv: A, B\ntrusted: '@bot[bot]'", { fix_on: ["ci"], env: ["A", "B"], trusted: ["bot[bot]"] }],
  ["fix_on:\nseed_globs: a.{b,c}, d", { fix_on: [], seed_globs: ["a.{b,c}", "d"] }],
  ["sandbox_paths:\n  read: ~", { sandbox_paths: { read: [homedir()], write: [] } }],
  ["git: ~/notes.git\nseed_from: ../src", { git: join(homedir(), "notes.git"), github: null, seed_from: "/src" }],
  ["git: git@example.com:a/b.git", { git: "git@example.com:a/b.git" }],
  ["git: ssh://git@example.com/a", { git: "ssh://git@example.com/a" }],
  ["github: https://github.com/acme/web/issues?q=1", { github: "acme/web", api_url: null }],
  ["github: git@github.com:acme/web.js.git", { github: "acme/web.js", api_url: null }],
  ["github: www.github.com/acme/web/", { github: "acme/web", api_url: null }],
  ["github: ssh://git@git.example.com:22/acme/web", { github: "acme/web", api_url: "https://git.example.com/api/v3" }],
  ["github: https://acme.ghe.com/acme/web", { api_url: "https://api.acme.ghe.com" }],
  ["api_url: http://127.0.0.1:8080/", { api_url: "http://127.0.0.1:8080" }],
])("%j is understood", (lines, settings) => {
  expect(check(withWeb(lines))).toMatchObject({ problems: [], repos: [settings, { name: "other" }] });
});

test.each([
  ["bugdet: 1h", "3: repos.web.bugdet is not a setting. Did you mean budget?"],
  ["verify_cmdd: make", "3: repos.web.verify_cmdd is not a setting. Did you mean verify_cmd?"],
  ["model: sonnet.", '3: repos.web.model is "sonnet.", not a model'],
  ["effort: hihg", "Did you mean high?"],
  ["labels:\n  redy: go", "4: repos.web.labels.redy is not a setting. Did you mean ready?"],
  ["max_runs: 2", "Move it to the top level"],
  ["budget: 90", '3: repos.web.budget is "90", not a duration with its unit'],
  ["budget: 30d", "at most 24d"],
  ["jobs: 0", "not a whole number of 1 or more"],
  ["max_usd_per_run: 1,500", "not an amount"],
  ["max_usd_per_run:", "3: repos.web.max_usd_per_run has no value"],
  ["verify_cmd: null", "has no value"],
  ["jobs: 1\nJobs: 2", "4: repos.web.Jobs is also set on line 3"],
  ["verify_cmd: ! grep -r TODO", "starts with !"],
  ["verify_cmd: [ -f x ]", "put it in quotes"],
  ["verify_cmd: echo a: b", "3: repos.web is not valid YAML at verify_cmd"],
  ['verify_cmd: "make', "3: repos.web is not valid YAML at verify_cmd"],
  ["fix_on: [ci", "3: repos.web is not valid YAML at fix_on"],
  ["seed_globs: *.env", "starts with *"],
  ["seed_globs: ../x", "not inside seed_from"],
  ["model: --help", "not a model's name"],
  ["branch_pattern: afk..<N>", "is not a branch name for git"],
  ["labels: {ready: 'a,b'}", "holds a comma"],
  ["labels: {ready: In-Review}", "three different labels"],
  ["git: https://me:SECRET@example.com/a", "holds a credential"],
  ["git: https://SECRET@example.com/a", "holds a credential"],
  ["git: me:SECRET@example.com:a/b", "holds a credential"],
  ["git: --upload-pack=x", "starts with a dash"],
  ["git: ext::x", "remote helper"],
  ["git: /a\ngithub: a/b", "cannot be set beside github"],
  ["github: web", "must be owner/repo"],
  ["github: https://gitlab.com/a/b", "Use git: in place of github:"],
  ["github: git@github.com-work:a/b", "not a GitHub server's own name"],
  ["api_url: http://example.com", "must start with https://"],
  ["env: [GH_TOKEN]", "3: repos.web.env names GH_TOKEN"],
  ["env: MINE\ntoken_env: MINE", "names MINE, a tracker's token"],
  ["env: KEY=SECRET", "only the name of a variable"],
  [`token_env: ghp_SECRET${"x".repeat(30)}`, "only the name of a variable"],
])("%j is one problem, for that repo alone", (lines, message) => {
  const config = check(withWeb(lines));
  expect(config.problems).toEqual([{ repo: "web", message: expect.stringContaining(message) }]);
  expect(config.problems[0].message).toMatch(/^config\/repos\.yaml:\d+: repos\.web/);
  expect(config.problems[0].message).not.toContain("SECRET");
  expect(names(config)).toEqual(["other"]);
});

test.each([
  ["max_runs: many", [], "5: max_runs is"],
  ["model: opus", [], "5: model belongs under defaults or under a repo"],
  ["default:\n  jobs: 1", [], "Did you mean defaults?"],
  ["repos:", [], "5: repos is also on line 1"],
  ["defaults:\n  jobs: x", [], "6: defaults.jobs is"],
  ["defaults:\n  git: -x", ["other"], "6: defaults.git starts with a dash"],
  ["defaults:\n\tjobs: 1", [], "6: the line is indented with a tab"],
  ["  web:\n    git: /a\n    verify_cmd: x\n\tjobs: 1", ["other"], "8: repos.web is indented with a tab"],
  ["  sandbox: none", [], "5: repos.sandbox is a setting, not a repo"],
  ["  web:\n    git: /a", ["other"], "5: repos.web needs verify_cmd"],
  ["  web: acme/web", ["other"], "5: repos.web must hold `name: value` lines"],
  ["  ../x: {git: /a, verify_cmd: x}", ["other"], "is not a usable name"],
  ["  OTHER: {git: /a, verify_cmd: x}", ["other"], "has the same name as the repo on line 2"],
  ["  two: {git: /src/other.git/, verify_cmd: x}", ["other"], "is the same repo as repos.other on line 2"],
  ["  loop: &a\n    <<: *a", ["other"], "merges itself"],
  [`worktree_dir: ${PACKAGE_ROOT}/state/trees`, [], "5: worktree_dir is inside"],
])("%j after a good entry leaves %j", (lines, left, message) => {
  const config = check(`repos:\n${OTHER}${lines}\n`);
  expect(config.problems.map((problem) => problem.message)).toEqual([expect.stringContaining(message)]);
  expect(names(config)).toEqual(left);
});

test("a bad default spares the repo that sets its own value", () => {
  const config = check(withWeb("jobs: 2", "defaults:\n  jobs: x\n"));
  expect(config).toMatchObject({ repos: [{ name: "web" }], problems: [{ repo: "other" }] });
});

test("a link does not hide that worktree_dir is inside the checkout", () => {
  const link = join(scratch(), "link");
  symlinkSync(PACKAGE_ROOT, link);
  expect(check(`worktree_dir: ${link}/a/b`).problems[0].message).toContain("is inside");
});

test("anchors and merges work, and an entry's own key wins", () => {
  const config = check(
    `x-base: &base {jobs: 3, budget: &long 5h}\n${withWeb("Jobs: 2\n<<: *base\nci_timeout: *long")}`,
  );
  expect(config).toMatchObject({ problems: [], repos: [{ jobs: 2, budget: 5 * HOUR, ci_timeout: 5 * HOUR }, {}] });
});

test("no slip of the fingers throws, or gives a problem without its line", () => {
  const text = withWeb("labels:\n  ready: go\nfix_on: [ci]", "defaults:\n  jobs: 2\n");
  const slip = fc.tuple(fc.nat(text.length), fc.nat(3), fc.constantFrom(..."\t\n :-[{&*!'\"#?|\0", "", "<<: "));
  const property = fc.property(slip, ([at, cut, typed]) => {
    const { problems } = check(text.slice(0, at) + typed + text.slice(at + cut));
    return problems.every(({ message }) => /^config\/repos\.yaml:[1-9]\d*: /.test(message));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a byte-order mark and CRLF change nothing", async () => {
  const text = withWeb("prompt: |\n  a\n  b");
  expect(await loadConfig(homeWith(`\uFEFF${text.replaceAll("\n", "\r\n")}`))).toEqual(check(text));
});

test("a missing or empty file is no problem, and an unreadable or huge one is", async () => {
  const home = homeAt(scratch());
  for (const each of [home, homeWith(""), homeWith("repos:\n")]) {
    expect(await loadConfig(each)).toMatchObject({ host: { max_runs: 4 }, repos: [], problems: [] });
  }
  mkdirSync(home.configFile, { recursive: true });
  expect((await loadConfig(home)).problems[0].message).toContain("cannot be read");
  expect((await loadConfig(homeWith("#".repeat(2 ** 20 + 1)))).problems[0].message).toContain("limit of 1 MB");
});

test("the cache saves importing the parser, and follows the file and the home folder", () => {
  const home = homeWith(withWeb("jobs: 2\nseed_from: ~/a"));
  const script = `const { loadConfig } = await import("./scripts/lib/config/load.ts");
    const { homeAt } = await import("./scripts/lib/host/home.ts");
    const { repos: [web] } = await loadConfig(homeAt(process.env.AFK_HOME));
    console.write([web.jobs, web.seed_from, Object.keys(require.cache).some((path) => path.includes("/yaml/"))].join())`;
  const run = (HOME) =>
    Bun.spawnSync([process.execPath, "-e", script], {
      cwd: PACKAGE_ROOT,
      env: { AFK_HOME: home.root, HOME },
    }).stdout.toString();
  const [one, two] = [scratch(), scratch()];
  expect([run(one), run(one), run(two)]).toEqual([`2,${one}/a,true`, `2,${one}/a,false`, `2,${two}/a,true`]);
  writeFiles(home.root, { "config/repos.yaml": withWeb("jobs: 3\nseed_from: ~/a") });
  expect(run(two)).toBe(`3,${two}/a,true`);
});

test("nothing is written with store: false, and a cache that cannot be written is ignored", async () => {
  const home = homeWith(withWeb("jobs: 2"));
  await loadConfig(home, { store: false });
  expect(existsSync(home.state)).toBe(false);
  writeFiles(home.root, { state: "a file in the folder's place" });
  expect(await loadConfig(home)).toMatchObject({ problems: [], repos: [{ jobs: 2 }, {}] });
});

test("docs/settings.md gives every setting with its default, and no other", () => {
  const rows = [...shipped("docs/settings.md").matchAll(/^\| `([\w.]+)` +\| (.*?) +\|/gm)];
  const documented = rows.map(([, key, cell]) => [key, /^`(.*)`$/.exec(cell)?.[1]]);
  const real = Object.entries({ ...HOST_SETTINGS, ...REPO_SETTINGS }).map(([key, [, typed]]) => [
    key,
    Array.isArray(typed) ? JSON.stringify(typed).replaceAll(",", ", ") : typed,
  ]);
  expect(documented.sort()).toEqual(real.sort());
});

test("the examples are valid, also with their commented settings turned on", () => {
  const example = shipped("config/repos.example.yaml");
  const inDocs = /```yaml\n(.*?)```/s.exec(shipped("docs/settings.md"))[1];
  for (const text of [example, example.replace(/^( *)# (?=\w+: )/gm, "$1"), inDocs]) {
    expect(check(text)).toMatchObject({ problems: [], repos: [{ name: "web" }, { name: "notes" }] });
  }
});

test.each([
  ["in a code fence", `\`\`\`yaml\n${withWeb("jobs: 2")}\`\`\`\n`, ":1: the line is a Markdown code fence"],
  ["as Latin-1", Buffer.from(withWeb("labels: {ready: prêt}"), "latin1"), ":3: repos.web.labels.ready is not UTF-8"],
  ["as UTF-16", Buffer.from(`\ufeff${withWeb("jobs: 2")}`, "utf16le"), "is UTF-16. Save it as UTF-8"],
])("a file saved %s is refused for that", async (_, bytes, message) => {
  const home = homeWith("");
  await Bun.write(home.configFile, bytes);
  expect((await loadConfig(home)).problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});
