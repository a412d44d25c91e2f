import { expect, test } from "bun:test";
import { appWorld, specOf } from "./rig/app.ts";
import { long, onTrackers } from "./rig/long.ts";
import { startModel } from "./rig/model.ts";
import { git, pushFiles, scratch } from "./rig/scratch.ts";
import { until } from "./rig/world.ts";

onTrackers(
  "six criteria in two milestones become a branch on which all six commands pass",
  "builtin",
  async (tracker) => {
    const waves = [
      'propose a 1,2 "touch f1 f2"; propose b 3 "test -e f1 && touch f3" --after a',
      'propose c 4,5,6 "touch f4 f5 f6"',
    ];
    await using w = await appWorld({ tracker, spec: specOf([1, 2, 3], [4, 5, 6]), waves });
    const main = w.tip("main");
    expect(await w.ok("app", "web")).toEndWith(
      "web is built: every criterion is met. Next: review app, and merge it\n",
    );

    const clone = scratch();
    git(clone, "clone", "-qb", "app", w.remote, ".");
    for (const n of [1, 2, 3, 4, 5, 6]) expect(Bun.spawnSync(["test", "-e", `f${n}`], { cwd: clone }).exitCode).toBe(0);
    expect(w.tip("main")).toBe(main);
    expect(w.runsOf("check").map(({ criteria }) => criteria.filter(({ met }) => met).length)).toEqual([0, 3, 6]);
    expect(w.runsOf("issue")[1]).toMatchObject({
      base: "afk/1",
      blockers: [1],
      lines: { verify: "( test ! -e red ) && ( test -e f3 )" },
    });
    expect(w.runsOf("merge").at(-1).verified_sha).toBe(w.tip("app"));
    expect(await w.openIssues()).toEqual([]);
    expect(w.state().repos.web.claims).toEqual({});
    expect(w.savedRefs()).toEqual([]);
    expect(w.stops()).toEqual(["done"]);
    expect(w.events().filter(({ type }) => type === "batch_end")).toHaveLength(1);
  },
);

test.concurrent("two waves that bring nothing new stop it, whatever the planner says or commits", async () => {
  const waves = [
    "touch f1 f2; git add .; git commit -qm Done; labctl already-done 'All met.'",
    'propose a 1 "touch f1" --after b; propose b 2 "touch f2" --after a',
    "labctl blocked 'Which database?'",
  ];
  await using w = await appWorld({ waves, settings: { max_attempts: 1 } });
  const { code, stdout } = await w.afk("app", "web");
  expect(stdout).toContain("web stopped: two waves brought nothing new (still open: 1, 2). Next: afk report");
  expect(code).toBe(1);
  expect(w.runsOf("wave").map(({ reason }) => reason)).toEqual([
    "its wave was refused: no issue was proposed",
    "its wave was refused: the blockers of a, b form a cycle",
  ]);
  expect(w.tip("app")).toBe(w.tip("main"));

  // Starting it again asks for another try, and this planner asks for a person.
  const again = await w.afk("app", "web");
  expect(again.stdout).toContain('the planner needs a person: "Which database?". Next: mend that, then afk app web');
  expect([again.code, w.stops()]).toEqual([1, ["stalled", "blocked"]]);
});

test.concurrent("an agent that rewrites the spec makes no criterion pass, until a person accepts the new wording", async () => {
  await using w = await appWorld({ waves: [`propose a 1 "touch f1; sed -i 's/test -e f2/true/' docs/spec.md"`] });
  const { code, stdout } = await w.afk("app", "web");
  expect(stdout).toMatch(/stopped: the wording of docs\/spec.md has changed. Next: read git diff .* --accept-spec\n$/);
  expect(code).toBe(1);
  expect(await w.afk("app", "web", "--check")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has changed"),
  });
  expect((await w.afk("app", "web")).code).toBe(1);
  expect(w.runsOf("check")).toHaveLength(1);

  await w.ok("app", "web", "--accept-spec");
  expect(w.stops()).toEqual(["spec", "spec", "done"]);
});

