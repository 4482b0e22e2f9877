#!/bin/sh
# Runs a command inside a workload that is being recorded, so that its profile allows that command too.
#
#   sh run [--user USER[:GROUP]] WORKLOAD COMMAND...
set -eu
# shellcheck source=compose.sh
. "$(dirname "$0")/platform.sh"

usage="run it as: sh $0 [--user USER[:GROUP]] WORKLOAD COMMAND..."
as_user=''
case ${1:-} in
--user=*) as_user=${1#*=} && shift ;;
--user | -u) [ $# -lt 2 ] || { as_user=$2 && shift 2; } ;;
esac
[ $# -ge 2 ] || fail "run needs a workload and a command" "$usage"
workload=$1
shift
[ "$1" != -- ] || shift
case ${1:--} in -*) fail "the command is missing, or a flag stands before it" "$usage" ;; esac
choose "$workload"
if [ ! -d "$state" ] || [ -e "$state/ended" ]; then
    fail "no recording is under way" "begin with: sh $(dirname "$0")/start"
fi
[ -r "$state/recorded" ] || fail "another user began this recording" "run this as that user, or with sudo"
recorded | grep -qxF "$workload" || fail "$workload is not being recorded" "name one of: $(recorded | xargs)"

# Commands may overlap, so each has a trace of its own.
trace=command-$(claim_number "$state/commands/$workload")
run_inside "$workload" "$trace" "$as_user" "$@"
