# Reads running pods through kubectl, for `collect`.
# shellcheck disable=SC2154 # `collect` sets `work` and `workload`, and `locate` the rest.

# shellcheck disable=SC2034 # `collect` reads it.
if_absent='set NAMESPACE or KUBECTL, or give the name of its object as WORKLOAD=NAME'

check_source() {
    [ -z "${KERNEL_LOG:-}" ] || { [ -f "$KERNEL_LOG" ] && [ -r "$KERNEL_LOG" ]; } ||
        fail "KERNEL_LOG is no file that can be read" "name a file with the nodes' audit.log or dmesg"
    present=''
    for name in $chosen; do
        if find_object "$name" "$(stated_name "$name" "$@")"; then present="$present $name"; fi
    done
}

seconds() { date -d "$1" +%s 2> /dev/null || date -j -u -f %Y-%m-%dT%H:%M:%SZ "$1" +%s 2> /dev/null || echo 0; }

# The object, and those between it and its pods, as KIND/NAME.
lineage() {
    echo "$object"
    case $kind in
    StatefulSet | DaemonSet | Job | Pod) return ;;
    CronJob) set -- jobs ;;
    *) set -- replicasets ;;
    esac
    kubectl get "$1" --output 'jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.ownerReferences[0].kind}/{.metadata.ownerReferences[0].name}{"\n"}{end}' |
        awk -v object="$object" '$2 == object { print $1 }'
}

# The words after those that `collect` knows are: POD ROOT RESTARTS IMAGE.
list_replicas() {
    for name in $present; do
        locate "$name"
        lineage > "$work/lineage"
        spec=".spec.${container_list}[?(@.name==\"$container\")]"
        seen=".status.${container_list%s}Statuses[?(@.name==\"$container\")]"
        kubectl get pods --output "jsonpath={range .items[*]}{.metadata.name}|{.metadata.ownerReferences[0].kind}/\
{.metadata.ownerReferences[0].name}|{$seen.state.running.startedAt}|{$seen.state.terminated.startedAt}|\
{$seen.lastState.terminated.startedAt}|{$seen.state.terminated.finishedAt}|{$seen.lastState.terminated.finishedAt}|\
{$seen.containerID}|{$spec.securityContext.seccompProfile.localhostProfile}|{$spec.securityContext.readOnlyRootFilesystem}|\
{$seen.restartCount}|{$seen.imageID}|{.metadata.labels.sandbox-harden-recording}{\"\\n\"}{end}" > "$work/pods"
        while IFS='|' read -r one owner runs_since began began_before ended ended_before id profile root restarts digest tracing; do
            grep -qxF -e "$owner" -e "Pod/$one" "$work/lineage" || continue
            [ -z "$tracing" ] || fail "$one is being recorded, and its tracer writes too" "wait for that recording's \`stop\`"
            began=${runs_since:-${began:-$began_before}}
            [ -n "$began" ] || continue
            if [ -n "$runs_since" ]; then ended=-; else ended=$(seconds "${ended:-$ended_before}"); fi
            case $profile in operator/*-audit.json | operator/*-audit-*.json) logs_calls=yes ;; *) logs_calls=no ;; esac
            id=${id##*/} digest=${digest##*[@/]}
            echo "$name $one.$container $(seconds "$began") $ended ${id:--} $logs_calls yes - - $one ${root:-false} $restarts ${digest:--}"
        done < "$work/pods"
    done
}

# This host's log is of use only if it is the pods' node.
remote_log() {
    if [ -n "${KERNEL_LOG:-}" ]; then
        echo "remote silent it is not known whether KERNEL_LOG holds the whole log of each node"
        sed -n -e 's/^\(node=[^ ]* \)\{0,1\}type=\([A-Z]*\) msg=audit(\([0-9]*\)[^)]*):/\3 \2/p' \
            -e 's/^.*\(audit: type=[0-9]* audit(\([0-9]*\)\)/\2 \1/p' "$KERNEL_LOG"
    elif ! awk '$5 != "-" { print $5 }' "$work/replicas" | grep -qFf - "$work/processes"; then
        echo "remote unread only its node has the kernel's log: copy that here and set KERNEL_LOG, or run collect there as root"
    else
        return 1
    fi
}

read_replica() {
    ended=$4 one=${10} is_readonly=${11} restarts=${12}
    locate "$workload"
    [ "${13}" = - ] || echo "image ${13}"
    list_mounts > "$work/$2.mounts"
    sed 's/^[a-z]*/mount/' "$work/$2.mounts"
    # Whoever finds this file is root.
    if [ "$ended" != - ]; then
        why='silent filesystem the files of a container that has ended are gone'
    elif as_root=$(in_container find /proc/self/status -user 0 2> "$work/$2.errors"); then
        why=''
    elif grep -q 'executable file not found\|no such file' "$work/$2.errors"; then
        why='silent filesystem its image has no find to list its changes'
    else
        why='unread filesystem kubectl exec could not run find in it'
    fi
    read_changes "$work/$2"
    read_refusals "$work/$2"
    echo "silent egress Kubernetes keeps no record of its traffic"
    [ "$6" = no ] || [ "$ended" = - ] || echo "silent seccomp it has ended, perhaps on another node"
}

