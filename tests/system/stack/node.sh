#!/bin/sh
# kubectl for an API server that has no node. What only a node can do is acted out on Docker: a pod's
# containers run as the server has them, with its volumes and one process namespace.
# Usage: SERVER=KUBECTL STACK=PREFIX node.sh --namespace NAME ARGUMENT...
set -eu
namespace=$2
shift 2

server() { $SERVER --namespace "$namespace" "$@"; }

# Prints the words that the filter $1 takes from the pod, quoted for the shell, with $$ read as Kubernetes does.
words() { jq -r "[$1] | map(gsub(\"[$][$]\"; \"$\")) | @sh" "$pod.json"; }

# Runs the container at the path $1, with the flags $2.
run() {
    eval "docker run $2 --pull never --network $STACK --pid container:$pod --cap-drop ALL $(words "
        . as \$pod | $1 | \"--name=$pod-\" + .name,
        ((.securityContext.runAsUser // \$pod.spec.securityContext.runAsUser // empty) | \"--user=\(.)\"),
        (.volumeMounts[] | \"--volume=$PWD/$pod.\(.name):\(.mountPath)\"),
        \"--entrypoint=\" + .command[0], .image, .command[1:][], .args[]?")" >&2
}

# Runs the command at the path $1 of the workload's container, if there is one.
run_inside() {
    command=$(words ".spec.containers[0].$1.exec.command[]?")
    [ -z "$command" ] || eval "docker exec $pod-$(jq -r '.spec.containers[0].name' "$pod.json") $command" >&2
}

start_pod() {
    pod=$STACK-$(printf %s "$1" | jq -r '.metadata.labels["sandbox-harden-recording"]')
    printf '%s\n' "$1" > "$pod.json"
    for volume in $(jq -r '.spec.volumes[].name' "$pod.json"); do mkdir -m 777 "$pod.$volume"; done
    docker run --detach --pull never --init --name "$pod" --network none "$STACK-tracer" sleep 3600 >&2
    run '.spec.initContainers[0]' --rm
    for at in $(jq '.spec.containers | keys[]' "$pod.json"); do run ".spec.containers[$at]" --detach; done
    for _ in $(seq 60); do run_inside readinessProbe && return; sleep 1; done
    return 1
}

case "$1 $2" in
'rollout status') start_pod "$(server get "$5" --output 'jsonpath={.spec.template}')" ;;
'wait --for') start_pod "$(server get "$6" --output json)" ;;
'get pods') echo "$STACK-${4#*=}" ;;
"exec $STACK-"*) docker exec "$2-$4" "$6" "$7" "$8" ;;
'delete --wait=false')
    pod=$3
    run_inside lifecycle.preStop
    for container in $(jq -r '.spec.containers[].name' "$pod.json"); do
        docker kill --signal TERM "$pod-$container"
    done
    ;;
*) server "$@" ;;
esac
