/** A repo's entry while it takes shape. Each change is checked as the file would be, and nothing is written until `save`. */
import { checkConfig, nameProblem } from "../../config/check.ts";
import { type Edit, editConfig, writeThrough } from "../../config/edit.ts";
import type { Engine } from "../../engine/engine.ts";
import { readText } from "../../host/files.ts";
import { withLock } from "../../host/lock.ts";
import { UsageError } from "../../rules/errors.ts";
import type { Config, RepoSettings } from "../../rules/settings.ts";
import type { Target, Values } from "./target.ts";

export type Draft = ReturnType<typeof openDraft>;

const HEADER = "# afk's settings, which every tick reads again. docs/settings.md lists them all.\n\n";

function isSame({ values }: Target, { github, git, api_url }: RepoSettings): boolean {
  const bare = (url?: string | null): string | undefined => url?.replace(/\/?(\.git)?\/*$/, "");
  if (!github) return bare(git) === bare(values.git);
  // The server need not be named again for a repo that is already set up.
  return github.toLowerCase() === values.github?.toLowerCase() && (!values.api_url || values.api_url === api_url);
}

function refuseOn(problems: Config["problems"], next: string): void {
  if (problems.length > 0) throw new UsageError([...problems.map(({ message }) => message), next].join("\n"));
}

export function openDraft({ home, config }: Engine, target: Target, wantedName?: string) {
  refuseOn(config.problems, "Nothing was changed. Next: correct that, then afk init again");
  const same = config.repos.filter((repo) => isSame(target, repo));
  const name = wantedName ?? same[0]?.name ?? target.name;
  const isNew = !same.some((repo) => repo.name === name);
  const problem = nameProblem(name);
  if (problem) throw new UsageError(`${JSON.stringify(name)} ${problem}`);
  const holder = config.repos.find((repo) => repo.name.toLowerCase() === name.toLowerCase());
  if (isNew && holder) {
    throw new UsageError(
      `the name ${holder.name} is taken by ${holder.github ?? holder.git}. Next: give another with --name`,
    );
  }

  const edits = new Map<string, Edit>();
  const put = (edit: Edit): void => void edits.set(edit.path.join("\n"), edit);

  function render(): { before: string; after: string; config: Config } {
    const before = readText(home.configFile) ?? HEADER;
    const after = editConfig(before, [...edits.values()]);
    const checked = checkConfig(after, home.root);
    // The lines are those of a file that was never written.
    const problems = checked.problems.map((each) => ({ ...each, message: each.message.replace(/^\S+:\d+: /, "") }));
    refuseOn(problems, "Nothing was added to config/repos.yaml");
    return { before, after, config: checked };
  }

  return {
    name,
    isNew,
    put,
    /** Whether `defaults` gives a gate, so that an entry with none of its own is whole. */
    inheritsGate(): boolean {
      const bare = editConfig(readText(home.configFile) ?? "", [{ path: ["repos", name, "git"], value: "/" }]);
      return checkConfig(bare, home.root).problems.length === 0;
    },
    set(values: Values, weak = false): void {
      for (const [key, value] of Object.entries(values)) put({ path: ["repos", name, ...key.split(".")], value, weak });
    },
    settings: (): RepoSettings => render().config.repos.find((repo) => repo.name === name) as RepoSettings,

    /** The edits go onto the file as it is now, since a trial takes minutes. False when they change nothing. */
    save(): Promise<boolean> {
      return withLock(home, "config", async () => {
        const { before, after, config } = render();
        if (Bun.deepEquals(config, checkConfig(before, home.root))) return false;
        writeThrough(home.configFile, after);
        return true;
      });
    },
  };
}