test.concurrent("a refused plan is tried again with the reason, and the wave limit holds across starts", async () => {
  const plan = `grep -q 'refused: a comes after "z"' "$AFK_PROMPT_FILE" && propose a 1 "exit 1" || propose a 1 : --after z`;
  await using w = await appWorld({ waves: [plan] });
  const { code, stdout } = await w.afk("app", "web", "--max-waves", "1");
  expect(stdout).toContain("web #1 (Make a) is parked, failed");
  expect(stdout).toContain("the wave limit of 1 is reached (still open: 1, 2). Next: afk app web --max-waves 11");
  expect([code, (await w.afk("app", "web")).code]).toEqual([3, 3]);
  expect(w.runsOf("wave")).toMatchObject([{ outcome: "success", attempts: 2, wave: 1 }]);
});

test.concurrent("the build's spend cap binds each run, and stops it in the middle of a wave", async () => {
  const waves = ['cost 1; propose a 1 "cost 2; touch f1"; propose b 2 "touch f2"'];
  await using w = await appWorld({ waves, settings: { jobs: 1 } });
  const { code, stdout } = await w.afk("app", "web", "--max-usd", "3");
  expect(stdout).toContain("web stopped: $3.00 is spent, and the cap is $3. Next: afk app web --max-usd 6");
  expect(code).toBe(3);
  expect([...w.runsOf("wave"), ...w.runsOf("issue")].map(({ max_usd }) => max_usd)).toEqual([3, 2]);
  expect(w.landedFiles()).toEqual(["f1"]);
});

test.concurrent("the host's daily cap stops it too", async () => {
  await using w = await appWorld({ waves: ['cost 2; propose a 1 "touch f1"'], host: { max_usd_per_day: 2 } });
  const { code, stdout } = await w.afk("app", "web");
  expect(stdout).toMatch(/stopped: \$2.00 of max_usd_per_day .*, then afk app web\n$/);
  expect([code, w.stops(), w.runsOf("issue")]).toEqual([3, ["spend"], []]);
});

test.concurrent("a pause stops it before the plan is filed, and a second loop is refused meanwhile", async () => {
  await using w = await appWorld({ waves: ['signal planning; await paused; propose a 1 "touch f1"'] });
  const app = w.afk("app", "web");
  await w.reached("planning");
  expect(await w.afk("merge", "web")).toMatchObject({ code: 3, stderr: expect.stringContaining("already at work") });
  await w.ok("pause", "web");
  w.signal("paused");
  const { code, stdout } = await app;
  expect(stdout).toContain("it is paused: a person paused it. Next: afk reset web, then afk app web");
  expect([code, w.stops(), await w.openIssues()]).toEqual([3, ["paused"], []]);
});

test.concurrent("a hold that needs a person stops it", async () => {
  const waves = ['propose a "" "touch base"; propose b 1 "touch f1" --after a'];
  await using w = await appWorld({ waves, settings: { verify_base: true, verify_cmd: "false" } });
  const { code, stdout } = await w.afk("app", "web");
  expect(stdout).toMatch(/stopped: web is held .* on app itself.*Next: mend that/);
  expect([code, w.stops()]).toEqual([3, ["held"]]);
});

test.concurrent("killed while planning, and cut off while filing, it plans once and files each issue once", async () => {
  const waves = ['signal planning; await killed; propose a 1,2 "touch f1 f2"'];
  await using w = await appWorld({ tracker: "github", waves });
  const first = w.spawn("afk.ts", "app", "web");
  await w.reached("planning");
  first.child.kill("SIGKILL");
  await first.child.exited;

  w.github.fault("write then 502", { on: "POST .*/issues$", times: 1 });
  const second = w.afk("app", "web");
  w.signal("killed");
  expect((await second).code).toBe(1);
  expect(w.events().filter(({ type }) => type === "wave_issue")).toEqual([]);
  expect(await w.openIssues()).toEqual(["Make a"]);

  await w.ok("app", "web");
  expect(w.repo.issues).toMatchObject([{ title: "Make a", state: "closed" }]);
  expect(w.runsOf("wave")).toHaveLength(1);
});

