import { Failure } from "../../rules/errors.ts";
import type { Rule, View } from "./view.ts";

export const NO_SANDBOX = "or set `sandbox: none` in config/repos.yaml to run without a sandbox";

/** Without `--cap-drop`, root could unmount what covers a hidden folder. */
const ISOLATION = ["--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"];

function mountFor({ access, path, from = path, stats }: Rule): string[] {
  // A toolchain, a socket or the cache may have gone since it was found.
  if (access === "write") return ["--bind-try", from, path];
  if (access === "read") return ["--ro-bind-try", from, path];
  return stats?.isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}

export function bubblewrapArgv({ rules, links }: View, cwd: string, terminal: boolean): string[] {
  const bwrap = Bun.which("bwrap", { PATH: process.env.PATH });
  if (!bwrap) {
    throw new Failure(`bwrap is not on PATH. Next: install bubblewrap (sudo apt install bubblewrap), ${NO_SANDBOX}`);
  }
  const covers = rules.filter(({ access, stats }) => access === "hide" && stats?.isDirectory());
  return [
    bwrap,
    ...ISOLATION,
    // An interactive agent needs its terminal's signals, such as a change of size.
    ...(terminal ? [] : ["--new-session"]),
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...rules.flatMap(mountFor),
    ...links.flatMap(({ at, target }) => ["--symlink", target, at]),
    ...covers.flatMap(({ path }) => ["--remount-ro", path]),
    ...["--chdir", cwd, "--"],
  ];
}

/** The fix for what bubblewrap printed when it could not start. */
export function bubblewrapFix(said: string, appArmorRestricts: boolean): string {
  if (appArmorRestricts) {
    return "AppArmor restricts user namespaces here, so give bwrap the profile in docs/sandbox.md";
  }
  if (/mount proc/.test(said)) return "start this container with --security-opt systempaths=unconfined";
  return (
    "allow user namespaces (sysctl user.max_user_namespaces and kernel.unprivileged_userns_clone; in a container, " +
    "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined)"
  );
}
