# Finds containers by their names, for `collect`. An image does not tell whose a container is.

# shellcheck source=../collect.sh
. "$(dirname "$0")/collect-containers.sh"

# shellcheck disable=SC2034 # `collect` reads it.
if_absent='run this on its host as the user who started it, or name its container: WORKLOAD=CONTAINER'

check_source() { check_engine; }

# shellcheck disable=SC2154 # `collect` and `describe` set these.
list_replicas() {
    # shellcheck disable=SC2046 # A list of ids.
    survey $(engine ps --all --quiet)
    for word; do
        case $word in *=*) ;; *) continue ;; esac
        cut -d ' ' -f 2 "$work/containers" | grep -qxF -e "${word#*=}" ||
            fail "there is no container ${word#*=}" "give its name, as \`$usual_engine ps --all\` shows it"
        echo "${word%%=*} ${word#*=}"
    done > "$work/names"
    for name in $chosen; do
        describe "$name"
        case " $*" in *" $name="*) ;; *) echo "$name ${container:-${subject:-$name}}" ;; esac
    done >> "$work/names"
    awk 'FILENAME ~ /names$/ { workload[$2] = $1; next } $2 in workload { print workload[$2], $1 }' \
        "$work/names" "$work/containers" | describe_replicas
}
