#!/bin/sh
# What cron runs: cron.sh <bun> <tick script>, with AFK_HOME set.
# It needs no Bun, so it can log what a tick cannot: a crash, a broken install, a Bun that is gone.
output=$("$1" --no-env-file --config=/dev/null "${0%/*}/$2" 2>&1)
code=$?
[ "$code" -ne 0 ] || exit 0

log="$AFK_HOME/state/cron.log"
mkdir -p "$AFK_HOME/state"
printf '%s %s exited %s: %.4000s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$2" "$code" "$output" >>"$log"
[ "$(wc -c <"$log")" -le 262144 ] || mv -f "$log" "$log.1"
exit "$code"
