import { serveApi } from "./api.ts";
import { FAULTS } from "./faults.ts";
import { serveGit } from "./git-http.ts";
import { Repo } from "./repo.ts";

/**
 * A stateful GitHub on loopback: REST, GraphQL and git over real bare repos. It runs in the test's own process, so
 * start its clients with `Bun.spawn`, never `spawnSync`.
 *
 *   const github = startGitHub();
 *   const repo = github.addRepo("acme/widgets", { files: { "README.md": "widgets\n" } });
 *   const issue = repo.addIssue({ title: "Add a widget" });
 *   // run afk with `api_url: ${github.url}` and GITHUB_TOKEN=${github.token}
 *   repo.merge(repo.pulls[0], "squash", { deleteBranch: true });
 *   expect(issue.state).toBe("closed");
 *   github.stop();
 *
 * What a repo can do is in `issues.ts` and `repo.ts`. `owner` is an admin and the token's user, `maintainer` has write
 * access, and any other login is a stranger.
 */
export function startGitHub(options = {}) {
  return Object.assign(new GitHub(), options);
}

class GitHub {
  /** Every request so far: `{method, path, query, status, counted}`. Git, downloads and 304s are not counted. */
  requests = [];
  /** Unknown routes, invalid queries and departures from the OpenAPI description. `stop` throws if there are any. */
  problems = [];
  /** Milliseconds added to each request. */
  latency = 0;
  /** True: a schema without dependencies and sub-issues. Enterprise paths (`${url}/api/v3`) always work. */
  oldEnterprise = false;
  /** True cuts times to seconds, as GitHub does. By default each is later than the last, so tests need not sleep. */
  wholeSeconds = false;
  /** GraphQL fields that fail, such as `statusCheckRollup`. */
  brokenFields = [];
  /** Checks replies, and not only requests, against the OpenAPI description. */
  checkReplies = false;

  /** By token. Deleting one expires it. */
  accounts = new Map();
  nodes = new Map();
  downloads = new Map();
  #repos = new Map();
  #faults = new Set();
  #stopped = Promise.withResolvers();
  #ids = 0;
  #clock = 0;
  #server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: (request) => this.#handle(request) });

  url = `http://127.0.0.1:${this.#server.port}`;
  token = this.addToken("owner");
  /** The main token's `{login, scopes, fineGrained}`, to be changed at will. */
  account = this.accounts.get(this.token);

  /**
   * Without the `workflow` scope, pushes that touch workflows are refused. `fineGrained: true` refuses check runs;
   * `"no rollup"` also refuses their summary.
   */
  addToken(login, { scopes = ["repo", "workflow"], fineGrained = false } = {}) {
    const token = `rig_${crypto.randomUUID().replaceAll("-", "")}`;
    this.accounts.set(token, { login, scopes, fineGrained });
    return token;
  }

  /** Options: `files`, `private`. */
  addRepo(fullName = "acme/widgets", options = {}) {
    this.#repos.set(fullName.toLowerCase(), new Repo(this, fullName, options));
    return this.findRepo(fullName);
  }

  findRepo(fullName) {
    return this.#repos.get(fullName.toLowerCase());
  }

  /** The requests that GitHub would count against the rate limit. */
  get counted() {
    return this.requests.filter(({ counted }) => counted);
  }

  /**
   * Spoils requests until the returned function is called, or `times` times. `kind` is one of `faults.ts`: `down`,
   * `status`, `hang`, `write then 502`, `cut body`, `rate limit`, `secondary limit` (the last two take `seconds`).
   * `on` is a pattern for `METHOD path`, followed by the query for GraphQL. Without it git is hit only by `down`.
   */
  fault(kind, { on, times = Number.POSITIVE_INFINITY, ...options } = {}) {
    if (!FAULTS[kind]) throw new Error(`no such fault: ${kind}`);
    const fault = { kind, on, times, options };
    this.#faults.add(fault);
    return () => this.#faults.delete(fault);
  }

  stop() {
    this.#stopped.resolve();
    this.#server.stop(true);
    if (this.problems.length > 0) throw new Error(`The GitHub rig saw:\n${[...new Set(this.problems)].join("\n")}`);
  }

  now() {
    // Thousands of changes at once share a time, so that the clock never runs far ahead of the real one.
    this.#clock = Math.max(Date.now(), this.#clock + (this.#clock < Date.now() + 200 ? 1 : 0));
    const time = new Date(this.#clock).toISOString();
    return this.wholeSeconds ? time.replace(/\.\d+/, "") : time;
  }

  register(type, repo, item) {
    const id = ++this.#ids;
    this.nodes.set(`${type}_${id}`, item);
    // Hidden, so that a failed assertion prints the item and not the whole repo.
    return Object.defineProperty(Object.assign(item, { type, id, nodeId: `${type}_${id}` }), "repo", { value: repo });
  }

  canSee(account, repo) {
    return !repo.private || !["none", null].includes(repo.permissionOf(account.login));
  }

  async #handle(request) {
    const { pathname: path, search } = new URL(request.url);
    const body = await request.bytes();
    const [, fullName, gitPath] = /^\/([^/]+\/[^/]+)\.git(\/.*)$/.exec(path) ?? [];
    const isApi = !gitPath && !this.downloads.has(path);
    const text = isApi ? new TextDecoder().decode(body) : "";
    const query = path.endsWith("/graphql") ? JSON.parse(text).query : search.slice(1);
    const entry = { method: request.method, path, query, status: null, counted: isApi };
    this.requests.push(entry);
    if (this.latency) await Bun.sleep(this.latency);

    const serve = async () => {
      if (gitPath) return serveGit(this, request, body, fullName, gitPath);
      if (isApi) return serveApi(this, request, text);
      if (request.headers.has("authorization")) this.problems.push(`the token was sent to ${path}`);
      return new Response(this.downloads.get(path));
    };
    const line = `${request.method} ${path}${path.endsWith("/graphql") ? ` ${query}` : ""}`;
    const fault = [...this.#faults].find(
      ({ kind, on, times }) => times > 0 && (on ? new RegExp(on).test(line) : isApi || kind === "down"),
    );
    if (fault) fault.times--;
    try {
      const options = { ...fault?.options, path, stopped: this.#stopped.promise };
      const response = await (fault ? FAULTS[fault.kind](serve, options) : serve());
      Object.assign(entry, { status: response.status, counted: isApi && response.status !== 304 });
      return response;
    } catch (error) {
      this.problems.push(`${request.method} ${path}: ${error.stack}`);
      return new Response(null, { status: 500 });
    }
  }
}
