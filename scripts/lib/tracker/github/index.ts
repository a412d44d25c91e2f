import type { Home } from "../../host/home.ts";
import type { Source } from "../../rules/settings.ts";
import type { Freshness, Remote, Tracker } from "../tracker.ts";
import { type Client, connect, readOnly } from "./client.ts";
import { readyIssues } from "./ready.ts";
import { factsOf } from "./repo.ts";
import { states } from "./states.ts";

/** `printf` is built into the shell, so the token is never in an argv. */
const HELPER = `!f() { test "$1" != get || printf 'username=x-access-token\\npassword=%s\\n' "$AFK_GIT_TOKEN"; }; f`;

async function remoteOf(client: Client): Promise<Remote> {
  const url = `${(await factsOf(client)).url}.git`;
  const env = {
    AFK_GIT_TOKEN: client.token.value,
    GIT_CONFIG_COUNT: "3",
    // An empty helper switches off the user's own, which could answer as someone else or store this token.
    GIT_CONFIG_KEY_0: "credential.helper",
    GIT_CONFIG_VALUE_0: "",
    GIT_CONFIG_KEY_1: `credential.${new URL(url).origin}.helper`,
    GIT_CONFIG_VALUE_1: HELPER,
    // From 2.46 on, git can skip its first try with no credential, which is a third of its requests.
    GIT_CONFIG_KEY_2: `http.${url}.proactiveAuth`,
    GIT_CONFIG_VALUE_2: "basic",
  };
  return { url, env };
}

/** What an idle tick does not need is imported on first use. */
export function githubTracker(home: Home, source: Source): Tracker {
  let connected: Client | undefined;
  async function client(freshness?: Freshness): Promise<Client> {
    const made = connected ?? (await connect(home, source));
    connected ??= made;
    return freshness === "live" ? readOnly(connected) : connected;
  }
  const comment: Tracker["comment"] = async (...args) => (await import("./writes.ts")).comment(await client(), ...args);

  return {
    remote: async () => remoteOf(await client("live")),
    async about() {
      const { defaultBranchRef, visibility } = await factsOf(await client("live"));
      return { defaultBranch: defaultBranchRef?.name ?? null, public: visibility === "PUBLIC" };
    },
    secrets: async () => [(await client()).token.value],

    readyIssues: async (freshness) => readyIssues(await client(freshness), freshness),
    issue: async (number) => (await import("./issues.ts")).readIssue(await client(), number),
    states: async (refs, freshness) => states(await client(freshness), refs, freshness),
    setLabel: async (...args) => (await import("./writes.ts")).setLabel(await client(), ...args),
    comment,
    closeIssue: async (number) => (await import("./writes.ts")).closeIssue(await client(), number),
    createIssue: async (...args) => (await import("./writes.ts")).createIssue(await client(), ...args),

    pullsFrom: async (branch) => (await import("./pulls.ts")).pullsFrom(await client(), branch),
    pullsInto: async (branch) => (await import("./pulls.ts")).pullsInto(await client(), branch),
    openPull: async (pull) => (await import("./pulls.ts")).openPull(await client(), pull),
    watch: async (numbers, freshness) => (await import("./watch.ts")).watch(await client(freshness), numbers),
    retarget: async (...args) => (await import("./pulls.ts")).retarget(await client(), ...args),
    commentOnPull: comment,
    threads: async (number) => (await import("./watch.ts")).threads(await client(), number),
    failingLogs: async (sha) => (await import("./logs.ts")).failingLogs(await client(), sha),
  };
}
