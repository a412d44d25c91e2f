/** A package registry on loopback that offers what this checkout's `node_modules` holds, so installs need no network. */
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { PACKAGE_ROOT } from "../../scripts/lib/host/home.ts";

/** Every package that afk needs at run time, found as Node would find it. */
function packagesUnder(folder, found = new Map()) {
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  found.set(folder, manifest);
  for (const name of Object.keys(manifest.dependencies ?? {})) {
    let parent = folder;
    while (!Bun.file(join(parent, "node_modules", name, "package.json")).size) parent = dirname(parent);
    const place = join(parent, "node_modules", name);
    if (!found.has(place)) packagesUnder(place, found);
  }
  return found;
}

/** Types and source maps are most of the bytes, and nothing runs them. */
function pack(folder) {
  const skipped = ["node_modules", "*.d.ts", "*.map"].map((pattern) => `--exclude=${pattern}`);
  return Bun.spawn(["tar", "-cz", "-f", "-", ...skipped, "-C", dirname(folder), basename(folder)]).stdout.bytes();
}

export function startRegistry() {
  const packages = [...packagesUnder(PACKAGE_ROOT)].slice(1);
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const path = decodeURIComponent(new URL(request.url).pathname.slice(1));
      const at = /^-\/(\d+)\.tgz$/.exec(path)?.[1];
      if (at) return new Response(await pack(packages[at][0]));
      const versions = packages.flatMap(([, manifest], at) =>
        manifest.name === path
          ? [[manifest.version, { ...manifest, dist: { tarball: `${server.url}-/${at}.tgz` } }]]
          : [],
      );
      if (versions.length === 0) return new Response("{}", { status: 404 });
      return Response.json({
        name: path,
        "dist-tags": { latest: versions[0][0] },
        versions: Object.fromEntries(versions),
      });
    },
  });
  return { url: `${server.url}`, stop: () => server.stop(true) };
}
