import { path, refuse, single } from "./readers.ts";

/** No message here repeats the value, which may hold a credential. */

const HAS_SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;
/** git's short form for ssh: `git@host:path`. */
const SCP_FORM = /^(?:[^@/:\s]+@)?([^@/:\s]+):(?!\/\/)(.*)$/;
const OTHER_FORGES = ["gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com", "git.sr.ht"];

function urlOf(text: string): URL {
  const url = URL.parse(text) ?? refuse("is not a valid URL");
  if (url.password || (url.username && !url.protocol.includes("ssh"))) {
    refuse("holds a credential, which would show in logs. Use ssh, a git credential helper or config/env");
  }
  return url;
}

export const apiUrl = single((value) => {
  const url = urlOf(HAS_SCHEME.test(value) ? value : `https://${value}`);
  const isLocal = url.protocol === "http:" && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (url.protocol !== "https:" && !isLocal) refuse("must start with https://, since the token is sent there");
  return url.origin + url.pathname.replace(/\/+$/, "");
});

/** Null for github.com. */
function apiOf(url: URL, root: string): string | null {
  const host = url.hostname.toLowerCase();
  if (/^((www|ssh)\.)?github\.com$/.test(host)) return null;
  if (OTHER_FORGES.includes(host)) refuse(`is on ${host}, which is not GitHub. Use git: in place of github:`);
  const isWeb = url.protocol.startsWith("http");
  // An alias from ~/.ssh/config or a slip of the fingers names no server that should be sent the token.
  if (/(^|\.)github\.com\b/.test(host) || !(isWeb || host.includes("."))) {
    refuse(`is on ${host}, which is not a GitHub server's own name. Write it as owner/repo`);
  }
  if (host.endsWith(".ghe.com")) return `https://api.${host}`;
  return apiUrl(`${isWeb ? url.origin : host}/api/v3`, root);
}

/** `owner/repo`, or any address of the repo as it is pasted from a browser or from `git remote -v`. */
export const githubRepo = single((value, root): { slug: string; api: string | null } => {
  const scp = SCP_FORM.exec(value);
  const address = scp ? `ssh://${scp[1]}/${scp[2]}` : /^[\w-]+\.[^/]+\//.test(value) ? `https://${value}` : value;
  const url = HAS_SCHEME.test(address) ? urlOf(address) : null;
  const parts = url ? url.pathname.split("/").filter(Boolean).slice(0, 2) : value.replace(/\/$/, "").split("/");
  const slug = parts.join("/").replace(/\.git$/, "");
  if (!/^\w[\w-]*\/(?!\.\.?$)[\w.-]+$/.test(slug)) refuse("must be owner/repo, or the repo's URL");
  return { slug, api: url && apiOf(url, root) };
});

/** A URL as it is, or a path made absolute. */
export const gitRemote = single((value, root) => {
  if (value.startsWith("-")) refuse("starts with a dash, which git would read as an option");
  if (/^[\w+.-]+::/.test(value)) refuse("names a remote helper, which can run commands. Use a URL or a path");
  if (HAS_SCHEME.test(value)) urlOf(value);
  else if (/^[^/@:]+:[^/@]*@[^/]+[:/]/.test(value)) urlOf(`https://${value.replace(/(@[^/:]+):/, "$1/")}`);
  else if (!SCP_FORM.test(value)) return path(value, root);
  return value;
});
