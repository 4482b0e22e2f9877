# The recorded pods: waits for them, says why they do not come up, and fetches their traces.

# shellcheck source=patch.sh
. "$(dirname "$0")/patch.sh"

of_pods() { kubectl get pods --selector "sandbox-harden-recording=$label" --output "jsonpath={range .items[*]}$1{end}"; }

# Those that are not on their way out, in the order of their names.
running_pods() {
    of_pods '{.metadata.name} {.status.phase} {.metadata.deletionTimestamp}{"\n"}' | awk 'NF == 2 && $2 == "Running" { print $1 }'
}

# A line for each container of the recorded pods: POD NAME READY RESTARTS WAITING_FOR EXIT_STATUS MESSAGE, with - for none.
containers() {
    each='{.name}|{.ready}|{.restartCount}|{.state.waiting.reason}|{.state.terminated.exitCode}|{.state.waiting.message}{"\n"}{end}'
    of_pods "pod {.metadata.name} {.metadata.deletionTimestamp}{\"\\n\"}{range .status.initContainerStatuses[*]}$each\
{range .status.containerStatuses[*]}$each" | awk -F '|' '
        /^pod / { count = split($0, words, " "); pod = count == 2 ? words[2] : ""; next }
        pod != "" && NF >= 6 { for (at = 2; at <= 6; at++) if ($at == "") $at = "-"; print pod, $0 }'
}

# Why the controller has failed to make pods, lately.
refusals() {
    kubectl get events --field-selector reason=FailedCreate --output \
        'jsonpath={range .items[*]}{.involvedObject.name} {.metadata.resourceVersion} {.message}{"\n"}{end}' 2> /dev/null |
        awk -v subject="$subject" '{ name = $1; if (name != subject) sub(/-[^-]*$/, "", name) } name == subject && /forbidden|denied/'
}

# Sets `problem` and `remedy` if waiting longer is of no use.
is_doomed() {
    if [ "$is_copied" = no ] && is_overwritten; then blame && return; fi
    refusals > "$state/refusals"
    problem=$(awk 'FILENAME ~ /earlier$/ { old[$2]; next } !($2 in old) { $1 = $2 = ""; print substr($0, 3); exit }' \
        "$state/refusals.earlier" "$state/refusals")
    if [ -n "$problem" ]; then
        problem="the cluster refuses the recorded pods of $object: $problem"
        remedy="set PTRACE=no if that names SYS_PTRACE; or record in a namespace that admits the baseline's pods"
        return
    fi
    # One crash may be bad luck.
    containers | awk '$4 >= 2 || $5 ~ /^(ErrImageNeverPull|ImagePullBackOff|InvalidImageName|CreateContainer.*Error)$/' > "$state/stuck"
    [ "$(of_pods '{.spec.restartPolicy}')" != Never ] || containers | awk '$6 != "-" && $6 != "0"' >> "$state/stuck"
    read -r stuck part _ _ reason _ message < "$state/stuck" || return 1
    case $reason in
    - | CrashLoopBackOff)
        say "The last words of $part:"
        # It may have been restarted since, and the node may have dropped the log before that. kubectl then succeeds.
        set -- logs "$stuck" --container "$part" --tail 10
        { kubectl "$@" --previous | grep -v '^unable to retrieve container logs' || kubectl "$@"; } 2> /dev/null | awk '{ print "  " $0 }' >&2
        problem="the container $part of $stuck fails"
        remedy="if it runs without the recorder, set PROCESS_1=yes if it must be process 1, or take off a seccomp profile that refuses ptrace"
        case $part in tracer-*) remedy="build TRACER_IMAGE from $here/tracer.Dockerfile" ;; esac
        ;;
    *) problem="the container $part of $stuck cannot start: $reason: $message" remedy="correct that; TRACER_IMAGE must be an image that the nodes can pull" ;;
    esac
}

has_rolled_out() { kubectl rollout status --timeout 3s "$object" > /dev/null 2>&1; }

# A busy node reports a crash late, but it cannot run a command in a container that has ended.
tracers_answer() {
    [ "$is_copied" = no ] || return 0
    awk -v name="$container" '$2 "" == name && $6 == "-" { print $1; exit }' "$state/look" | while read -r running; do
        kubectl exec "$running" --container "$container" -- /.recording/tracer/loader --library-path /.recording/tracer \
            /.recording/tracer/strace -V > /dev/null 2>&1 < /dev/null || exit
    done
}

