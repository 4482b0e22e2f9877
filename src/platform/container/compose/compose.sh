# Records the chosen services of a Compose stack. Compose is told each service by name, and never follows
# a dependency itself, since it would make that one again from files that may lack its hardening.

# shellcheck source=override.sh
. "$(dirname "$0")/override.sh"

compose() { with_deployment compose_after "$#" "$@"; }

# Moves the first $1 words to the end, since Compose takes its files before its command.
compose_after() {
    count=$1
    shift
    while [ "$count" -gt 0 ]; do
        set -- "$@" "$1"
        shift
        count=$((count - 1))
    done
    ${COMPOSE:-docker compose} "$@"
}

traced_compose() { compose --file "$state/recording.yaml" "$@"; }

# To these files, the guards of a hardened stack are orphans.
export COMPOSE_IGNORE_ORPHANS=true COMPOSE_REMOVE_ORPHANS=false

check_host() {
    choose "$@"
    check_engine
    ${COMPOSE:-docker compose} version > /dev/null 2>&1 ||
        fail "\`${COMPOSE:-docker compose}\` does not run" "install Compose 2.24 or later, or set COMPOSE"
    compose config --quiet || fail "Compose refuses the stack's files" "correct what it names above"
}

service_of() (describe "$1" && echo "$subject")

# The stack's containers that pass the filters, without those of `compose run`.
in_stack() {
    engine ps --all --quiet --no-trunc --filter "label=com.docker.compose.project=$(cat "$state/stack")" \
        --filter label=com.docker.compose.oneoff=False "$@"
}

# The containers of service $1 that pass the filters that follow.
of_service() (
    service=$1
    shift
    in_stack --filter "label=com.docker.compose.service=$service" "$@"
)

running_of() { of_service "$1" --filter status=running --filter status=restarting --filter status=paused; }

# What hardening added to service $1: the holder of its network, and then its guard.
guards_of() (
    for name in net net-egress guard guard-egress; do
        of_service "$1-$name" --filter "label=sandbox-harden.role=${name%-egress}"
    done
)

# Stops service $1 with its guards, and the replicas that hardening made into services. They hold its ports.
stop_whole() (
    copies=$(for id in $(in_stack --filter "label=sandbox-harden.replica-of=$1"); do
        inspect "$id" '{{index .Config.Labels "com.docker.compose.service"}}'
    done)
    for service in "$1" $copies; do stop_containers "$(of_service "$service")"; done
    stop_containers "$(for service in "$1" $copies; do guards_of "$service"; done)"
)

# shellcheck disable=SC2086 # A list of ids.
stop_containers() { [ -z "$1" ] || engine stop $1 > /dev/null; }

