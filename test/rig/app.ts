/** A world with a landing branch, `app`, and a planner that is a shell script. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { git } from "./scratch.ts";
import { world } from "./world.ts";

/**
 * The planner of wave N runs `$SHARED/wave-N`. There `propose KEY CRITERIA SCRIPT [FLAGS…]` proposes an issue whose agent
 * runs SCRIPT and commits.
 */
const AGENT = `propose() {
  printf '\`\`\`agent\\n%s\\n\`\`\`\\n' "$3" | labctl issue propose --key "$1" --title "Make $1" --criteria "$2" --body-file - "\${@:4}"
}
signal() { touch "$SHARED/$1"; }
await() { until [ -e "$SHARED/$1" ]; do sleep 0.02; done; }
cost() { echo "cost=$1" >> "$AFK_STATUS_FILE"; }
wave=$(sed -n 's/^# Plan wave //p' "$AFK_PROMPT_FILE")
if [ "$wave" ]; then . "$SHARED/wave-$wave"; exit 0; fi
eval "$(awk '/^\`\`\`agent/ { on = 1; next } on && /^\`\`\`/ { exit } on' "$AFK_PROMPT_FILE")"
git add -A && git commit -qm "Work on $AFK_TICKET"`;

/** Criterion N of these milestones passes once the file `fN` exists. */
export function specOf(...milestones) {
  const item = (n) => `${n}. File ${n} exists.\n   Verify: \`test -e f${n}\`\n`;
  return milestones.map((numbers, at) => `## Milestone ${at + 1}\n\n${numbers.map(item).join("")}`).join("\n");
}

/** `waves` holds the planner's script for each wave. The rest goes to `world`. */
export async function appWorld({ spec = specOf([1, 2]), waves = [], settings, ...more } = {}) {
  const w = await world({
    files: { "docs/spec.md": spec },
    settings: { base_branch: "app", build_cmd: AGENT, verify_base: false, jobs: 2, ...settings },
    ...more,
  });
  git(w.remote, "branch", "app", "main");
  if (w.repo) w.repo.ci = () => [{ conclusion: "success" }];
  for (const [at, script] of waves.entries()) writeFileSync(join(w.shared, `wave-${at + 1}`), script);
  return Object.assign(w, {
    runsOf: (kind) => w.finals().filter((row) => row.kind === kind),
    stops: () => w.events().flatMap(({ type, cause }) => (type === "app_stop" ? cause : [])),
    landedFiles: () =>
      git(w.remote, "ls-tree", "--name-only", "app")
        .split("\n")
        .filter((name) => name !== "docs"),
    /** The titles of the open issues. */
    openIssues: async () =>
      (w.repo ? w.repo.issues.filter(({ state }) => state === "open") : await w.json("issue", "list", "web")).map(
        ({ title }) => title,
      ),
  });
}