# A job may end before it is ever ready. A container with no probe is ready until it crashes, so it gets a second look.
is_up() {
    if [ "$is_copied" = yes ]; then
        [ "$(of_pods '{.status.phase}')" = Running ] || return
    else
        has_rolled_out && ! is_overwritten || return
    fi
    containers > "$state/look"
    pause=$(awk '$3 != "true" && $6 != "0" { exit 1 } $4 > 0 { has_crashed = 1 }
        END { print has_crashed ? 20 : NR ? 5 : 0 }' "$state/look") || return
    sleep "$pause"
    containers | cmp -s - "$state/look" && tracers_answer
}

# Sets `problem` and `remedy` if it fails.
# shellcheck disable=SC2034 # Its callers read them.
await_pods() {
    set_deadline
    until is_up; do
        if is_doomed; then return 1; fi
        if is_overdue; then
            of_pods '{range .status.conditions[?(@.status=="False")]}{.message}{"\n"}{end}' | sort -u | sed -n 's/^./  &/p' >&2
            problem="$object did not come up within $TIMEOUT" remedy="read its events, or raise TIMEOUT"
            return 1
        fi
        sleep 1
    done
}

in_keeper() { kubectl exec "$1" --container recording-keeper -- sh -c "$2"; }

# Fetches the traces of pod $1 now. Then it waits in the background to fetch them again once the pod has stopped,
# which works if the grace period leaves the time.
begin_fetch() {
    in_keeper "$1" 'touch /.recording/wanted; tar -C /.recording/traces -cf - . 2> /dev/null || [ $? = 1 ]' > "$state/$1.tar" || return
    in_keeper "$1" 'touch /.recording/watched; until [ -e /.recording/ending ]; do sleep 1; done; sleep 3
        while grep -qsx loader /proc/[0-9]*/comm; do sleep 1; done
        tar -C /.recording/traces -cf - . && touch /.recording/fetched' > "$state/$1.ended.tar" &
    fetches="$fetches $!:$1"
    # A pod that is being deleted may take no new command.
    # shellcheck disable=SC2016 # The container expands it.
    in_keeper "$1" 'for try in 1 2 3 4 5 6 7 8 9; do [ -e /.recording/watched ] || sleep 1; done' || :
}

# Files the traces of pod $1 as those of run $2. In the second run, a pod stands for the replica at its place.
keep_traces() {
    rm -rf "$state/pod" && mkdir "$state/pod"
    tar -C "$state/pod" -xf "$state/$1.tar"
    for each in $(recorded); do
        [ -d "$state/pod/$each" ] || continue
        if [ "$2" = 1 ]; then
            listing=$state/pod/$each/volumes.txt
            if [ -f "$listing" ] && [ ! -L "$listing" ]; then cat "$listing" >> "$found/$each/volumes.txt"; fi
            replica=$(claim_number "$runs/$each")
            if (describe "$each" && grep -q "^$1 $container [a-z]* [0-9]* - 0 " "$state/last-look"); then
                : > "$runs/$each/$replica/is-job"
            fi
        else
            replica=$(grep -nsxF "$1" "$state/$label.second" | cut -d : -f 1)
        fi
        [ -z "$replica" ] || [ ! -d "$runs/$each/$replica" ] || mv "$state/pod/$each" "$runs/$each/$replica/$2"
    done
    rm -f "$state/$1.tar" "$state/$1.ended.tar"
}

# Stops the object's recorded pods, and keeps their traces as run $1.
stop_pods() {
    fetches='' pods=$(running_pods)
    containers > "$state/last-look"
    for running in $pods; do begin_fetch "$running" || say "warning: the traces of $running cannot be fetched"; done
    # After the first run the controller starts them again, and after the second it goes back to the team's template.
    if [ "$1" = 2 ] && [ "$is_copied" = no ]; then put_template_back && drop_revisions; fi
    # shellcheck disable=SC2086 # A list of names.
    [ -z "$pods" ] || kubectl delete pod --ignore-not-found --wait=false $pods > /dev/null
    for fetch in $fetches; do
        running=${fetch#*:}
        if wait "${fetch%%:*}"; then
            mv "$state/$running.ended.tar" "$state/$running.tar"
        else
            say "warning: the stop of $running is not recorded"
        fi
        keep_traces "$running" "$1"
    done
}

# A StatefulSet never replaces a pod that is not ready, so they are all deleted. Fails while any is left.
remove_pods() {
    left=$(of_pods '{.metadata.name} ') || return
    [ -n "$left" ] || return 0
    # shellcheck disable=SC2086 # A list of names.
    kubectl delete pod --ignore-not-found --wait=false $left > /dev/null
    return 1
}
