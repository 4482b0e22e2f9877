#!/bin/sh
set -eu

refuse() {
    echo "landlock-run.sh: $1, so the command was NOT run." >&2
    exit 125
}

provide() {
    [ -e "$1" ] || mkdir -p "$1" || refuse "$1 cannot be made"
}

[ $# -gt 0 ] || refuse 'no command is given'
landrun=$(command -v landrun) || refuse 'landrun is not installed'
command -v bash > /dev/null || refuse 'bash, which tries the sandbox out, is not installed'

# Without --best-effort, landrun asks for the newest kernel. With it, it may enforce nothing in
# silence. So try a write and a connection first; nothing can listen on port 0.
canary=$(mktemp) || refuse 'no temporary file can be made'
# shellcheck disable=SC2016 # The inner shell expands it.
trial='echo x 2>&1 >> "$0"; : 2>&1 <> /dev/tcp/127.0.0.1/0'
answer=$("$landrun" --best-effort --rox / --env LC_ALL=C -- bash -c "$trial" "$canary" 2>&1) || :
written=$(cat "$canary")
rm -f "$canary"
[ -z "$written" ] || refuse 'this kernel or launcher does not limit writes'
case $answer in
    *'connect: Permission denied'*) ;;
    *) refuse 'this kernel or launcher does not limit TCP and truncation' ;;
esac

set -- -- "$@"

# RULES
for device in /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty; do
    if [ -c "$device" ]; then set -- --rw "$device" "$@"; fi
done
# Landlock judges /dev/stdout and /dev/stderr by the terminal or the file that they lead to.
for stream in 1 2; do
    target=$(readlink "/proc/$$/fd/$stream") || continue
    case $target in *,*) continue ;; esac
    if [ -c "$target" ] || [ -f "$target" ]; then set -- --rw "$target" "$@"; fi
done
# landrun passes on only the variables that it is told of.
names=$(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }')
for name in $names; do
    set -- --env "$name" "$@"
done
exec "$landrun" --best-effort --rox / "$@"
