# Finds a Compose stack's containers, for `collect`.

# shellcheck source=../collect.sh
. "$(dirname "$0")/collect-containers.sh"

# shellcheck disable=SC2034 # `collect` reads it.
if_absent='run this where the stack is deployed, and set COMPOSE_PROJECT_NAME if the stack has another name there'

check_source() {
    case $* in *=*) fail "Compose names its own containers" "give only the workloads' names" ;; esac
    check_engine
    stack=$(compose config | sed -n 's/^name: //p' | tr -d "\"'")
    [ -n "$stack" ] || fail "Compose did not read the stack's files" "correct what it names above, or set COMPOSE"
}

# shellcheck disable=SC2154 # `collect` and `describe` set these.
list_replicas() {
    # shellcheck disable=SC2046 # A list of ids.
    survey $(engine ps --all --quiet)
    engine ps --all --quiet --no-trunc --filter "label=com.docker.compose.project=$stack" > "$work/stack"
    for name in $chosen; do
        describe "$name"
        echo "$name $subject"
    done > "$work/services"
    awk 'FILENAME ~ /services$/ { workload[$2] = $1; next }
        FILENAME ~ /stack$/ { is_ours[$1] = 1; next }
        $1 in is_ours && $13 in workload { print workload[$13], $1 }
    ' "$work/services" "$work/stack" "$work/containers" | describe_replicas
}
