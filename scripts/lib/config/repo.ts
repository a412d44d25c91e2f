import type { RepoSettings } from "../rules/settings.ts";
import { type Place, type Section, say } from "./section.ts";
import { builtIn, REPO_SETTINGS } from "./table.ts";

export type RepoSection = Section<typeof REPO_SETTINGS>;

/** `places` says where each setting was given, in the entry or in the defaults. */
export type Repo = { settings: RepoSettings; place: Place; places: Map<string, Place>; problems: string[] };

const TRACKER_TOKENS = ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/** Lays a repo's entry over the defaults, and checks what no single setting shows. */
export function resolveRepo(name: string, place: Place, own: RepoSection, defaults: RepoSection, root: string): Repo {
  const places = new Map([...defaults.places, ...own.places]);
  const ownSource = own.places.has("github") || own.places.has("git") ? { github: null, git: null } : {};
  const {
    "labels.ready": ready,
    "labels.review": review,
    "labels.human": human,
    "sandbox_paths.read": read,
    "sandbox_paths.write": write,
    github,
    ...plain
  } = { ...builtIn(REPO_SETTINGS, root), ...defaults.values, ...ownSource, ...own.values };
  const settings: RepoSettings = {
    ...plain,
    name,
    github: github?.slug ?? null,
    api_url: github ? (own.values.api_url ?? github.api ?? plain.api_url) : null,
    labels: { ready, review, human },
    sandbox_paths: { read, write },
    integration_verify_cmd: places.has("integration_verify_cmd") ? plain.integration_verify_cmd : plain.verify_cmd,
  };

  const problems = own.faults.map(({ message }) => message);
  // A misspelt key is likely the missing one, and one message is enough.
  if ([...own.faults, ...defaults.faults].every(({ setting }) => setting !== null)) {
    if (!places.has("github") && !places.has("git")) {
      problems.push(say(place, "needs github: owner/repo, or git: with a URL or a path"));
    }
    if (!places.has("verify_cmd")) {
      problems.push(
        say(place, "needs verify_cmd: the command that tests it, or none to open unverified pull requests"),
      );
    }
  }
  if (github && plain.git) problems.push(say(places.get("git") ?? place, "cannot be set beside github. Keep one"));
  if (new Set([ready, review, human].map((label) => label.toLowerCase())).size < 3) {
    problems.push(say(places.get("labels") ?? place, "must name three different labels"));
  }
  return { settings, place, places, problems };
}

/** Adds the problems that only show beside the other repos. */
export function checkTogether(repos: Repo[]): void {
  const tokens = new Set([...TRACKER_TOKENS, ...repos.flatMap(({ settings }) => settings.token_env ?? [])]);
  const claimers = new Map<string, Place>();
  for (const { settings, place, places, problems } of repos) {
    const token = settings.env.find((name) => tokens.has(name));
    if (token) {
      problems.push(say(places.get("env") ?? place, `names ${token}, a tracker's token, which no agent may have`));
    }

    const { github, git, api_url, branch_pattern } = settings;
    const remote = github ? `${api_url} ${github}`.toLowerCase() : git?.replace(/\/?(\.git)?\/*$/, "");
    if (!remote) continue;
    const first = claimers.get(`${remote} ${branch_pattern}`);
    if (!first) claimers.set(`${remote} ${branch_pattern}`, place);
    else {
      const clash = `is the same repo as ${first.path} on line ${first.line}, so they would claim each other's branches`;
      problems.push(say(place, `${clash}. Remove one, or give it its own branch_pattern`));
    }
  }
}
