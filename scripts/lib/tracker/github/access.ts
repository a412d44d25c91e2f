import type { Home } from "../../host/home.ts";
import { messageOf } from "../../rules/errors.ts";
import type { Source } from "../../rules/settings.ts";
import { type Client, connect, readOnly } from "./client.ts";
import { hasStatus, send } from "./http.ts";
import { canPush, queryRepo } from "./repo.ts";

/** `fix` is empty when `ok`. */
export type Finding = { ok: boolean; what: string; fix: string };

function finding(ok: boolean, good: string, bad: string, fix: string): Finding {
  return ok ? { ok, what: good, fix: "" } : { ok, what: bad, fix };
}

/** Only classic tokens show their scopes. Most work needs no `workflow` scope, so its absence is only mentioned. */
function scopeFinding(header: string | null, isPublic: boolean): Finding {
  if (!header) {
    return { ok: true, what: "the token does not show its permissions; docs/github.md lists those it needs", fix: "" };
  }
  const scopes = header.split(/,\s*/);
  const note = scopes.includes("workflow") ? "" : "; without workflow, changes to .github/workflows cannot be pushed";
  return finding(
    scopes.includes("repo") || (isPublic && scopes.includes("public_repo")),
    `the token's scopes are ${header}${note}`,
    `the token lacks the repo scope (it has ${header})`,
    "make a token with the repo scope, or run gh auth refresh -s repo",
  );
}

async function findings(client: Client): Promise<Finding[]> {
  const repo = client.source.github;
  const { headers } = await send(client, client.path);
  const { facts } = await queryRepo(client, "");
  const scopes = headers.get("x-oauth-scopes");
  return [
    { ok: true, what: `the token from ${client.token.from} reads ${repo} as ${facts.viewer}`, fix: "" },
    facts.isArchived
      ? { ok: false, what: `${repo} is archived`, fix: `unarchive it at ${facts.url}/settings` }
      : finding(
          canPush(facts) || facts.viewerPermission === null,
          canPush(facts) ? `${facts.viewer} may push to ${repo}` : "an app's right to push shows only when it pushes",
          `${facts.viewer} may not push to ${repo}`,
          `give ${facts.viewer} write access, or use the token of someone who has it`,
        ),
    finding(facts.hasIssuesEnabled, "issues are on", `${repo} has issues off`, `turn them on at ${facts.url}/settings`),
    scopeFinding(scopes === "" ? "none" : scopes, facts.visibility === "PUBLIC"),
  ];
}

/** Reads only, and never throws. */
export async function checkAccess(home: Home, source: Source): Promise<Finding[]> {
  try {
    return await findings(readOnly(await connect(home, source)));
  } catch (error) {
    if (hasStatus(error, 404)) {
      const what = `${source.github} does not exist, or the token may not see it`;
      return [{ ok: false, what, fix: "check the name in config/repos.yaml, and that the token covers this repo" }];
    }
    const [what = "", next] = messageOf(error).split(" Next: ");
    const fix = next && next !== "afk doctor" ? next : "see to what GitHub says, then run afk doctor again";
    return [{ ok: false, what, fix }];
  }
}
