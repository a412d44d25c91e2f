import type { Rule, View } from "./view.ts";

/** In a profile the last rule that matches decides. The denials also keep launchd and apps from starting code outside. */
const BASE = `(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+|ttys[0-9]+)$"))
(deny network-outbound (remote unix-socket (path-regex #"^/")))
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny appleevent-send lsopen job-creation)
(deny mach-lookup (global-name "com.apple.pasteboard.1") (global-name "com.apple.windowserver.active"))`;

function linesFor({ access, path, from = path }: Rule): string[] {
  const where = `(subpath ${JSON.stringify(from)})`;
  const sockets = `network-outbound (remote unix-socket ${where})`;
  // Metadata stays readable: resolving any path inside a hidden folder needs it.
  if (access === "hide" || access === "private") {
    return [`(deny file-read-data file-read-xattr file-write* ${where})`, `(deny ${sockets})`];
  }
  return [
    `(allow file-read-data file-read-xattr ${where})`,
    `(${access === "write" ? "allow" : "deny"} file-write* ${where})`,
    `(allow ${sockets})`,
  ];
}

export function seatbeltArgv({ rules }: View): string[] {
  const inPlace = rules.toSorted((a, b) => (a.from ?? a.path).length - (b.from ?? b.path).length);
  return ["/usr/bin/sandbox-exec", "-p", [BASE, ...inPlace.flatMap(linesFor)].join("\n")];
}
