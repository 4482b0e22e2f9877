#!/bin/sh
# Deploys the hardened stack, from sandbox-harden. Its arguments go to `docker compose up -d`.
# COMPOSE and DOCKER name other commands for Compose and the engine.
# shellcheck disable=SC2016,SC2154,SC2317
set -eu

# SETTINGS

engine() { ${DOCKER:-docker} "$@"; }

fail() {
    printf 'error: %s\n  remedy: %s\n' "$1" "$2" >&2
    exit 2
}

# The override mounts the volume $3, or a tmpfs, at $2 of the service $1. That must hide no volume of today's.
keeps() {
    for id in $(compose ps --all --quiet "$1"); do
        hidden=$(engine inspect --format '{{range .Mounts}}{{if .Name}}{{.Name}} {{println .Destination}}{{end}}{{end}}
{{- range $path, $_ := .HostConfig.Tmpfs}}- {{println $path}}{{end}}' "$id" | TARGET=$2 OURS=$3 awk '
            BEGIN { target = ENVIRON["TARGET"]; ours = ENVIRON["OURS"] }
            { name = $1; path = substr($0, length(name) + 2) }
            path == target && (name == "-" || ours == "*" || substr(name, length(name) - length(ours)) == "_" ours) { is_there = 1 }
            name != "-" && NF > 1 && index(target "/", path "/") == 1 { found = name " at " path }
            END { if (!is_there) print found }')
        [ -z "$hidden" ] || [ -n "${SANDBOX_LEAVE_DATA-}" ] ||
            fail "$1 has the volume $hidden, and a new mount at $2 would hide what that holds" \
                "mount that volume by name in your Compose file (external: true) and export again; or set SANDBOX_LEAVE_DATA=1"
    done
}

stated() { [ ! -f "$variables" ] || sed -n "s/^\(export \)\{0,1\}$1=//p" "$variables" | tail -n 1 | tr -d "\"'\r"; }

# The last line counts, so the file is only ever added to.
state() {
    [ "$(stated "$1")" != "$2" ] || return 0
    [ ! -s "$variables" ] || [ -z "$(tail -c 1 "$variables")" ] || echo >> "$variables"
    printf '%s=%s\n' "$1" "$2" >> "$variables"
    echo "Added $1 to $variables." >&2
}

own_files() { printf %s "$1" | tr : '\n' | sed '/compose\.hardened\.yaml$/d; s,^\./,,' | grep .; }

# A guard or a replica that an earlier export added would run on under the old profile.
remove_leftovers() {
    services=$(compose --profile '*' config --services)
    for id in $(compose ps --all --quiet); do
        service=$(engine inspect --format '{{with .Config.Labels}}
{{- if or (index . "sandbox-harden.role") (index . "sandbox-harden.replica-of")}}
{{- index . "com.docker.compose.service"}}{{end}}{{end}}' "$id")
        [ -n "$service" ] || continue
        printf '%s\n' "$services" | grep -qxF "$service" || { engine stop "$id" && engine rm "$id"; } > /dev/null
    done
}

compose config --quiet
today=$(stated COMPOSE_FILE)
[ -z "$today" ] || [ "$(own_files "$today")" = "$(own_files "$files")" ] ||
    fail "COMPOSE_FILE in $variables names other files than were reviewed" "list the same ones in the baseline, and export again"
check_new_mounts
state COMPOSE_FILE "$files"
[ -z "${SANDBOX_GUARD_IMAGE-}" ] || state SANDBOX_GUARD_IMAGE "$SANDBOX_GUARD_IMAGE"
remove_leftovers
containers=$(compose ps --all --quiet)
# shellcheck disable=SC2086 # A list of ids.
[ -z "$containers" ] || [ ! -f "$bundle/guard/sandbox-guard-rejoin" ] || sh "$bundle/guard/sandbox-guard-rejoin" $containers
compose up -d "$@"
