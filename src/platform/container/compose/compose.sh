# Records a Compose stack, through an override file that puts strace before each command.

# shellcheck source=volume.sh
. "$(dirname "$0")/volume.sh"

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

check_host() {
    choose "$@"
    check_engine
    ${COMPOSE:-docker compose} version > /dev/null 2>&1 ||
        fail "\`${COMPOSE:-docker compose}\` does not run" "install Compose 2.24 or later, or set COMPOSE"
    compose config --quiet || fail "Compose refuses the stack's files" "correct what it names above"
}

# Naming a service starts it even when it is in a profile.
services() {
    compose config --services
    for name in $chosen; do
        describe "$name"
        echo "$subject"
    done
}

# The hooks of service $1 with the tracer before each. The users that they name go to the file $2.
traced_hooks() {
    compose config "$1" | awk -v service="$1" -v users="$2" -v tracer="$(tracer /.recording @)" '
        /^[^ ]/ { in_services = ($0 == "services:") }
        /^  [^ ]/ { name = $1; gsub(/[":]/, "", name); in_service = in_services && name == service }
        /^    [^ ]/ { hook = "" }
        /^ ? ?[^ ]/ { hook = "" }
        in_service && /^    (post_start|pre_stop):$/ {
            hook = $1; sub(/:/, "", hook); number = 0; print $0 " !override"; next
        }
        hook == "" { next }
        { print }
        /^      - / { number++ }
        /^      [- ] user: / { user = $NF; gsub(/["\047]/, "", user); print hook "." number, user > users }
        /^      [- ] command:$/ {
            words = split(tracer, word, " ")
            sub(/@/, hook "." number, word[words])
            for (at = 1; at <= words; at++) print "          - \"" word[at] "\""
        }'
}

# The override for workload $1, whose container is $2, one of $3.
traced_service() {
    echo "  \"$subject\":"
    echo "    entrypoint: [$(tracer /.recording start | as_json) \"-D\"]"
    echo "    command:"
    inspect "$2" '{{range .Config.Entrypoint}}      - {{json . | println}}{{end}}
{{- range .Config.Cmd}}      - {{json . | println}}{{end}}' | keep_dollars
    # With it, strace can still read a process that has changed user. It reaches no profile.
    inspect "$2" '{{.HostConfig.CapAdd}}' | grep -q SYS_PTRACE || echo "    cap_add: [SYS_PTRACE]"
    echo "    volumes: [\"recording-$1:/.recording\"]"
    if wants_init "$(first_word "$2")"; then echo "    init: true"; fi
    if [ "$denies_ptrace" = yes ]; then echo "    security_opt: [seccomp=unconfined]"; fi
    # Two replicas would write over each other in one trace.
    if [ "$3" -gt 1 ]; then printf '    scale: 1\n    deploy: {replicas: 1}\n'; fi

    check=$(inspect "$2" '{{with .Config.Healthcheck}}{{json .Test}}{{end}}' | keep_dollars)
    case $check in
    '["CMD",'*) check=${check#*,} ;;
    '["CMD-SHELL",'*) check="\"/bin/sh\",\"-c\",${check#*,}" ;;
    *) check='' ;;
    esac
    if [ -n "$check" ]; then
        # A traced program is several times slower.
        printf '    healthcheck:\n      test: ["CMD", %s %s\n      timeout: 60s\n      start_period: 120s\n' \
            "$(tracer /.recording healthcheck | as_json)" "$check"
    fi

    : > "$state/users"
    traced_hooks "$subject" "$state/users"
    while read -r hook user; do note_image_user "$1" "$hook" "$user"; done < "$state/users"
}

begin() {
    fetch_tracer
    services | sort -u > "$state/services"
    running=$(compose ps --quiet)
    [ -n "$(compose ps --all --quiet)" ] || : > "$state/is-new"
    : > "$state/has-changed"
    # This also stops the guards of a hardened stack, which hold its ports.
    # shellcheck disable=SC2086 # A list of ids.
    [ -z "$running" ] || engine stop $running > /dev/null
    # The engine works out each command, user and mount, from the files and the image together.
    on_services compose --progress quiet create
    {
        echo "services:"
        for name in $chosen; do
            describe "$name"
            replicas=$(compose ps --all --quiet "$subject")
            [ -n "$replicas" ] || fail "Compose made no container for $subject" "give it a replica, or exempt it"
            id=$(echo "$replicas" | sed -n 1p)
            prepare "$name" "$id"
            traced_service "$name" "$id" "$(echo "$replicas" | grep -c .)"
        done
        echo "volumes:"
        for name in $chosen; do
            echo "  recording-$name: {external: true, name: $(volume_of "$name")}"
        done
    } > "$state/recording.yaml"
    if ! on_services traced_compose up --detach; then
        compose logs --tail 20 >&2 || :
        fail "the stack did not come up" \
            "check that it starts without the recorder; if a service must be process 1, set PROCESS_1=yes"
    fi
    for name in $chosen; do await "$name"; done
}

on_services() {
    # shellcheck disable=SC2046 # A service's name is one word.
    "$@" $(cat "$state/services")
}

finish() {
    check_engine
    on_services traced_compose stop
    for name in $(recorded); do collect "$name"; done
}

# Named volumes always stay. Containers that were there before are made again, as the files have them.
restore() {
    if [ -e "$state/is-new" ]; then
        on_services compose --progress quiet rm --stop --force --volumes > /dev/null
        compose down 2> /dev/null || say "warning: the stack's networks are still there"
    elif [ -e "$state/has-changed" ]; then
        on_services compose --progress quiet stop
        on_services compose --progress quiet create
        say "The stack is stopped."
    fi
    remove_volumes
}
