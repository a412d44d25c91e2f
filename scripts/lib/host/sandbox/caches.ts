import { join } from "node:path";
import type { Env } from "../exec.ts";
import { look } from "./paths.ts";

/** Yarn 1, Deno and Playwright follow `XDG_CACHE_HOME`. `YARN_CACHE_FOLDER` would move a cache that a repo commits. */
const CACHES = {
  XDG_CACHE_HOME: "xdg",
  npm_config_cache: "npm",
  pnpm_config_store_dir: "pnpm",
  YARN_GLOBAL_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  COREPACK_HOME: "corepack",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  POETRY_CACHE_DIR: "poetry",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GOCACHE: "go-build",
  GRADLE_USER_HOME: "gradle",
};

/** Points package managers at the one cache that they can write. */
export function cacheVariables(cache: string, { HOME: home = "/", PATH }: Env): Record<string, string> {
  const variables = Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(cache, folder)]));
  // pnpm before 11 reads only this name, of which npm complains in every log.
  if (Bun.which("pnpm", { PATH })) variables.npm_config_store_dir = join(cache, "pnpm");
  // A Python that uv downloads during setup must still be there for the gate.
  if (!look(join(home, ".local/share/uv/python"))) variables.UV_PYTHON_INSTALL_DIR = join(cache, "uv-python");
  return variables;
}
