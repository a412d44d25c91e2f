import { afterEach, expect, mock, setSystemTime, spyOn, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:net";
import { Failure, RateLimited, Rejected } from "../scripts/lib/rules/errors.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../scripts/lib/rules/time.ts";
import { failureOf, numbers, trackedRepos } from "./rig/github/tracked.ts";

const setUp = trackedRepos();
const ONCE = { key: "k", again: false };
const servers = [];
afterEach(() => {
  mock.restore();
  for (const server of servers.splice(0)) server.close();
});

/** All but polled `states`, which leaves out what it cannot read. */
const CALLS = {
  remote: [],
  about: [],
  readyIssues: ["polled"],
  issue: [1],
  states: [[1], "live"],
  setLabel: [1, "review"],
  comment: [1, "Done", ONCE],
  closeIssue: [1],
  createIssue: ["Next", "", ONCE],
  pullsFrom: ["afk/1"],
  pullsInto: ["afk/1"],
  openPull: [{ head: "afk/1", base: "main", title: "T", body: "B", draft: false }],
  watch: [[2], "polled"],
  retarget: [2, "main"],
  commentOnPull: [2, "Done", ONCE],
  threads: [2],
  failingLogs: ["a".repeat(40)],
};

test.each(["down", "cut body", "hang", "expired token"])("%s makes every method unknown, never no", async (fault) => {
  const { github, repo, tracker, branch } = setUp();
  repo.addIssue();
  repo.openPull({ branch: branch("afk/1") });
  if (fault === "expired token") github.accounts.clear();
  else github.fault(fault);
  const { timeout } = AbortSignal;
  if (fault === "hang") spyOn(AbortSignal, "timeout").mockImplementation(() => timeout(20));

  const errors = await Promise.all(Object.entries(CALLS).map(([name, args]) => failureOf(tracker()[name](...args))));

  for (const error of errors) {
    expect(error).toBeInstanceOf(Failure);
    expect(error).not.toBeInstanceOf(Rejected);
    expect(error.message).toContain(fault === "expired token" ? "RIG_TOKEN is wrong or has expired" : "Next: ");
    expect(Bun.inspect(error)).not.toContain(github.token);
  }
});

test("a failure on a later page gives no short list, and spoils no later read", async () => {
  const { github, repo, tracker } = setUp();
  for (let n = 0; n < 101; n++) repo.addIssue();
  for (const [kind, status] of [["cut body"], ["status", 409]]) {
    github.fault(kind, { status, on: "GET /repositories/", times: 1 });
    expect(await failureOf(tracker().readyIssues("polled"))).toBeInstanceOf(Failure);
  }
  expect(await tracker().readyIssues("polled")).toHaveLength(101);
});

/** For what an HTTP server cannot be made to do. */
async function rawServer(answer) {
  const server = createServer((socket) => socket.on("data", (data) => answer(socket, `${data}`)).on("error", () => {}));
  servers.push(server.listen(0, "127.0.0.1"));
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const reply = (length, more = "") => `HTTP/1.1 200 OK\r\ncontent-length: ${length}\r\n${more}\r\n[]`;

test("a connection that is cut after a piece of valid JSON is no empty list", async () => {
  const api_url = await rawServer((socket) => socket.end(reply(500)));
  expect((await failureOf(setUp({ api_url }).tracker().pullsInto("main"))).message).toContain("no whole answer");
});

test("a write whose connection dies is not sent again", async () => {
  let writes = 0;
  const api_url = await rawServer((socket, data) => {
    if (data.startsWith("GET")) return socket.write(reply(2));
    if (data.startsWith("POST")) writes++;
    socket.destroy();
  });
  const tracker = setUp({ api_url }).tracker();
  await tracker.pullsInto("main");
  await failureOf(tracker.comment(1, "Done", ONCE));
  expect(writes).toBe(1);
});

test("a link to another server is not followed with the token", async () => {
  const { github, tracker } = setUp();
  const api_url = await rawServer((socket) => socket.end(reply(2, `link: <${github.url}/next>; rel="next"\r\n`)));
  expect((await failureOf(tracker({ api_url }).pullsInto("main"))).message).toContain("must not get the token");
  expect(github.requests).toEqual([]);
});

test.each([
  ["rate limit", 1800, "pullsInto", 30 * MINUTE],
  ["rate limit", 1800, "issue", 30 * MINUTE],
  ["rate limit", 1800, "comment", 30 * MINUTE],
  ["rate limit", -5, "pullsInto", MINUTE],
  ["rate limit", 1e8, "pullsInto", 2 * HOUR],
  ["secondary limit", 30, "openPull", 30 * SECOND],
  ["secondary limit", undefined, "comment", MINUTE],
])("after a %s (%p s) on %s, no tracker with that token asks until it lifts", async (kind, seconds, method, wait) => {
  const { github, repo, tracker } = setUp();
  const start = Date.parse("2030-01-01T00:00:00Z");
  setSystemTime(start);
  repo.addIssue();
  github.fault(kind, { seconds, times: 1 });

  const error = await failureOf(tracker()[method](...CALLS[method]));
  expect(error).toBeInstanceOf(RateLimited);
  expect(error.until).toBe(start + wait);

  setSystemTime(start + wait - 1);
  const other = tracker({ name: "parts", github: "acme/parts" });
  for (const [name, args] of [...Object.entries(CALLS), ["states", [[1], "polled"]]]) {
    expect(await failureOf(other[name](...args))).toBeInstanceOf(RateLimited);
  }
  expect(github.requests).toHaveLength(1);

  setSystemTime(start + wait);
  expect(numbers(await tracker().readyIssues("polled"))).toEqual([1]);
});

test("a limit holds back no other token, and one stored under a wrong clock is dropped", async () => {
  const { github, tracker } = setUp();
  setSystemTime(Date.now() + 300 * DAY);
  github.fault("rate limit", { times: 1 });
  expect(await failureOf(tracker().pullsInto("main"))).toBeInstanceOf(RateLimited);
  process.env.RIG_TOKEN = github.addToken("maintainer");
  expect(await tracker().pullsInto("main")).toEqual([]);
  process.env.RIG_TOKEN = github.token;
  setSystemTime();
  expect(await tracker().pullsInto("main")).toEqual([]);
});
