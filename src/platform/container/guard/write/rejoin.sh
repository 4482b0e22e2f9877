#!/bin/sh
# Restarts each guard and guarded workload that has lost its network. A container loses it when the
# holder, NAME-net, restarts without it, or when the engine starts it before its holder.
#
#   sandbox-guard-rejoin [CONTAINER...]     these containers, or else all of the engine's
set -eu

engine() { ${DOCKER:-docker} "$@"; }

# shellcheck disable=SC2046 # A list of ids.
[ $# -gt 0 ] || set -- $(engine ps --all --quiet)
[ $# -gt 0 ] || exit 0

# A line for each, guards first. One that was stopped on purpose has no error, and stays so.
lost=$(engine inspect --format '{{.Id}} {{.HostConfig.NetworkMode}} {{.State.Running}} {{.State.StartedAt}}
{{- " role="}}{{index .Config.Labels "sandbox-harden.role"}} {{.State.Error}}' "$@" | awk '
    $5 == "role=net" && $3 == "true" { held["container:" $1] = $4 }
    { line[NR] = $0 }
    END {
        for (at = 1; at <= NR; at++) {
            $0 = line[at]
            if (($2 in held) && ($3 == "true" ? $4 < held[$2] : /cannot join network/))
                print ($5 == "role=guard" ? "guard" : "workload"), $1
        }
    }' | sort)

await() {
    tries=300
    until engine exec "$1" nft list chain inet sandbox_guard ready > /dev/null 2>&1; do
        tries=$((tries - 1))
        [ "$tries" -gt 0 ] || return 1
        sleep 0.2
    done
}

status=0
while read -r role id; do
    [ -n "$id" ] || continue
    echo "Rejoining $(engine inspect --format '{{.Name}}' "$id" | tr -d /)" >&2
    engine restart "$id" > /dev/null || status=1
    [ "$role" = workload ] || await "$id" || status=1
done << END
$lost
END
exit $status
