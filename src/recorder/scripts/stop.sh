#!/bin/sh
# Stops the workloads, removes what `start` set up, and distills the recording into the project.
# With no recording under way, it distills the last one again.
#
#   sh stop            add to what earlier recordings showed
#   sh stop --fresh    keep only what this one shows
set -eu
# shellcheck source=compose.sh
. "$(dirname "$0")/platform.sh"

case $* in
'' | --fresh) ;;
*) fail "stop takes only --fresh" "run it with no arguments" ;;
esac

last=0
while [ -d "$here/raw/$((last + 1))" ]; do last=$((last + 1)); done

if [ -d "$state" ]; then
    # A failure up to here leaves everything in place, so that this script can be run again.
    if [ ! -e "$state/collected" ]; then
        finish
        : > "$state/collected"
    fi
    restore stopped
    last=$((last + 1))
    make_raw_folder
    mv "$found" "$here/raw/$last"
    rm -rf "$state"
fi
[ "$last" -gt 0 ] || fail "nothing was recorded" "begin with: sh $(dirname "$0")/start"

[ -x "$program" ] || program=sandbox-harden
set -- "${SANDBOX_HARDEN:-$program}" distill "$here/$project" --recordings "$here/raw/$last" "$@"
has "$1" || fail "the recording is kept, but sandbox-harden is not installed here" "where it is, run: $*"
exec "$@"
