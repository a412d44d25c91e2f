#!/bin/sh
# Installs what the demo needs, which is none of the development tools, and runs it.
set -eu
cd "$(dirname "$0")/.."
. scripts/bootstrap.sh
[ -d node_modules/zx ] || bun install --silent --frozen-lockfile --production
exec bun scripts/afk.ts demo
