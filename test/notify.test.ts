import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { history } from "./rig/history.ts";
import { world } from "./rig/world.ts";

const PAGE = readFileSync(join(import.meta.dir, "../docs/watching.md"), "utf8");
const [NTFY, SLACK] = [...PAGE.matchAll(/```yaml\n(.*?)```/gs)].map(([, yaml]) => parse(yaml).notify_cmd);

test.concurrent("runs, a pause, a hold and the batch's end are each told once, however many ticks run", async () => {
  const settings = { sandbox: "none", verify_base: false };
  await using w = await world({ tracker: "github", settings, host: { notify_cmd: 'cat >> "$SHARED/heard"' } });
  await w.addIssue();
  await w.night();
  await w.ok("pause", "web");
  const past = history(w);
  past.event("pause", 599, { repo: "web" });
  for (const minute of [590, 599])
    past.event("hold", minute, { repo: null, cause: "usage", reason: "used up", until: past.at(minute + 5) });
  await Promise.all([w.tick("janitor"), w.tick("janitor"), w.tick("launch")]);
  await w.ticks("janitor");

  expect(Bun.JSONL.parse(readFileSync(join(w.shared, "heard"), "utf8"))).toMatchObject([
    { event: "run", run: { issue: 1, outcome: "success" }, text: expect.stringContaining(w.finals()[0].pr_url) },
    { event: "batch", text: "afk is idle again: 1 success. Next: afk report" },
    { event: "pause", repo: "web" },
    { event: "hold", hold: { cause: "usage" } },
  ]);
});

test.concurrent("a command that fails shows in the status, and is not repeated", async () => {
  await using w = await world({ host: { notify_cmd: 'echo >> "$SHARED/calls"; echo "no such topic" >&2; exit 7' } });
  history(w).run(1, 0, 1, { kind: "manual" });
  await w.tick("janitor");
  expect(await w.ok("status")).toContain("notify_cmd exited with 7: no such topic");
  expect(await w.tick("janitor")).toMatchObject({ code: 0 });
  expect(readFileSync(join(w.shared, "calls"), "utf8")).toBe("\n");
});

test.concurrent.each([
  ["ntfy", NTFY, 'web #1 manual failed: <!channel> & "$(id)"\n'],
  ["Slack", SLACK, `${JSON.stringify({ text: 'web #1 manual failed: &lt;!channel&gt; &amp; "$(id)"' }, null, 2)}\n`],
])("the manual's example for %s posts the event as text", async (_, notify_cmd, body) => {
  const posts = [];
  const fetch = async (request) => new Response(`${posts.push(await request.text())}`);
  await using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  await using w = await world({ host: { notify_cmd }, vars: { NTFY_URL: server.url, SLACK_URL: server.url } });
  history(w).run(1, 0, 1, { kind: "manual", outcome: "failed", reason: '<!channel> & "$(id)"' });
  expect(await w.tick("janitor")).toMatchObject({ code: 0, stderr: "" });
  expect(posts).toEqual([body]);
});
