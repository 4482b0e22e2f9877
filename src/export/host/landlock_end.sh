# shellcheck shell=sh
for device in /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty; do
    if [ -c "$device" ]; then set -- --rw "$device" "$@"; fi
done
# landrun passes on only the variables that it is told of.
for name in $(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }'); do
    set -- --env "$name" "$@"
done
exec "$landrun" --best-effort --rox / "$@"
