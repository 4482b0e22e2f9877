# What Compose and `docker run` share. The kit lies in a volume, which works with any engine, near or far.

# shellcheck source=image.sh
. "$(dirname "$0")/image.sh"

volume_of() { echo "$(cat "$state/prefix")-$1"; }

fetch_tracer() {
    echo "sandbox-harden-recording-$(date +%s)-$$" > "$state/prefix"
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
    remove_idle
}

# Prints the files in the mounts of container $1, under the paths that it sees them at. The engine makes
# /run/secrets itself, so that folder is listed whole.
list_mounts() {
    inspect "$1" '{{range .Mounts}}{{if ne .Type "tmpfs"}}{{.Source}}|{{println .Destination}}{{end}}{{end}}' |
        sed 's,.*|/run/secrets/.*,|/run/secrets,' | sort -u -t '|' -k 2 | while IFS='|' read -r source target; do
        case $source in / | /proc | /proc/* | /sys | /sys/* | /dev | /dev/* | *.sock) continue ;; esac
        [ -n "$target" ] || continue
        # The archive names each file from the mount's own folder.
        engine cp "$1:$target" - 2> /dev/null | tar --numeric-owner -tvf - 2> /dev/null |
            TARGET=${target#/} awk '
                BEGIN { target = ENVIRON["TARGET"]; own = target; sub(/.*\//, "", own) }
                NR > 200000 { exit }
                { at = index($0, " " own "/"); if (!at) at = length($0) - length(own) }
                { print substr($0, 1, at) target substr($0, at + 1 + length(own)) }'
    done
}

# Learns workload $1 from its container $2, which has not run under the tracer, and fills its volume.
prepare() {
    image=$(inspect "$2" '{{.Image}}')
    digest=$(inspect "$2" '{{.Config.Image}}')
    case $digest in
    *@sha256:*) digest=${digest##*@} ;;
    *) digest=sha256:${image#sha256:} ;;
    esac
    note_workload "$1" "$digest" "$(inspect "$2" '{{.Config.WorkingDir}}')" "$(volumes_of_image "$image")"
    echo "$image" > "$state/$1.image"
    keep_image "$1" "$image"
    note_image_user "$1" start "$(inspect "$2" '{{.Config.User}}')"
    list_mounts "$2" > "$found/$1/volumes.txt"
    make_idle "$image" --volume "$(volume_of "$1"):/.recording"
    engine cp "$state/kit/." "$idle:/.recording"
    remove_idle
}

first_word() {
    inspect "$1" '{{range .Config.Entrypoint}}{{println .}}{{end}}{{range .Config.Cmd}}{{println .}}{{end}}' |
        sed -n 1p
}

containers_of() { engine ps --all --quiet --filter "volume=$(volume_of "$1")"; }

# Returns once workload $1 is healthy, or runs and has no health check, or has ended well.
await() {
    for id in $(containers_of "$1"); do
        restarts=0
        while :; do
            now=$(inspect "$id" '{{.State.Status}} {{.State.ExitCode}} {{with .State.Health}}{{.Status}}{{end}}') ||
                break
            case $now in
            'running 0 starting') sleep 1 ;;
            'running 0 ' | 'running 0 healthy' | 'exited 0 '*) break ;;
            *)
                # A service may fail until its database is up.
                restarts=$((restarts + 1))
                if [ "${now%% *}" = restarting ] && [ "$restarts" -lt 30 ]; then sleep 1 && continue; fi
                engine logs --tail 20 "$id" >&2 || :
                fail "$1 did not come up ($now)" \
                    "check that it starts without the recorder; if it must be process 1, set PROCESS_1=yes"
                ;;
            esac
        done
    done
}

collect() {
    make_idle "$(cat "$state/$1.image")" --volume "$(volume_of "$1"):/.recording"
    engine cp "$idle:/.recording/traces" "$state/$1.traces"
    remove_idle
    find "$state/$1.traces" -type f -name '*.strace' -exec mv {} "$found/$1" \;
    rm -r "$state/$1.traces"
    trim_traces "$found/$1"
}

remove_volumes() {
    remove_idle
    for name in $(recorded); do
        engine volume rm "$(volume_of "$name")" > /dev/null 2>&1 || :
    done
}
