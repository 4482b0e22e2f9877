#!/bin/sh
# Stands in for the client $1 while `start` runs your command. It puts strace before the command of a
# container that the project names, and passes everything else on.
set -eu
# shellcheck source=volume.sh
. "$(dirname "$0")/volume.sh"

usual_engine=$1
shift
if [ "${1:-} ${2:-}" = "container run" ]; then shift; fi
if [ "${1:-}" != run ]; then
    engine "$@"
    exit
fi
shift

quoted() {
    for word; do printf " '%s'" "$(printf '%s.' "$word" | sed "s/'/'\\\\''/g" | sed '$s/\.$//')"; done
}

# `flags` gets every word before the image, and `create_flags` those that `create` takes too.
flags='' create_flags='' given_name='' is_removed=no secrets=''
while [ $# -gt 0 ]; do
    flag=$1 length=1
    case $flag in
    --)
        shift
        break
        ;;
    --*=*) ;;
    --*) case " $switches " in *" ${flag#--} "*) ;; *) length=2 ;; esac ;;
    -*)
        flag=-$(printf %s "$flag" | sed 's/^-[diPqt]*//')
        case $flag in -?) length=2 ;; esac
        ;;
    *) break ;;
    esac
    value=''
    if [ "$length" = 2 ]; then value=$(quoted "${2?"$flag has no value"}"); fi
    flags="$flags$(quoted "$1")$value"
    case $flag in
    --name) given_name=$2 ;;
    --name=*) given_name=${flag#*=} ;;
    --rm | --rm=true) is_removed=yes ;;
    - | -=* | --detach* | --sig-proxy* | --rm* | --cidfile* | --replace*) ;;
    *) create_flags="$create_flags$(quoted "$flag")$value" ;;
    esac
    case $flag in
    --secret) secrets="$secrets $2" ;;
    --secret=*) secrets="$secrets ${flag#*=}" ;;
    esac
    shift "$length"
done

# A traced container outlasts its --rm, for the second start. So it has to give up its name.
if grep -qsxF -- "$given_name" "$state/outlasting"; then
    for id in $(engine ps --all --quiet --filter "name=^/?$given_name\$" --filter "label=$traced_label"); do
        is_running "$id" || engine rename "$id" "$given_name-$id"
    done
fi

# The first workload of this name or image that has no container yet, or else one that this is a replica of.
workload_of() (
    replica_of=''
    for name in $workloads; do
        describe "$name"
        case $subject in '' | "$given_name" | "$1") ;; *) [ "$workloads $given_name" = "$name " ] || continue ;; esac
        recorded | grep -qxF "$name" || { echo "$name" && exit; }
        image=$(engine image inspect --format '{{.Id}}' "$1" 2> /dev/null) || continue
        [ "$image" != "$(cat "$state/$name.image")" ] || replica_of=${replica_of:-$name}
    done
    echo "$replica_of"
)

# A script may start several containers at once.
until mkdir "$state/busy" 2> /dev/null || [ ! -d "$state" ]; do sleep 1; done
trap 'rmdir "$state/busy"' EXIT
workload=$(workload_of "${1:-}")
if [ -z "$workload" ]; then
    trap - EXIT
    rmdir "$state/busy"
    eval "engine run $flags \"\$@\""
    exit
fi
describe "$workload"

# The engine works out the command, user and mounts, from the flags and the image together.
plain=$(eval "engine create $create_flags \"\$@\"")
echo "$plain" >> "$state/idle"
replica=$(claim_number "$runs/$workload")
if [ "$replica" = 1 ]; then
    prepare "$workload" "$plain"
else
    for trace in start healthcheck; do
        note_image_user "$workload" "$trace.$replica" "$(inspect "$plain" '{{.Config.User}}')"
    done
fi
for secret in $secrets; do list_podman_secret "$secret"; done >> "$found/$workload/volumes.txt"
volume=$(cat "$state/prefix")-$workload-$replica
note_replica "$workload" "$replica" "$volume"
fill_volume "$workload" "$replica"
if [ "$is_removed" = yes ] && [ -n "$given_name" ]; then echo "$given_name" >> "$state/outlasting"; fi
trap - EXIT
rmdir "$state/busy"

image=$1
set -- --cap-add SYS_PTRACE --rm=false --label "$traced_label=yes" --volume "$volume:/.recording"
if wants_init "$(first_word "$plain")"; then set -- "$@" --init; fi
if [ "$denies_ptrace" = yes ]; then set -- "$@" --security-opt seccomp=unconfined; fi
words=$(tracer /.recording start)
# shellcheck disable=SC2086 # The tracer is several words.
set -- "$@" --entrypoint "${words%% *}" "$image" ${words#* } -D
for list in Entrypoint Cmd; do
    at=0
    length=$(inspect "$plain" "{{range .Config.$list}}x{{end}}")
    while [ "$at" -lt "${#length}" ]; do
        word=$(inspect "$plain" "{{index .Config.$list $at}}.")
        set -- "$@" "${word%.}"
        at=$((at + 1))
    done
done
remove_container "$plain"
eval "engine run $flags \"\$@\""
