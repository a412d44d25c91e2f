/** The gate that a `package.json` suggests. */
import type { Project, Proposal } from "./gate.ts";

type Scripts = Record<string, string>;

/** By the lock file that shows each, with its way to run a program from `node_modules`. */
const MANAGERS = [
  { name: "pnpm", locks: ["pnpm-lock.yaml"], exec: "pnpm exec" },
  { name: "bun", locks: ["bun.lock", "bun.lockb"], exec: "bun run" },
  { name: "yarn", locks: ["yarn.lock"], exec: "yarn run" },
  { name: "npm", locks: ["package-lock.json", "npm-shrinkwrap.json"], exec: "npm exec --no --" },
] as const;

/** Of each list the first script that will do counts. */
const CHECKS = [
  ["typecheck", "type-check", "check-types", "check:types", "types"],
  ["lint:check", "lint:ci", "lint"],
];
const TESTS = ["test", "test:ci", "test:run", "test:once", "test:unit", "tests", "check"];

const WATCH_FLAG = /\s--watch(All)?(=true)?(?=\s|$)|(?<=\b(?:tsc|mocha|ava|vitest)\b[^&|;]*)\s-w(?=\s|$)/g;
const NEVER_ENDS = /\b(nodemon|onchange|chokidar|cypress open|(vitest|tsx) (watch|dev))\b|\s--ui\b/;
const REWRITES = /\s--(fix|write)(?=\s|$)/;
/** Runners that watch unless they are told not to, with what says so, and the flag that would. */
const WATCH_UNASKED: [runner: RegExp, told: RegExp, flag: string][] = [
  [/\bvitest(?![\w.-])/, /\brun\b|watch[= ]false|no-watch/, "--run"],
  [/\b(react-scripts|craco|react-app-rewired) test\b/, /watchAll[= ]false/, "--watchAll=false"],
  [/\bng test\b/, /watch[= ]false|no-watch/, "--watch=false"],
  [/\bkarma start\b/, /single-run/, "--single-run"],
];

/** A script's commands, with those of the scripts that it calls. */
function commandsOf(scripts: Scripts, name: string, seen = new Set<string>()): string[] {
  if (!Object.hasOwn(scripts, name) || seen.has(name)) return [];
  seen.add(name);
  const calls = /\b(?:(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?|run-[sp]|npm-run-all) (.+)/;
  const own = `${scripts[name]}`.split(/&&|\|\||[;|]/).flatMap((command) => {
    const called = (calls.exec(command)?.[1] ?? "").split(/\s+/).flatMap((word) => commandsOf(scripts, word, seen));
    return [command.trim(), ...called];
  });
  return [...commandsOf(scripts, `pre${name}`, seen), ...own, ...commandsOf(scripts, `post${name}`, seen)];
}

function flagToEnd(command: string): string | undefined {
  return WATCH_UNASKED.find(([runner, told]) => runner.test(command) && !told.test(command))?.[2];
}

function watches(command: string): boolean {
  return command.search(WATCH_FLAG) >= 0 || NEVER_ENDS.test(command) || flagToEnd(command) !== undefined;
}

function manifestOf(text: string | null): { scripts?: Scripts; packageManager?: string } & Record<string, unknown> {
  try {
    return Object(JSON.parse(text ?? ""));
  } catch {
    return {};
  }
}

export function nodeGate({ has, read }: Project): Proposal | null {
  const manifest = manifestOf(read("package.json"));
  const scripts: Scripts = Object(manifest.scripts);
  const locked = MANAGERS.find(({ locks }) => locks.some(has));
  const manager =
    locked ?? MANAGERS.find(({ name }) => `${manifest.packageManager}`.startsWith(`${name}@`)) ?? MANAGERS[3];
  // `bun test` is Bun's own runner, not the script.
  const call = (name: string): string =>
    `${manager.name} ${name === "test" && manager.name !== "bun" ? "" : "run "}${name}`;

  function ends(name: string): boolean {
    const commands = commandsOf(scripts, name);
    return commands.some(Boolean) && !commands.some((command) => watches(command) || /no test specified/.test(command));
  }

  /** A test script that is one watching command, made to run once. */
  function once(): string | undefined {
    const [command = "", ...more] = commandsOf(scripts, "test");
    if (more.length > 0 || !watches(command) || NEVER_ENDS.test(command)) return undefined;
    const [bare, flag] = [command.replace(WATCH_FLAG, ""), flagToEnd(command)];
    if (bare === command) return `${call("test")} ${manager.name === "npm" ? "-- " : ""}${flag}`;
    const [, variables, program] = /^((?:\w+=\S+ )*)(.*)$/s.exec(bare) ?? [];
    return [`${variables}${/^(node|bun|deno) /.test(program ?? "") ? "" : `${manager.exec} `}${program}`, flag]
      .filter(Boolean)
      .join(" ");
  }

  const hasBunTests = manager.name === "bun" && !scripts.test && has(/[._](test|spec)\.[cm]?[jt]sx?$/);
  const script = TESTS.find(ends);
  const test = hasBunTests ? "bun test" : script ? call(script) : once();
  if (!test) return null;
  const covered = new Set(script && !hasBunTests ? commandsOf(scripts, script) : []);
  const adds = (name: string): boolean => {
    const commands = commandsOf(scripts, name);
    return ends(name) && !commands.some((each) => REWRITES.test(each)) && !commands.every((each) => covered.has(each));
  };
  const needsInstall = ["dependencies", "devDependencies", "workspaces"].some(
    (key) => Object.keys(Object(manifest[key])).length > 0,
  );
  const install = manager.name === "npm" ? "npm install --no-package-lock" : `${manager.name} install`;
  return {
    checks: CHECKS.flatMap((names) => names.find(adds) ?? []).map(call),
    test,
    setup: !locked && needsInstall ? install : undefined,
  };
}
