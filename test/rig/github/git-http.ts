import { scratch, writeFiles } from "../scratch.ts";

const HOOK = `#!/bin/sh
[ -z "$REFUSAL" ] || { echo "$REFUSAL" >&2; exit 1; }
while read -r old new ref; do
  path=$(git log --format= --name-only "$new" --not --all -- .github/workflows 2>/dev/null | head -1)
  [ -z "$path" ] && continue
  echo "refusing to allow a Personal Access Token to create or update workflow \\\`$path\\\` without \\\`workflow\\\` scope" >&2
  exit 1
done
`;

function hooks() {
  const folder = scratch();
  writeFiles(folder, { "pre-receive": HOOK });
  return folder;
}

/** Serves a fetch or a push through `git http-backend`. Unlike GitHub, it wants the token for public repos too. */
export async function serveGit(world, request, body, fullName, path) {
  const url = new URL(request.url);
  const basic = Buffer.from(request.headers.get("authorization")?.split(" ")[1] ?? "", "base64").toString();
  const account = world.accounts.get(basic.split(":")[1]);
  if (!account) {
    const headers = { "www-authenticate": 'Basic realm="GitHub"' };
    return new Response("Invalid username or token.\n", { status: 401, headers });
  }
  const repo = world.findRepo(fullName);
  if (!repo || !world.canSee(account, repo)) return new Response("Repository not found.\n", { status: 404 });
  const isPush = url.href.endsWith("git-receive-pack");
  if (isPush && !repo.canPush(account.login)) {
    const headers = { "content-type": "text/plain" };
    return new Response(`Permission to ${fullName}.git denied to ${account.login}.\n`, { status: 403, headers });
  }

  const isGuarded = isPush && (repo.refusePushes || !account.scopes.includes("workflow"));
  const config = ["-c", `core.hooksPath=${isGuarded ? hooks() : "/dev/null"}`, "-c", "receive.autogc=false"];
  const child = Bun.spawn(["git", ...config, "http-backend"], {
    stdin: body.length > 0 ? body : "ignore",
    stderr: "ignore",
    env: {
      PATH: process.env.PATH,
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_PROJECT_ROOT: repo.bare,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
      HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
      PATH_INFO: path,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: request.method,
      REMOTE_USER: account.login,
      REFUSAL: repo.refusePushes ?? "",
    },
  });
  const output = Buffer.from(await new Response(child.stdout).arrayBuffer());
  await child.exited;
  if (isPush && request.method === "POST") repo.sync();
  const end = output.indexOf("\r\n\r\n");
  const lines = output.toString("utf8", 0, end).split("\r\n");
  const headers = new Headers(lines.map((line) => line.split(": ", 2)));
  return new Response(output.subarray(end + 4), {
    status: Number.parseInt(headers.get("status") ?? "200", 10),
    headers,
  });
}
