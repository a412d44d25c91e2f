import { checkReply, checkRequest } from "./openapi.ts";
import { FORBIDDEN, failure, findRoute, NOT_FOUND, ROUTES } from "./rest.ts";

function answerRest(world, account, method, url, body) {
  const [, name, id, rest] =
    /^(?:\/api\/v3)?\/(?:repos\/([^/]+\/[^/]+)|repositories\/(\d+))(.*)$/.exec(url.pathname) ?? [];
  const found = findRoute(method, rest);
  if (!found) {
    world.problems.push(`unknown route: ${method} ${url.pathname}`);
    return NOT_FOUND;
  }
  const { route, params } = found;
  const query = Object.fromEntries(url.searchParams);
  world.problems.push(...checkRequest(route, query, body));

  const repo = name ? world.findRepo(name) : world.nodes.get(`Repository_${id}`);
  if (!repo || !world.canSee(account, repo)) return NOT_FOUND;
  if (method !== "GET" && !repo.canPush(account.login)) return FORBIDDEN;
  // Reading `pulls` takes note of pushes made straight to the bare repo.
  if (/pulls|issues$|number/.test(route)) repo.pulls;
  const number = params.issue_number ?? params.pull_number;
  const item = repo.numbered.get(Number(number));
  if (number && !item) return NOT_FOUND;

  const reply = { status: 200, ...ROUTES[route]({ repo, item, account, url, query, params, body }) };
  if (world.checkReplies) world.problems.push(...checkReply(route, reply.status, reply.body));
  return reply;
}

export function respond({ status = 200, headers, body }) {
  return body === undefined ? new Response(null, { status, headers }) : Response.json(body, { status, headers });
}

export async function serveApi(world, request, text) {
  const url = new URL(request.url);
  const token = request.headers.get("authorization")?.split(" ")[1];
  const account = world.accounts.get(token);
  if (!account) return respond(failure(401, "Bad credentials"));
  if (!request.headers.has("x-github-api-version")) world.problems.push(`no API version on ${url.pathname}`);
  const body = text ? JSON.parse(text) : undefined;
  if (/^(\/api)?\/graphql$/.test(url.pathname)) {
    return Response.json((await import("./graphql.ts")).answerQuery(world, account, body));
  }

  const reply = answerRest(world, account, request.method, url, body);
  const headers = { ...reply.headers, ...(account.fineGrained ? {} : { "x-oauth-scopes": account.scopes.join(", ") }) };
  if (request.method !== "GET" || reply.status !== 200) return respond({ ...reply, headers });
  // An ETag is per token, and covers the page but not its Link header.
  const etag = `W/"${Bun.hash(token + JSON.stringify(reply.body)).toString(16)}"`;
  if (request.headers.get("if-none-match") === etag) return respond({ status: 304, headers: { etag } });
  return respond({ ...reply, headers: { ...headers, etag } });
}