in_container() { kubectl exec --request-timeout 60s "$one" --container "$container" -- "$@"; }

# Each mount's path, after `closed` if it cannot be written, `own` if no other workload can, or else `shared`.
list_mounts() {
    each='{range .volumeMounts[*]}mount|{.name}|{.readOnly}|{.mountPath}{"\n"}{end}{end}'
    kubectl get pods --output "jsonpath={range .items[*]}pod|{.metadata.name}{\"\\n\"}{range .spec.volumes[*]}volume|{.name}|\
{.persistentVolumeClaim.claimName}|{.emptyDir}{.ephemeral}|{.configMap}{.secret}{.projected}{.downwardAPI}{.image}{\"\\n\"}{end}\
{range .spec.initContainers[*]}container|{.name}{\"\\n\"}$each{range .spec.containers[*]}container|{.name}{\"\\n\"}$each{end}" |
        awk -F '|' -v one="$one" -v name="$container" -v workload="$workload" '
            FILENAME ~ /replicas$/ { split($0, word, " "); if (word[1] "" == workload) is_replica[word[10]]; next }
            $1 == "pod" { pod = $2 }
            $1 == "container" { container = $2; if (pod == one) containers++ }
            $1 == "volume" { source[pod, $2] = $3 != "" ? $3 : $4 != "" ? pod "/" $2 : $5 != "" ? "/closed" : "/host" }
            $1 == "mount" {
                from = $3 == "true" ? "/closed" : source[pod, $2]
                if (pod == one && container == name) mounts[$4] = from
                else if (!(pod in is_replica) || container != name) is_shared[from]
            }
            END {
                for (path in mounts) print (mounts[path] == "/closed" ? "closed" : mounts[path] == "/host" || mounts[path] in is_shared ? "shared" : "own"), path
                if (!("/dev/shm" in mounts)) print (containers == 1 ? "own" : "shared"), "/dev/shm"
            }' "$work/replicas" - | sort
}

# Prints what has changed in the file system at $1. The runtime mounts /dev/pts just before the container starts.
search() {
    status=0
    in_container find "$1" -xdev -newer /dev/pts ! -name '*
*' \( -type d -exec echo '{}/' \; -o -type f -print \) > "$2.found" 2> "$2.errors" || status=$?
    # Each folder above a change may be listed too. A cache may hold millions of files, and a few say as much.
    awk '{ sub(/\/+$/, "/"); order[NR] = above = $0; sub(/[^\/]*\/?$/, "", above); folder[NR] = above; has_entries[above] }
        END { for (at = 1; at <= NR; at++) if (!(order[at] in has_entries) && ++size[folder[at]] <= 50) print order[at] }' "$2.found"
    # What a user other than root cannot read, it has hardly written.
    [ "$status" = 0 ] || { [ -z "$as_root" ] && ! grep -qv 'Permission denied\|No such file\|terminated with exit code 1$' "$2.errors"; }
}

read_changes() {
    if [ "$is_readonly" = true ]; then
        echo "silent filesystem under a read-only root a refused write shows only if the workload logs it"
    elif [ -n "$why" ]; then
        echo "$why"
    else
        if search / "$1" > "$1.changes"; then echo "watched filesystem"; else echo "unread filesystem find could not read all of its folders"; fi
        sed 's/^/changed 	/' "$1.changes" | conceal
    fi
    while read -r whose path; do
        [ "$whose" != closed ] || continue
        : > "$1.changes"
        if [ "$whose" = shared ] || [ -n "$why" ] || ! search "$path" "$1" > "$1.changes" < /dev/null; then printf 'unseen %s\n' "$path"; fi
        sed 's/^/wrote 	/' "$1.changes" | conceal
    done < "$1.mounts"
}

# A container that was refused a write has often crashed over it.
read_refusals() {
    # kubectl succeeds even where the node has dropped the log.
    if ! kubectl logs "$one" --container "$container" --tail 100000 > "$1.log" 2> /dev/null ||
        grep -q '^unable to retrieve container logs' "$1.log"; then
        echo "unread filesystem kubectl does not give its log"
    fi
    [ "$restarts" = 0 ] || kubectl logs "$one" --container "$container" --tail 100000 --previous >> "$1.log" 2> /dev/null || :
    refused_paths < "$1.log" | sed 's/^/refused 	/' | conceal
}
