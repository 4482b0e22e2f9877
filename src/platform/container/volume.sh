# What Compose and `docker run` share. Each replica has its kit in a volume of its own, which works with
# any engine, near or far.

# shellcheck source=mounts.sh
. "$(dirname "$0")/mounts.sh"

# Traced containers have it. One that only borrows their volumes does not.
traced_label=sandbox-harden.recording

fetch_tracer() (
    : > "$state/replicas"
    make_kit "$state/kit"
    if [ -z "${TRACER_IMAGE:-}" ] && has_own_tracer; then
        sh -e "$here/copy-tracer.sh" "$state/kit/tracer"
        return
    fi
    if [ -z "${TRACER_IMAGE:-}" ]; then
        say "This host has no Linux strace, so it comes from an image."
        TRACER_IMAGE=sandbox-harden-tracer
        engine build --quiet --tag "$TRACER_IMAGE" - < "$here/tracer.Dockerfile" > /dev/null ||
            fail "strace is missing, and tracer.Dockerfile did not build" \
                "install strace, or set TRACER_IMAGE to an image that has it"
    fi
    idle=$(engine create --network none --user 0 --entrypoint sh "$TRACER_IMAGE" \
        -ec "$(cat "$here/copy-tracer.sh")" sh /tracer)
    echo "$idle" >> "$state/idle"
    engine start --attach "$idle" >&2 ||
        fail "$TRACER_IMAGE gave no strace" "use an image with strace, sh and ldd, such as tracer.Dockerfile"
    engine cp "$idle:/tracer" "$state/kit/tracer"
    remove_container "$idle"
)

# Learns workload $1 from its container $2, which has not run under the tracer.
prepare() (
    facts=$(inspect "$2" '{{.Image}}|{{.Config.Image}}|{{.Config.User}}|{{.Config.WorkingDir}}')
    IFS='|' read -r image digest user folder << END
$facts
END
    case $digest in
    *@sha256:*) digest=${digest##*@} ;;
    *) digest=sha256:${image#sha256:} ;;
    esac
    note_workload "$1" "$digest" "$folder" "$(volumes_of_image "$image")"
    echo "$image" > "$state/$1.image"
    keep_image "$1" "$image"
    note_image_user "$1" start "$user"
    list_mounts "$2" > "$found/$1/volumes.txt"
)

first_word() {
    inspect "$1" '{{range .Config.Entrypoint}}{{println .}}{{end}}{{range .Config.Cmd}}{{println .}}{{end}}' |
        sed -n 1p
}

# Replica $2 of workload $1 has the volume $3.
note_replica() { echo "$1 $2 $3" >> "$state/replicas"; }

# Calls "$@" with the workload and the number of each replica, in the order of standard input.
for_each() (
    while read -r name replica _ <&3; do "$@" "$name" "$replica" < /dev/null; done 3<&0
)

volume_of() { awk -v replica="$1 $2" '$1 " " $2 == replica { print $3 }' "$state/replicas"; }

# The container of replica $2 of workload $1. It may be gone by now.
container_of() (
    known=$runs/$1/$2/container
    [ -s "$known" ] ||
        engine ps --all --quiet --filter "volume=$(volume_of "$1" "$2")" --filter "label=$traced_label" > "$known"
    sed -n 1p "$known"
)

# The replica's own container may be gone, so its volume is reached through another.
open_volume() { make_idle "$(cat "$state/$1.image")" --volume "$(volume_of "$1" "$2"):/.recording"; }

fill_volume() (
    idle=$(open_volume "$1" "$2")
    engine cp "$state/kit/." "$idle:/.recording"
    remove_container "$idle"
)

condition() (
    id=$(container_of "$1" "$2")
    [ -n "$id" ] || { echo gone && exit; }
    case $(inspect "$id" '{{.State.Status}} {{.State.ExitCode}} {{with .State.Health}}{{.Status}}{{end}}' 2> /dev/null) in
    '') echo gone ;;
    'running 0 starting') echo starting ;;
    'running 0 healthy') echo healthy ;;
    'running 0 ') echo running ;;
    'exited 0 '* | 'stopped 0 '*) echo ended ;;
    restarting*) echo restarting ;;
    *) echo failed ;;
    esac
)

is_running() { [ -n "$1" ] && [ "$(inspect "$1" '{{.State.Running}}' 2> /dev/null)" = true ]; }

live_trace() { engine cp "$(container_of "$1" "$2"):/.recording/traces/start.strace" - | tar -xOf -; }

last_words() { engine logs --tail 20 "$(container_of "$1" "$2")" 2>&1; }

# Returns once the replica is healthy, or runs and has no health check, or has ended well.
await() (
    restarts=0
    while :; do
        case $(condition "$1" "$2") in
        starting) ;;
        # A service may fail until its database is up.
        restarting) [ "$((restarts += 1))" -lt 30 ] || break ;;
        failed) break ;;
        *) exit 0 ;;
        esac
        sleep 1
    done
    last_words "$1" "$2" >&2 || :
    fail "$1 did not come up" "check that it starts without the recorder; if it must be process 1, set PROCESS_1=yes"
)

# Call it before the replica is stopped for the first time.
note_job() {
    [ ! -e "$runs/$1/$2/is-asked" ] || return 0
    if [ "$(condition "$1" "$2")" = ended ]; then : > "$runs/$1/$2/is-job"; fi
    : > "$runs/$1/$2/is-asked"
}

# Moves the traces of run $1 out of the volume of replica $3 of workload $2.
collect_run() (
    folder=$runs/$2/$3
    idle=$(open_volume "$2" "$3")
    rm -rf "$folder/part"
    if [ ! -d "$folder/$1" ]; then
        engine cp "$idle:/.recording/traces" "$folder/part"
        mv "$folder/part" "$folder/$1"
    fi
    # An engine cannot remove a file, so the next run gets empty ones that any user may write.
    if [ "$1" = 1 ]; then
        make_kit "$folder/part"
        for trace in "$folder/1"/*.strace; do
            [ ! -f "$trace" ] || (umask 0 && : > "$folder/part/traces/${trace##*/}")
        done
        engine cp "$folder/part/." "$idle:/.recording"
        rm -r "$folder/part"
    fi
    remove_container "$idle"
)

# Runs the rest of the words in workload $1, into the trace $2, as the user $3 or else as its own.
run_inside() {
    check_engine
    running=''
    while [ -z "$running" ] && read -r name replica _; do
        [ "$name" = "$1" ] || continue
        id=$(container_of "$name" "$replica")
        if is_running "$id"; then running=$id; fi
    done < "$state/replicas"
    [ -n "$running" ] || fail "no container of $1 is running" "start it, or use a workload that stays up"
    trace=$2
    [ "$replica" = 1 ] || trace=$2.$replica
    note_image_user "$1" "$trace" "${3:-$(inspect "$running" '{{.Config.User}}')}"
    words="$running $(tracer /.recording "$2")"
    [ -z "$3" ] || words="--user $3 $words"
    if [ -t 0 ] && [ -t 1 ]; then words="--tty $words"; fi
    shift 3
    # shellcheck disable=SC2086 # Several words.
    engine exec --interactive $words "$@"
}

finish() { :; }

remove_volumes() {
    remove_idle
    [ -s "$state/replicas" ] || return 0
    # shellcheck disable=SC2046 # A list of names.
    engine volume rm $(cut -d ' ' -f 3 "$state/replicas") > /dev/null 2>&1 || :
}
