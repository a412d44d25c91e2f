import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { look, type Place, trace, withinAny } from "./paths.ts";
import { ownHomes, pathsIn } from "./system.ts";

/** Under the home folder. Where a tool keeps logins beside its programs, only the programs are listed. */
const INSTALLS = [
  ...[".nvm", ".fnm", ".volta", ".nodenv", ".bun/bin", ".bun/install/global", ".deno/bin", ".yarn/bin"],
  ...[".pyenv", ".rbenv", ".rvm", ".cargo/bin", ".cargo/env", ".rustup", ".goenv", "go/bin", "sdk", ".sdkman"],
  ...[".asdf", ".tool-versions", ".config/mise/config.toml", ".local/bin", ".local/lib"],
  ...["fnm", "mise", "pnpm", "pipx", "pypoetry", "uv/python", "uv/tools"].map((name) => `.local/share/${name}`),
  ...["Library/Application Support/fnm", "Library/pnpm"],
];

const INSTALL_VARIABLES = [
  ...["NVM_DIR", "FNM_DIR", "VOLTA_HOME", "PYENV_ROOT", "RBENV_ROOT", "RUSTUP_HOME", "ASDF_DIR", "ASDF_DATA_DIR"],
  ...["MISE_DATA_DIR", "SDKMAN_DIR", "JAVA_HOME", "GOROOT"],
];

/** What the programs in a `bin` folder need from beside it. The rest may be somebody's project, secrets and all. */
const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/** Files by which a folder is known to be one whole installation: Go, a JDK, conda, Homebrew. */
const INSTALL_SIGNS = ["pkg/tool", "lib/jvm.cfg", "conda-meta", "Cellar"];
/** Large, and their links stay within the system. */
const SYSTEM_BINS = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

const CREDENTIALS = [".npmrc", "etc/npmrc", ".condarc", "pip.conf", "credentials", "credentials.toml"];

export type Toolchains = { read: Place[]; hide: Place[] };

function linksIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(folder, name));
  } catch {
    return []; // PATH often names folders that are missing or closed.
  }
}

/** What else a program in this folder needs. */
function around(folder: string, homes: string[]): string[] {
  const modules = /^.*?\/node_modules(?=\/|$)/.exec(folder);
  if (modules) return [modules[0]];
  const prefix = dirname(folder);
  const isPersonal = homes.some((home) => prefix === home || prefix === join(home, ".local"));
  if (basename(folder) !== "bin" || isPersonal) return [];
  if (INSTALL_SIGNS.some((sign) => look(join(prefix, sign)))) return [prefix];
  return [folder, ...BESIDE_BIN.map((name) => join(prefix, name))];
}

/** The programs that `PATH` leads to, with what they need and without their logins. Only `allowed` places count. */
export function findToolchains(env: Record<string, string>, allowed: (place: Place) => boolean): Toolchains {
  const homes = ownHomes(env).map((home) => trace(home).path);
  const found = new Map<string, Place>();
  const usable = (place: Place): boolean => place.stats !== undefined && allowed(place);
  const add = (path: string): void => {
    const place = found.get(path) ?? trace(path);
    if (usable(place)) found.set(path, place);
  };
  for (const home of homes) for (const install of INSTALLS) add(join(home, install));
  pathsIn(env, ...INSTALL_VARIABLES).forEach(add);
  const known = [...found.values()].map(({ path }) => path);

  const folders = new Set(pathsIn(env, "PATH"));
  const addProgram = (path: string): void => {
    const place = trace(path);
    if (!usable(place) || !place.stats?.isFile() || !(place.stats.mode & 0o111)) return;
    found.set(path, place);
    if (withinAny(place.path, known)) return;
    const folder = dirname(place.path);
    const needs = around(folder, homes);
    needs.forEach(add);
    // A virtual environment's `bin` links on to its interpreter.
    if (needs.includes(folder)) folders.add(folder);
  };
  addProgram(process.execPath);
  for (const folder of folders) {
    const place = trace(folder);
    if (!usable(place) || SYSTEM_BINS.includes(place.path)) continue;
    found.set(folder, place);
    if (!withinAny(place.path, known)) around(place.path, homes).forEach(add);
    linksIn(place.path).forEach(addProgram);
  }

  const read = [...found.values()];
  const prefixes = read.filter(({ stats }) => stats?.isDirectory()).flatMap(({ path }) => [path, dirname(path)]);
  const logins = [...new Set(prefixes)].flatMap((prefix) => CREDENTIALS.map((name) => join(prefix, name)));
  const hide = logins.filter((path) => withinAny(path, homes) && look(path)?.isFile()).map(trace);
  return { read, hide };
}
