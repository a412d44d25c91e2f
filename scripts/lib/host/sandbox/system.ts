import { homedir, userInfo } from "node:os";
import { isAbsolute } from "node:path";

type Env = Record<string, string | undefined>;

/** Where people keep their files, and programs their sockets. */
const PRIVATE = [
  ...["/home", "/root", "/Users", "/var/root", "/mnt/c/Users", "/var/mail", "/var/spool/cron"],
  ...["/tmp", "/var/tmp", "/run", "/var/run", "/mnt/wsl", "/mnt/wslg"],
];

/** Root owns these, so it needs no capability to read them; and the sockets give root to their group. */
const SECRET = [
  ...["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/var/lib/docker"],
  ...["/var/snap/lxd/common/lxd/unix.socket", "/var/lib/lxd/unix.socket", "/var/lib/incus/unix.socket"],
];

/** Name lookup and local databases. */
const SERVICES = [
  ...["/etc/resolv.conf", "/run/systemd/resolve", "/run/nscd", "/var/run/mDNSResponder"],
  ...["/run/postgresql", "/run/mysqld", "/run/redis", "/tmp/.s.PGSQL.5432", "/tmp/mysql.sock"],
  "/tmp/mongodb-27017.sock",
];

const CA_VARIABLES = [
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"],
  ...["GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "npm_config_cafile", "NPM_CONFIG_CAFILE", "AWS_CA_BUNDLE", "DENO_CERT"],
];

/** The absolute paths that these variables hold. */
export function pathsIn(env: Env, ...names: string[]): string[] {
  return names.flatMap((name) => env[name]?.replace(/^unix:\/\//, "").split(":") ?? []).filter(isAbsolute);
}

export function ownHomes(env: Env): string[] {
  return [...new Set([...pathsIn(env, "HOME"), homedir(), userInfo().homedir])].filter(isAbsolute);
}

/** Folders that the sandbox gets empty ones of its own for. */
export function privateFolders(env: Env): string[] {
  const named = [env, process.env].flatMap((each) => pathsIn(each, "XDG_RUNTIME_DIR", "TMPDIR", "TMUX_TMPDIR"));
  return [...PRIVATE, ...ownHomes(env), ...named];
}

/** Secrets and sockets that may lie outside the private folders. */
export function systemSecrets(): string[] {
  const sockets = ["SSH_AUTH_SOCK", "DOCKER_HOST", "GNUPGHOME", "XAUTHORITY"];
  return [...SECRET, ...pathsIn(process.env, ...sockets, "XDG_CONFIG_HOME", "GH_CONFIG_DIR")];
}

/** What the network needs from the private folders. */
export function networkPaths(env: Env): string[] {
  return [...SERVICES, ...pathsIn(env, ...CA_VARIABLES)];
}