# The services that the recorded ones depend on. With no workload named, all the others.
other_services() {
    {
        [ $# -gt 0 ] || compose config --services
        on recorded-services compose config |
            awk '/^[^ ]/ { in_services = ($0 == "services:") } in_services && /^  [^ ]/ { print $1 }' | tr -d '":'
    } | sort -u | grep -vxFf "$state/recorded-services" || :
}

# Runs the rest of the words on the services in the list $1, if it has any.
on() (
    list=$state/$1
    shift
    # shellcheck disable=SC2046 # A service's name is one word.
    [ ! -s "$list" ] || "$@" $(cat "$list")
)

# Notes what `restore` has to put back: the services that are `new`, and those that are `borrowed`.
take_stock() {
    compose config | sed -n 's/^name: //p' | tr -d "\"'" > "$state/stack"
    [ -n "$(in_stack)" ] || : > "$state/is-new"
    for name in $chosen; do
        service=$(service_of "$name")
        echo "$service" >> "$state/recorded-services"
        # Assigned first, so that an engine that fails ends the script: what is new is later removed.
        ids=$(of_service "$service")
        if [ -z "$ids" ]; then list=new; else list=remade; fi
        echo "$service" >> "$state/$list"
    done
    for service in $(other_services "$@"); do
        ids=$(of_service "$service")
        running=$(running_of "$service")
        if [ -z "$ids" ]; then
            echo "$service" >> "$state/new"
        elif [ -z "$running" ]; then
            echo "$service" >> "$state/borrowed"
        fi
    done
    cat "$state/recorded-services" "$state/new" 2> /dev/null | sort -u > "$state/made"
}

# Starts a guard or a holder $1, unless it runs.
borrow_guard() {
    if is_running "$1"; then return; fi
    echo "$1" >> "$state/borrowed-guards"
    engine start "$1" > /dev/null
    while [ "$(inspect "$1" '{{.State.Running}} {{with .State.Health}}{{.Status}}{{end}}')" = 'true starting' ]; do
        sleep 1
    done
}

# Compose starts them in the order of their dependencies. A borrowed service starts as it is.
start_services() (
    set --
    for service in $(on borrowed echo); do
        for id in $(guards_of "$service"); do borrow_guard "$id"; done
        set -- "$@" --scale "$service=$(of_service "$service" | grep -c .)" "$service"
    done
    on made traced_compose up --detach --no-deps --no-recreate "$@"
)

# Compose copies some secrets and configs in as the container starts, so no mount shows them.
list_copied_files() (
    describe "$1"
    compose config "$subject" | awk -v service="$subject" '
        /^[^ ]/ { in_services = ($0 == "services:") }
        /^  [^ ]/ { name = $1; gsub(/[":]/, "", name) }
        /^ ? ? ? ?[^ ]/ { folder = $1 == "secrets:" ? "/run/secrets/" : $1 == "configs:" ? "/" : "" }
        /^      - / { item++ }
        # The target follows the source, and takes its place.
        in_services && name == service && folder != "" && sub(/^      [- ] (source|target): /, "") {
            gsub(/["\047]/, ""); paths[item] = (/^\// ? "" : folder) $0
        }
        END { for (item in paths) print paths[item] }' |
        sed 's,^/run/secrets/.*,/run/secrets,' | sort -u | while read -r path; do
        list_path "$(container_of "$1" 1)" "$path"
    done
)

begin() {
    fetch_tracer
    take_stock "$@"
    for service in $(on remade echo); do stop_whole "$service"; done
    # The engine works out each command, user and mount, from the files and the image together.
    on made compose --progress quiet up --no-start --no-deps
    echo "services:" > "$state/recording.yaml"
    for name in $chosen; do
        id=$(of_service "$(service_of "$name")" | sed -n 1p)
        [ -n "$id" ] || fail "Compose made no container for $name" "give it a replica, or exempt it"
        prepare "$name" "$id"
        traced_service "$name" "$id" >> "$state/recording.yaml"
    done
    on made traced_compose --progress quiet up --no-start --no-deps
    for name in $chosen; do
        for id in $(of_service "$(service_of "$name")" | backwards); do
            volume=$(inspect "$id" '{{range .Mounts}}{{if eq .Destination "/.recording"}}{{.Name}}{{end}}{{end}}')
            note_replica "$name" "$(claim_number "$runs/$name")" "$volume"
        done
    done
    for_each fill_volume < "$state/replicas"
    if ! start_services; then
        on made compose logs --tail 20 >&2 || :
        fail "the stack did not come up" \
            "check that it starts without the recorder; if a service must be process 1, set PROCESS_1=yes"
    fi
    for_each await < "$state/replicas"
    for name in $chosen; do list_copied_files "$name" >> "$found/$name/volumes.txt"; done
}

end_run() {
    check_engine
    for_each note_job < "$state/replicas"
    # A pre_stop hook that fails leaves its container running.
    on recorded-services traced_compose stop || stop_containers "$(in_stack --filter "label=$traced_label")"
    for_each collect_run "$1" < "$state/replicas"
}

start_again() {
    # shellcheck disable=SC2046 # A service's name is one word.
    COMPOSE="exec ${COMPOSE:-docker compose}" by_deadline \
        traced_compose up --detach --no-deps --no-recreate $(cat "$state/recorded-services") || :
    for_each await_second_start < "$state/replicas"
}

# Named volumes always stay. Recorded containers that were there before are made again, as the files have them.
restore() {
    if [ -s "$state/made" ]; then
        on made compose --progress quiet stop || :
        for service in $(on borrowed echo); do stop_containers "$(of_service "$service")"; done
        stop_containers "$(on borrowed-guards echo)"
        on remade compose --progress quiet up --no-start --no-deps
        for service in $(on new echo); do
            # shellcheck disable=SC2046 # A list of ids.
            remove_container $(of_service "$service")
        done
        if [ -e "$state/is-new" ] && [ -z "$(compose ps --all --quiet)" ]; then
            compose down 2> /dev/null || say "warning: the stack's networks are still there"
        fi
        [ ! -s "$state/remade" ] || say "Stopped: $(on remade echo). To run them again, deploy as usual with \`up -d\`."
    fi
    remove_volumes
}
