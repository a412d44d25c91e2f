import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { Rejected } from "../../scripts/lib/rules/errors.ts";
import { checkAccess } from "../../scripts/lib/tracker/github/access.ts";
import { failureOf, numbers } from "../rig/github/tracked.ts";
import { eventually, isWanted, scratchRepo } from "./scratch-repo.ts";

// What afk assumes of GitHub is asserted. What it copes with either way is printed. See docs/github.md.

const WORKFLOW = `on: pull_request
jobs:
  afk-live:
    runs-on: ubuntu-latest
    steps:
      - run: echo "the answer is $((6 * 7))" && exit 1
`;

const observe = (question, answer) => console.log(`observed: ${question}: ${answer}`);

describe.skipIf(!isWanted)("a real GitHub", () => {
  let live;
  let tracker;
  let rest;
  beforeAll(async () => {
    live = await scratchRepo();
    ({ tracker, rest } = live);
  });
  afterAll(() => live?.cleanUp());

  const polled = async (number) => (await tracker().readyIssues("polled")).find((issue) => issue.number === number);
  const watched = async ({ number }) => (await tracker().watch([number], "polled"))[0];

  test("the token has the access that afk needs, and a stranger has not", async () => {
    expect((await checkAccess(live.home, live.source)).filter(({ ok }) => !ok)).toEqual([]);
    const { status, body } = await rest("GET", "/collaborators/octocat/permission");
    observe("a stranger's permission", body.permission ?? status);
    expect(["read", "none", 404]).toContain(body.permission ?? status);
  });

  test("the label filter ignores case, and an unchanged list answers 304", async () => {
    const number = await live.issue();
    const path = `/issues?labels=${live.source.labels.ready.toUpperCase()}`;
    await eventually(async () => {
      const { body, headers } = await rest("GET", path);
      expect(numbers(body)).toContain(number);
      expect((await rest("GET", path, undefined, { "if-none-match": headers.get("etag") })).status).toBe(304);
    });
    await eventually(async () => expect(numbers(await tracker().readyIssues("live"))).toContain(number));
  });

  test("empty lists share an ETag", async () => {
    const path = (name) => `/pulls?head=${live.owner}:${live.id}/${name}`;
    const etag = (await rest("GET", path("none"))).headers.get("etag");
    expect((await rest("GET", path("other"), undefined, { "if-none-match": etag })).status).toBe(304);
  });

  test("polling sees edits of a title, a body and a comment, and the first text is no edit", async () => {
    const number = await live.issue();
    const comment = (await rest("POST", `/issues/${number}/comments`, { body: "First" })).body;
    await eventually(async () => expect((await polled(number)).comments).toHaveLength(1));
    expect(await polled(number)).toMatchObject({ body: "First", edits: [], labelled: { by: { trusted: true } } });
    await rest("PATCH", `/issues/comments/${comment.id}`, { body: "Second" });
    await eventually(async () => expect((await polled(number)).comments[0].edits).toHaveLength(1));
    await rest("PATCH", `/issues/${number}`, { body: "Second" });
    await rest("PATCH", `/issues/${number}`, { title: "Renamed" });
    await eventually(async () => expect((await polled(number)).edits).toHaveLength(2));
  });

  test("polling sees a new blocker; once closed it is still linked, but not counted as open", async () => {
    const [number, blocker] = [await live.issue(), await live.issue()];
    await eventually(async () => expect((await polled(number)).links).toEqual([]));
    expect((await tracker().states([blocker], "polled")).get(blocker)).toBe("open");
    const { id } = (await rest("GET", `/issues/${blocker}`)).body;
    expect((await rest("POST", `/issues/${number}/dependencies/blocked_by`, { issue_id: id })).status).toBe(201);
    await eventually(async () => expect((await polled(number)).links).toEqual([blocker]));
    await tracker().closeIssue(blocker);
    await eventually(async () => {
      expect((await tracker().states([blocker], "polled")).get(blocker)).toBe("completed");
      const summary = (await rest("GET", `/issues/${number}`)).body.issue_dependencies_summary;
      expect(summary).toMatchObject({ blocked_by: 0, total_blocked_by: 1 });
    });
    expect((await tracker().issue(number)).links).toEqual([blocker]);
  });

  test("labels are swapped, and a marked comment is posted once", async () => {
    const number = await live.issue();
    await tracker().setLabel(number, "review");
    for (const again of [false, true]) await tracker().comment(number, "Done", { key: live.id, again });
    const { labels, comments } = (await rest("GET", `/issues/${number}`)).body;
    expect([labels.map(({ name }) => name), comments]).toEqual([[live.source.labels.review], 1]);
  });

  test("a PR is opened once, is listed after it closes, and its author can only comment", async () => {
    const head = await live.branch("once");
    const pull = await live.pull(head, { draft: true });
    observe(`drafts are allowed (public: ${live.about.public})`, pull.draft);
    expect((await eventually(() => live.pull(head))).number).toBe(pull.number);
    const review = (event) => rest("POST", `/pulls/${pull.number}/reviews`, { event, body: "/afk rename it" });
    for (const event of ["APPROVE", "REQUEST_CHANGES"]) expect((await review(event)).status).toBe(422);
    await review("COMMENT");
    await eventually(async () => expect((await watched(pull)).asks).toMatchObject([{ body: "/afk rename it" }]));
    expect(await tracker().threads(pull.number)).toEqual([]);
    await rest("PATCH", `/pulls/${pull.number}`, { state: "closed" });
    await eventually(async () => expect(await tracker().pullsFrom(head)).toMatchObject([{ state: "closed" }]));
    const again = await rest("POST", "/git/refs", { ref: `refs/heads/${head}`, sha: pull.head });
    expect([again.status, again.body.message]).toEqual([422, "Reference already exists"]);
  });

  test("a PR with no commits, or with no such head, is a definite no", async () => {
    const empty = await live.branch("empty", undefined, null);
    for (const [head, reason] of [
      [empty, "No commits between"],
      [`${live.id}/none`, "head invalid"],
    ]) {
      const error = await failureOf(live.pull(head));
      expect(error).toBeInstanceOf(Rejected);
      expect(error.message).toContain(reason);
    }
  });

  test("a stacked PR can be retargeted and merged", async () => {
    const [number, base] = [await live.issue(), await live.branch("parent")];
    const pull = await live.pull(await live.branch("child", base), { base, body: `Closes #${number}` });
    await eventually(async () => expect(await tracker().pullsInto(base)).toEqual([pull.number]));
    await tracker().retarget(pull.number, live.about.defaultBranch);
    await eventually(async () => expect((await watched(pull)).conflicting).toBe(false));
    const { sha } = (await rest("PUT", `/pulls/${pull.number}/merge`, { merge_method: "squash" })).body;
    await eventually(async () => expect(await watched(pull)).toMatchObject({ state: "merged", mergeCommit: sha }));
    const closes = eventually(async () => expect((await tracker().issue(number)).open).toBe(false));
    observe(
      "Closes works after a retarget",
      await closes.then(
        () => true,
        () => false,
      ),
    );
  });

  test("a failing workflow is red, and its log can be read", async () => {
    const files = { [`.github/workflows/${live.id}.yml`]: WORKFLOW };
    const base = await live.branch("moved", undefined, { clash: "one" });
    const clashing = await live.pull(await live.branch("clash", undefined, { ...files, clash: "two" }), { base });
    const pull = await live.pull(await live.branch("red", undefined, files));
    await eventually(async () => expect((await watched(pull)).checks).toEqual({ state: "red", failing: ["afk-live"] }));
    await eventually(async () => expect((await tracker().failingLogs(pull.head))[0].tail).toContain("answer is 42"));
    const { status, body } = await rest("GET", `/commits/${pull.head}/check-runs`);
    observe(`the check runs' status for this token (public: ${live.about.public})`, status);
    if (status === 200) expect((await rest("GET", `/actions/jobs/${body.check_runs[0].id}/logs`)).status).toBe(302);
    await eventually(async () => expect((await watched(clashing)).conflicting).toBe(true));
    observe("the checks of a PR that conflicts", (await watched(clashing)).checks.state);
  });
});
