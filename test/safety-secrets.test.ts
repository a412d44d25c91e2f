import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { git, scratch, writeFiles } from "./rig/scratch.ts";
import { world } from "./rig/world.ts";

const SECRETS = { KEY: "made-up-key-7f3a9c1e55", PASSED: "made-up-passed-0b8d42aa", SEEDED: "made-up-seeded-c41e97d0" };

async function worldWithSecrets(options = {}) {
  const seed = scratch();
  writeFiles(seed, { ".env": `DB_PASSWORD="${SECRETS.SEEDED}"\r\nPORT=3000\r\n` });
  const w = await world({ tracker: "github", private: true, ...options });
  w.configure({
    vars: { ANTHROPIC_API_KEY: SECRETS.KEY, SERVICE_TOKEN: SECRETS.PASSED },
    settings: {
      seed_from: seed,
      env: ["SHARED", "SERVICE_TOKEN"],
      max_attempts: 1,
      verify_base: false,
    },
  });
  return w;
}

function posted({ repo }) {
  return [...repo.issues, ...repo.pulls]
    .flatMap(({ title, body, comments }) => [title, body, ...comments.map((c) => c.body)])
    .join("\n");
}

const SAY = 'all="$ANTHROPIC_API_KEY $SERVICE_TOKEN $(cat .env) $(echo -n $SERVICE_TOKEN | base64)"';

test("secrets are redacted from pull requests, comments and rows, and the token is stored nowhere", async () => {
  await using w = await worldWithSecrets();
  w.configure({ settings: { verify_cmd: "echo gate saw $SERVICE_TOKEN; cat .env; test ! -e red" } });
  await w.addIssue({
    agent: `${SAY}; env > $SHARED/env; touch a; commit; labctl pr create -t "$all" -b "$all"; labctl note "$all"; labctl issue comment "$all"`,
  });
  await w.addIssue({ agent: "touch red; commit" });
  await w.addIssue({ agent: `${SAY}; labctl blocked "$all"` });
  await w.night();
  expect(w.finals().map(({ outcome }) => outcome)).toEqual(["success", "failed", "needs_input"]);

  const shown = posted(w) + readFileSync(w.home.runsLog, "utf8");
  expect(shown).toContain("gate saw [redacted]");
  expect(shown).toContain("PORT=3000");
  for (const secret of [...Object.values(SECRETS), btoa(SECRETS.PASSED)]) expect(shown).not.toContain(secret);
  const holders = Bun.spawnSync(["grep", "-rlF", "-f", "-", w.root], { stdin: Buffer.from(w.github.token) });
  expect(holders.stdout.toString()).toBe(`${w.home.envFile}\n`);
});

test("a commit that holds a secret is not pushed, even if a later one removes it", async () => {
  await using w = await worldWithSecrets({ files: { "old.txt": `${SECRETS.KEY}\n` } });
  await w.addIssue({ agent: "echo $SERVICE_TOKEN > notes; commit; echo gone > notes; commit" });
  await w.addIssue({ agent: "cp old.txt copy.txt; commit" });
  await w.addIssue({ agent: "git add -f .env; commit" });
  await w.addIssue({ agent: 'touch a; commit "Use $SERVICE_TOKEN"' });
  await w.night();
  const refused = (name) => ({ outcome: "push_refused", reason: expect.stringContaining(`the value of ${name}`) });
  expect(w.finals()).toMatchObject([
    refused("SERVICE_TOKEN"),
    { outcome: "success" },
    refused("DB_PASSWORD"),
    refused("SERVICE_TOKEN"),
  ]);
  expect(git(w.remote, "for-each-ref", "--format=%(refname:short)", "refs/heads")).toBe("afk/2\nmain");
});

test("a secret that has been replaced since the run began is still guarded", async () => {
  await using w = await worldWithSecrets();
  await w.addIssue({ agent: "signal begun; await go; cat .env > notes; commit" });
  await w.tick("launch");
  await w.reached("begun");
  writeFiles(w.given.settings.seed_from, { ".env": "DB_PASSWORD=another-made-up-one-55e1\n" });
  w.signal("go");
  await w.quiet();
  expect(w.finals()).toMatchObject([{ outcome: "push_refused" }]);
});

test("on a public repo a failure comment has the reason and the run's id, and no log", async () => {
  await using w = await world({
    tracker: "github",
    settings: { verify_cmd: "echo internal detail; test ! -e red", max_attempts: 1 },
  });
  await w.addIssue({ agent: "touch red; commit" });
  await w.night();
  const [{ body }] = w.repo.issues[0].comments;
  expect(body).toContain("the gate was red");
  expect(body).toContain(w.finals()[0].id);
  expect(body).not.toContain("internal detail");
});

test("a title and an agent's words stay text", async () => {
  await using w = await world({ tracker: "github" });
  const title = `--help $(touch ${w.shared}/ran) \`touch ${w.shared}/ran\` ../../x \x1b]0;owned\x07 @everyone fixes #2`;
  const words = "@maintainer closes #2 <!-- afk:x --> <img src=x>";
  await w.addIssue({
    title,
    agent: `echo "$AFK_TITLE" > title; commit "Resolves #2"; touch loose; labctl pr create -b '${words}'; labctl issue comment '/afk ${words}'`,
  });
  const bystander = w.repo.addIssue({ labels: [] });
  const printed = (await w.ok("plan")) + (await w.ok("run"));
  expect(printed).not.toContain("\x1b");
  expect(existsSync(join(w.shared, "ran"))).toBe(false);
  expect(git(w.remote, "show", "afk/1:title")).toBe(title);

  const [pull] = w.repo.pulls;
  const said = [pull.title, pull.body, w.repo.issues[0].comments[0].body].join("\n");
  for (const live of ["@everyone", "@maintainer", "closes #2", "fixes #2", "<!-- afk:x", "<img", "\n/afk"])
    expect(said).not.toContain(live);
  expect(git(w.remote, "log", "--format=%B", "afk/1")).not.toMatch(/(resolves|fixes) #2/i);
  pull.draft = false;
  w.repo.merge(pull, "merge");
  expect([w.repo.issues[0].state, bystander.state]).toEqual(["closed", "open"]);
});

test("an outbox that is a symlink, a pipe or a flood is harmless", async () => {
  await using w = await world({ tracker: "github" });
  const outbox = 'box=$(dirname "$AFK_STATUS_FILE")/outbox.jsonl; echo $RANDOM > $AFK_TICKET; commit';
  const bait = join(w.userHome, "bait");
  writeFiles(w.userHome, { bait: '{"type":"comment","text":"from the home folder"}\n' });
  await w.addIssue({ agent: `${outbox}; ln -s ${bait} $box` });
  await w.addIssue({ agent: `${outbox}; mkfifo $box` });
  await w.addIssue({ agent: `${outbox}; yes '{"type":"comment","text":"again"}' | head -c 20000000 > $box` });
  await w.night();
  expect(w.finals().map(({ outcome }) => outcome)).toEqual(["success", "success", "success"]);
  expect(w.repo.issues.map(({ comments }) => comments.length)).toEqual([0, 0, 10]);
});
