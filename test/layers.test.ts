import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const SCRIPTS = join(import.meta.dir, "../scripts");
const OUTSIDE = ["config", "git", "agent", "host", "tracker"];
const BELOW_SESSION = ["rules", "text", "ledger", ...OUTSIDE];

/** What each folder of scripts/lib may import, beside itself. docs/architecture.md gives the reasons. */
const MAY_IMPORT = {
  rules: [],
  text: ["rules"],
  host: ["rules"],
  config: ["rules", "host"],
  git: ["rules", "host"],
  agent: ["rules", "host"],
  tracker: ["rules", "host", "git"],
  ledger: ["rules", "host"],
  session: BELOW_SESSION.filter((folder) => folder !== "tracker"),
  engine: [...BELOW_SESSION, "session/contract.ts"],
  app: [...BELOW_SESSION, "engine"],
};

const sources = [...new Bun.Glob("**/*.ts").scanSync(SCRIPTS)].map((path) => ({
  path,
  text: readFileSync(join(SCRIPTS, path), "utf8"),
}));

function forbiddenImports({ path, text }) {
  const [, folder] = path.split("/");
  if (!Object.hasOwn(MAY_IMPORT, folder)) return [];
  return [...text.matchAll(/(?:from |import\(|require\()"([^"]+)"/g)].flatMap(([, name]) => {
    if (!name.startsWith(".")) return folder === "rules" ? [`${path} imports ${name}`] : [];
    const target = relative("lib", join(dirname(path), name));
    const allowed = [folder, ...MAY_IMPORT[folder]].some((place) => target === place || target.startsWith(`${place}/`));
    return allowed ? [] : [`${path} imports ${target}`];
  });
}

test("imports go only down the layers", () => {
  expect(sources.flatMap(forbiddenImports)).toEqual([]);
});

test("the layer check sees a static, a lazy and a package import", () => {
  const text = 'import { a } from "../host/exec.ts"; await import("../engine/tick.ts"); import "x"; require("yaml");';
  expect(forbiddenImports({ path: "lib/rules/x.ts", text })).toHaveLength(3);
});

test("each tick fits on a screen, and no source file passes 300 lines", () => {
  const limit = (path) => (path.startsWith("tick-") ? 40 : 300);
  expect(sources.filter(({ path, text }) => text.split("\n").length > limit(path)).map(({ path }) => path)).toEqual([]);
});
