# Records containers from `docker run` or `podman run`. Your command runs as it is, with
# stand-in.sh in the place of the engine's client.

# shellcheck source=volume.sh
. "$(dirname "$0")/volume.sh"

count() { echo "$#"; }

check_host() {
    [ "$(with_deployment count "$@")" -gt 0 ] ||
        fail "the project keeps no command line, since one may hold secrets" \
            "give yours: sh $(dirname "$0")/start $usual_engine run --detach FLAGS IMAGE"
    check_engine
}

run_scripts() {
    for script; do
        if [ -x "$script" ]; then "$script"; else sh "$script"; fi || return
    done
}

begin() {
    fetch_tracer
    echo "sandbox-harden-recording-$(date +%s)-$$" > "$state/prefix"
    mkdir "$state/bin"
    for client in docker podman; do
        # shellcheck disable=SC2016 # The stand-in expands these.
        printf '#!/bin/sh\nPATH=$RECORDER_PATH exec sh "$RECORDER/stand-in.sh" %s "$@"\n' "$client" \
            > "$state/bin/$client"
        chmod +x "$state/bin/$client"
    done
    (
        export RECORDER="$here" RECORDER_PATH="$PATH" PATH="$state/bin:$PATH"
        hash -r
        if [ $# -gt 0 ]; then "$@"; else with_deployment run_scripts; fi
    ) || fail "the command failed" "check that it works without the recorder"
    [ -s "$state/recorded" ] || fail "the command started none of: $workloads" \
        "call the client as plain docker or podman, with no sudo or path, and keep each --name"
    for_each await < "$state/replicas"
}

# No flag can put a program before a health check that has no shell, so it is run once more, traced.
trace_health_check() (
    name=$1 id=$2
    check=$(inspect "$id" '{{with .Config.Healthcheck}}{{range .Test}}{{json . | println}}{{end}}{{end}}')
    case $check in
    '"CMD"'*) set -- ;;
    '"CMD-SHELL"'*) set -- /bin/sh -c ;;
    *) return 0 ;;
    esac
    at=1
    while [ "$at" -lt "$(printf '%s\n' "$check" | grep -c .)" ]; do
        set -- "$@" "$(inspect "$id" "{{index .Config.Healthcheck.Test $at}}")"
        at=$((at + 1))
    done
    # shellcheck disable=SC2046 # The tracer is several words.
    engine exec "$id" $(tracer /.recording healthcheck) "$@" > /dev/null ||
        say "warning: the health check of $name failed"
)

# Stops replica $3 of workload $2 at the end of run $1.
stop_replica() (
    note_job "$2" "$3"
    id=$(container_of "$2" "$3")
    is_running "$id" || exit 0
    [ "$1" != 1 ] || trace_health_check "$2" "$id"
    engine stop "$id" > /dev/null
)

# A container may depend on those that were run before it.
end_run() {
    check_engine
    backwards < "$state/replicas" | for_each stop_replica "$1"
    for_each collect_run "$1" < "$state/replicas"
}

restart_replica() (
    id=$(container_of "$1" "$2")
    set_deadline
    if [ -n "$id" ] && engine start "$id" > /dev/null; then await_second_start "$1" "$2"; fi
)

start_again() { for_each restart_replica < "$state/replicas"; }

remove_replica() (
    for id in $(container_of "$1" "$2"); do remove_container "$id"; done
)

restore() {
    [ ! -e "$state/replicas" ] || for_each remove_replica < "$state/replicas"
    remove_volumes
}
