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

quoted() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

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
    [ -z "$3" ] || [ -n "${SANDBOX_LEAVE_DATA-}" ] || find_unsaved "$@"
}

# Prints a file that the container $1 wrote under $2 in its own layer. The engine also lists the
# folders above each change, and the mount points that it made.
written() {
    mounts=$(engine inspect --format '{{range .Mounts}}M {{println .Destination}}{{end}}
{{- range $path, $_ := .HostConfig.Tmpfs}}M {{println $path}}{{end}}' "$1") &&
        changes=$(engine container diff "$1") || return
    printf '%s\n' "$mounts" "$changes" | TARGET=$2 awk '
        { path = substr($0, 3) }
        index(path, ENVIRON["TARGET"] "/") != 1 { next }
        $1 == "M" { is_no_file[path] = 1 }
        $1 == "A" || $1 == "C" { changed[path] = 1 }
        { sub(/\/[^\/]*$/, "", path); is_no_file[path] = 1 }
        END { for (path in changed) if (!(path in is_no_file)) { gsub(/[[:cntrl:]]/, "?", path); print path; exit } }'
}

# A new volume starts from the image, and `up` removes the old container with all that it wrote.
find_unsaved() {
    into=''
    for name in $(printf '%s\n' "$replicas" | SERVICE=$1 awk '$2 "" == ENVIRON["SERVICE"] { print $1 }' | sort); do
        name=${name#/}
        # Replicas share a named volume, and only the first is sure to keep its name.
        if [ -z "$into" ] || [ "$3" = '*' ]; then into=$name; fi
        file=$(written "$name" "$2") ||
            fail "the engine does not list what $name wrote" "save what it has in $2, and set SANDBOX_LEAVE_DATA=1"
        [ -n "$file" ] || continue
        count=$((count + 1))
        archive="\"\$saved/$name.$count.tar\""
        unsaved="$unsaved$next$name: $file"
        save="$save${DOCKER:-docker} stop $name && ${DOCKER:-docker} cp $(quoted "$name:$2/.") - > $archive &&$next"
        restore="$restore${DOCKER:-docker} cp -a=false - $(quoted "$into:$2") < $archive &&$next"
    done
}

# All of them are told at once, since SANDBOX_LEAVE_DATA lets all of them go.
check_data() {
    count=0 unsaved='' save='' restore='' replicas='' next='
    '
    containers=$(compose ps --all --quiet)
    # shellcheck disable=SC2086 # A list of ids.
    [ -z "$containers" ] || replicas=$(engine inspect --format '{{.Name}} {{with .Config.Labels}}
{{- if ne (index . "com.docker.compose.oneoff") "True"}}
{{- or (index . "sandbox-harden.replica-of") (index . "com.docker.compose.service")}}{{end}}{{end}}' $containers)
    check_new_mounts
    again="sh $(quoted "$bundle/compose-up.sh")"
    [ -z "$unsaved" ] || fail "files that containers wrote would be lost, since a new volume starts without them. Among them:$unsaved" \
        "set SANDBOX_LEAVE_DATA=1 to lose them; or move them as below, with your variables and arguments. \$saved keeps a copy.
    cd $(quoted "$PWD") && saved=\$(mktemp -d saved.XXXXXX) &&$next${save}SANDBOX_LEAVE_DATA=1 $again --no-start &&$next$restore$again"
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
check_data
state COMPOSE_FILE "$files"
[ -z "${SANDBOX_GUARD_IMAGE-}" ] || state SANDBOX_GUARD_IMAGE "$SANDBOX_GUARD_IMAGE"
remove_leftovers
containers=$(compose ps --all --quiet)
# shellcheck disable=SC2086 # A list of ids.
[ -z "$containers" ] || [ ! -f "$bundle/guard/sandbox-guard-rejoin" ] || sh "$bundle/guard/sandbox-guard-rejoin" $containers
compose up -d "$@"
