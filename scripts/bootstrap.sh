# Sourced from the checkout's root. Leaves Bun 1.5 or later on PATH: yours, or else a copy in .bun/ that npm installs.
has_bun() {
  bun -e 'process.exit(Bun.semver.satisfies(Bun.version, ">=1.5.0") ? 0 : 1)' >/dev/null 2>&1
}

if ! has_bun; then
  tools="$PWD/.bun"
  if [ ! -x "$tools/node_modules/.bin/bun" ]; then
    echo "Installing Bun in $tools" >&2
    mkdir -p "$tools"
    echo '{"private": true, "trustedDependencies": ["bun"]}' >"$tools/package.json"
    if command -v npm >/dev/null; then
      (cd "$tools" && npm install --silent --no-audit --no-fund bun@1.5)
    elif command -v bun >/dev/null; then
      (cd "$tools" && bun add --silent bun@1.5)
    else
      echo "afk needs Bun, or Node with npm to install it. Next: install either" >&2
      exit 1
    fi
  fi
  PATH="$tools/node_modules/.bin:$PATH"
  export PATH
fi
