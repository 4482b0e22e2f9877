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

# Notes each container's name and service, but for those of `compose run`.
list_containers() {
    containers=$(compose ps --all --quiet)
    listed=''
    # shellcheck disable=SC2086 # A list of ids.
    [ -z "$containers" ] || listed=$(engine inspect --format '{{.Name}} {{with .Config.Labels}}
{{- if ne (index . "com.docker.compose.oneoff") "True"}}
{{- or (index . "sandbox-harden.replica-of") (index . "com.docker.compose.service")}}{{end}}{{end}}' $containers)
}

replicas() { printf '%s\n' "$listed" | SERVICE=$1 awk '$2 "" == ENVIRON["SERVICE"] { sub(/^\//, ""); print $1 }' | sort; }

# A new volume starts from the image, and `up` removes the old container with all that it wrote.
find_unsaved() {
    position=0
    for name in $(replicas "$1"); do
        position=$((position + 1))
        file=$(written "$name" "$2") ||
            fail "the engine does not list what $name wrote" "save what it has in $2, and set SANDBOX_LEAVE_DATA=1"
        [ -n "$file" ] || continue
        count=$((count + 1))
        unsaved="$unsaved$newline    $name: $file"
        moves="$moves$name.$count.tar $name $1 $position $2$newline"
    done
}

# All of them are told at once, since one answer covers them all.
check_data() {
    for list in saved.*/unfinished; do
        [ ! -f "$list" ] || fail "an earlier run saved the files that $list lists, and did not put them back" \
            "if their containers were replaced, unpack the archives into the new volumes. Then delete $list"
    done
    count=0 unsaved='' moves='' newline='
'
    list_containers
    check_new_mounts
    [ -z "$unsaved" ] || [ -n "${SANDBOX_MOVE_DATA-}" ] ||
        fail "files that containers wrote would be lost, since a new volume starts without them. Among them:$unsaved" \
            "set SANDBOX_MOVE_DATA=1 to stop these containers and move their files, or SANDBOX_LEAVE_DATA=1 to lose them"
}

# The engine's `cp` reads and writes through the mounts under a folder, so both ends are containers without them.
save_files() {
    saved=$(mktemp -d "$PWD/saved.XXXXXX")
    echo '*' > "$saved/.gitignore"
    echo "Saving the files in $saved. Delete that once the services have them." >&2
    printf %s "$moves" | while read -r archive name _ _ path; do
        engine stop "$name" > /dev/null
        image=$(engine commit "$name")
        source=$(engine create --entrypoint none --label com.docker.compose.project= "$image")
        engine cp "$source:$path/." - > "$saved/$archive"
        { engine rm --volumes "$source" && engine rmi "$image"; } > /dev/null
    done
    printf %s "$moves" > "$saved/unfinished"
}

restore_files() {
    # shellcheck disable=SC2046 # Names of services. One that is named is created whatever its profile.
    compose up --no-start $(compose config --services) $(printf %s "$moves" | cut -d ' ' -f 3)
    list_containers
    printf %s "$moves" | while read -r archive _ service position path; do
        name=$(replicas "$service" | head -n "$position" | tail -n 1)
        volume=$(engine inspect --format '{{range .Mounts}}{{.Name}} {{println .Destination}}{{end}}' "$name" |
            TARGET=$path awk 'substr($0, length($1) + 2) == ENVIRON["TARGET"] { print $1 }')
        [ -n "$volume" ] || fail "$service has no volume at $path" "unpack the archives in $saved into their volumes yourself"
        image=$(engine inspect --format '{{.Image}}' "$name")
        target=$(engine create --entrypoint none --volume "$volume:/sandbox-harden" "$image")
        engine cp -a=false - "$target:/sandbox-harden" < "$saved/$archive" && status=0 || status=$?
        engine rm --volumes "$target" > /dev/null
        [ "$status" = 0 ] || exit "$status"
    done
    rm "$saved/unfinished"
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
[ -z "$moves" ] || save_files
state COMPOSE_FILE "$files"
[ -z "${SANDBOX_GUARD_IMAGE-}" ] || state SANDBOX_GUARD_IMAGE "$SANDBOX_GUARD_IMAGE"
remove_leftovers
containers=$(compose ps --all --quiet)
# shellcheck disable=SC2086 # A list of ids.
[ -z "$containers" ] || [ ! -f "$bundle/guard/sandbox-guard-rejoin" ] || sh "$bundle/guard/sandbox-guard-rejoin" $containers
[ -z "$moves" ] || restore_files
compose up -d "$@"
