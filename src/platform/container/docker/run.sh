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
flags='' create_flags='' given_name=''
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
    - | -=* | --detach* | --sig-proxy* | --rm* | --cidfile* | --replace*) ;;
    *) create_flags="$create_flags$(quoted "$flag")$value" ;;
    esac
    shift "$length"
done

workload=''
for name in $workloads; do
    describe "$name"
    case $subject in '' | "$given_name" | "${1:-}") ;; *) [ "$workloads $given_name" = "$name " ] || continue ;; esac
    if ! recorded | grep -qxF "$name"; then
        workload=$name
        break
    fi
done
if [ -z "$workload" ]; then
    eval "engine run $flags \"\$@\""
    exit
fi

# The engine works out the command, user and mounts, from the flags and the image together.
plain=$(eval "engine create $create_flags \"\$@\"")
trap 'engine rm --volumes "$plain" > /dev/null' EXIT
prepare "$workload" "$plain"
image=$1
set -- --cap-add SYS_PTRACE --volume "$(volume_of "$workload"):/.recording"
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
trap - EXIT
engine rm --volumes "$plain" > /dev/null
eval "engine run $flags \"\$@\""
