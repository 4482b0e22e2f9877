# Writes the override that puts strace before each command of a Compose service.

# shellcheck source=volume.sh
. "$(dirname "$0")/volume.sh"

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

# The override for workload $1, whose container is $2.
traced_service() (
    describe "$1"
    echo "  \"$subject\":"
    echo "    entrypoint: [$(tracer /.recording start | as_json) \"-D\"]"
    echo "    command:"
    inspect "$2" '{{range .Config.Entrypoint}}      - {{json . | println}}{{end}}
{{- range .Config.Cmd}}      - {{json . | println}}{{end}}' | keep_dollars
    # With it, strace can still read a process that has changed user. It reaches no profile.
    inspect "$2" '{{.HostConfig.CapAdd}}' | grep -q SYS_PTRACE || echo "    cap_add: [SYS_PTRACE]"
    # A volume with no name is the one thing that each replica gets for itself.
    echo "    volumes: [/.recording]"
    echo "    labels: {$traced_label: \"yes\"}"
    if wants_init "$(first_word "$2")"; then echo "    init: true"; fi
    if [ "$denies_ptrace" = yes ]; then echo "    security_opt: [seccomp=unconfined]"; fi

    check=$(inspect "$2" '{{with .Config.Healthcheck}}{{json .Test}}{{end}}' | keep_dollars)
    case $check in
    '["CMD",'*) check=${check#*,} ;;
    '["CMD-SHELL",'*) check="\"/bin/sh\",\"-c\",${check#*,}" ;;
    *) check='' ;;
    esac
    if [ -n "$check" ]; then
        # A traced program is several times slower. The engine runs one check of a container at a time.
        printf '    healthcheck:\n      test: ["CMD", %s %s\n      timeout: 60s\n      start_period: 120s\n' \
            "$(tracer /.recording healthcheck | as_json)" "$check"
    fi

    : > "$state/users"
    traced_hooks "$subject" "$state/users"
    while read -r hook user; do note_image_user "$1" "$hook" "$user"; done < "$state/users"
)
