#!/bin/sh
# Installs all that the tests need, then runs Biome, tsc and the tests. With paths, runs only those tests,
# long ones included.
set -eu
cd "$(dirname "$0")/.."
. scripts/bootstrap.sh

missing=""
need() { command -v "$1" >/dev/null || missing="$missing $2"; }
need tmux tmux
need jq jq
[ "$(uname)" != Linux ] || need bwrap bubblewrap
if [ -n "$missing" ]; then
  echo "Installing$missing" >&2
  [ "$(id -u)" = 0 ] && admin=env || admin=sudo
  if command -v apt-get >/dev/null; then
    $admin apt-get update -qq
    $admin env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
  elif command -v dnf >/dev/null; then
    $admin dnf install -y -q $missing
  elif command -v brew >/dev/null; then
    brew install $missing
  else
    echo "The tests need$missing. Next: install that, and run this again" >&2
    exit 1
  fi
fi
bun install --silent --frozen-lockfile

if [ $# = 0 ]; then
  bun --bun run lint
  bun --bun run types
  export AFK_TEST_QUICK=1
fi
# One worker more than there are cores, since some tests only wait.
exec bun test --parallel=$(($(getconf _NPROCESSORS_ONLN) + 1)) --timeout 90000 --preload ./test/rig/preload.ts "$@"