test.concurrent("the planner has no token, and a secret that it quotes is neither filed nor logged", async () => {
  const plan = `env > "$SHARED/env"; labctl issue propose --key "$DB_PASSWORD" --title "Ask @owner for $DB_PASSWORD" --criteria 1 --body "It is $DB_PASSWORD"`;
  const secret = "made-up-Zq81xK7pLm";
  const settings = { env: ["SHARED", "DB_PASSWORD"] };
  await using w = await appWorld({ tracker: "github", waves: [plan], settings, vars: { DB_PASSWORD: secret } });
  const app = w.spawn("afk.ts", "app", "web");
  await until(() => w.events().some(({ type }) => type === "wave_issue"));
  app.child.kill("SIGINT");
  expect(await app.done).toMatchObject({ code: 1, stderr: expect.stringContaining("the build was interrupted") });
  const [{ title, body }] = w.repo.issues;
  expect(JSON.stringify([title, body, w.events(), w.rows()])).not.toContain(secret);
  expect(title).toStartWith("Ask @\u200bowner for ");
  const env = await Bun.file(`${w.shared}/env`).text();
  expect([env.includes(secret), env.includes(w.github.token)]).toEqual([true, false]);
});

test.concurrent("a bad spec is refused with its lines before anything is spent", async () => {
  await using w = await appWorld({ spec: `${specOf([1, 1])}2. No command.\n` });
  const { code, stderr } = await w.afk("app", "web");
  expect(stderr).toContain("docs/spec.md:5: criterion 1 is also on line 3");
  expect(stderr).toContain("docs/spec.md:7: criterion 2 has no command");
  expect([code, w.rows(), w.events()]).toEqual([2, [], []]);
});

test.concurrent("--check runs each command on a clean tree, and a failure inside a pipe counts", async () => {
  const spec = "1. A. Verify: `touch f2; test -e f1`\n2. B. Verify: `test -e f2`\n3. C. Verify: `false | cat`\n";
  await using w = await appWorld({ spec });
  pushFiles(w.remote, "app", { f1: "" });
  const { code, stdout } = await w.afk("app", "web", "--check", "--json");
  expect([code, JSON.parse(stdout).map(({ met }) => met)]).toEqual([1, [true, false, false]]);
});

long.concurrent("it waits for pending CI, and with fix_on an agent resolves a conflict within the wave", async () => {
  // A fix's brief holds the issue too, so the same script runs again, on the conflict.
  const waves = ['propose a 1 "touch f1; echo a > both"; propose b 2 "touch f2; echo b > both"'];
  await using w = await appWorld({ tracker: "github", waves, settings: { fix_on: ["conflict"] } });
  w.repo.ci = () => [{ conclusion: null }];
  const app = w.ok("app", "web");
  await until(() => w.events().filter(({ seen }) => seen?.has_ci).length >= 2);
  expect(w.runsOf("merge")).toEqual([]);
  w.repo.ci = () => [{ conclusion: "success" }];
  await app;
  expect([w.runsOf("wave").length, w.landedFiles()]).toEqual([1, ["both", "f1", "f2"]]);
  expect(w.runsOf("fix")).toMatchObject([{ issue: 2, outcome: "success" }]);
});

long.concurrent("the real Claude Code plans a wave, after a usage limit that costs no wave", async () => {
  const plan = [{ run: "labctl issue propose --key a --title Files --body 'Make them.' --criteria 1" }];
  const work = [{ run: "labctl issue propose --key b 2> f1; git add . && git commit -qm Files" }];
  const model = startModel((prompt) => {
    if (!prompt.includes("# Plan wave 1")) return work;
    return w.runsOf("wave").length === 0 ? [{ limit: Date.now() + 2000 }] : plan;
  });
  const vars = model.claudeEnv({ subscription: true });
  await using w = await appWorld({ spec: specOf([1]), settings: { build_cmd: undefined }, vars });
  await w.ok("app", "web", "--max-waves", "1").finally(model.stop);
  expect(w.runsOf("wave")).toMatchObject([
    { outcome: "deferred" },
    { outcome: "success", cost_usd: expect.any(Number) },
  ]);
  expect(git(w.remote, "show", "app:f1")).toContain("only a planner proposes issues");
});
