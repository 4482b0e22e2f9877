# Records pods, through a patch that puts strace before each command. An init container brings the
# tracer, and a keeper holds the traces until they are fetched. A Job, CronJob or bare Pod cannot be
# patched and restarted, so a copy of its pod runs in its place.

# shellcheck source=image.sh
. "$(dirname "$0")/image.sh"

kubectl() { command ${KUBECTL:-kubectl} ${namespace:+--namespace "$namespace"} "$@"; }

# Also sets the workload's `object`, where that has its `pod`, and the `label` that its recorded pods get.
locate() {
    describe "$1"
    object=$kind/$subject
    label=$(echo "$namespace/$object" | cksum | cut -d ' ' -f 1)
    is_copied=yes
    case $kind in
    Pod) pod=.spec ;;
    CronJob) pod=.spec.jobTemplate.spec.template.spec ;;
    Job) pod=.spec.template.spec ;;
    *) pod=.spec.template.spec is_copied=no ;;
    esac
}

field() { kubectl get "$object" --output "jsonpath=$1"; }

own_path() { echo "$pod.${container_list}[?(@.name==\"$container\")]"; }

own() { field "{$(own_path)$1}"; }

of_image() { engine image inspect --format "$1" "$image"; }

# The entries of a JSON list, each followed by a comma.
entries() { sed -n 's/^\[\(..*\)\]$/\1,/p'; }

check_host() {
    is_dry_run=no
    if [ "${1:-}" = --dry-run ]; then
        is_dry_run=yes
        shift
    fi
    choose "$@"
    [ -n "${TRACER_IMAGE:-}" ] || fail "the pods need an image with strace" \
        "build and push $(dirname "$0")/tracer.Dockerfile, and set TRACER_IMAGE to its name"
    for name in $chosen; do
        locate "$name"
        kubectl get "$object" > /dev/null || fail "kubectl does not find $object" \
            "apply the manifests to a staging cluster, and make it the current context or set KUBECTL"
        case $kind in
        Deployment | StatefulSet | DaemonSet | Job | CronJob | Pod) ;;
        *) fail "a $kind takes no strategic patch" "record its pod as a Deployment" ;;
        esac
    done
    # A cluster does not tell an image's entrypoint, user or files.
    check_engine
}

note_container() {
    image=$(own .image)
    of_image '{{.Id}}' > /dev/null 2>&1 || engine pull "$image" >&2
    case $image in
    *@sha256:*) digest=$image ;;
    *) digest=$(of_image '{{range .RepoDigests}}{{println .}}{{end}}{{.Id}}' | sed -n 1p) ;;
    esac
    folder=$(own .workingDir)
    note_workload "$1" "sha256:${digest##*:}" "${folder:-$(of_image '{{.Config.WorkingDir}}')}" \
        "$(volumes_of_image "$image")"
    keep_image "$1" "$image"
    user=$(own .securityContext.runAsUser) group=$(own .securityContext.runAsGroup)
    [ -n "$user" ] || user=$(field "{$pod.securityContext.runAsUser}")
    [ -n "$group" ] || group=$(field "{$pod.securityContext.runAsGroup}")
    [ -n "$user" ] || user=$(of_image '{{.Config.User}}')
    [ -z "$group" ] || user=${user%:*}
    note_image_user "$1" start "${user:-0}${group:+:$group}"
}

# What Pod Security's `restricted` level asks of a container.
helper() {
    cat << END
  - name: $1
    image: "$TRACER_IMAGE"
    resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 500m, memory: 128Mi}}
    securityContext:
      {runAsUser: 65534, runAsNonRoot: true, allowPrivilegeEscalation: false,
       capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
END
}

# It lists the volumes before the workload changes them.
tracer_container() {
    helper "tracer-$(echo "$container" | cut -c 1-50 | sed 's/-*$//')"
    echo "    volumeMounts:"
    echo "    - {name: sandbox-harden-recording, mountPath: /.recording}"
    field "{range $(own_path).volumeMounts[*]}{.name}|{.mountPath}|{.subPath}{\"\\n\"}{end}" |
        while IFS='|' read -r volume path part; do
            echo "    - {name: $volume, mountPath: \"/.volumes$path\", subPath: \"$part\"}"
        done
    echo "    command:"
    echo "    - sh"
    echo "    - -ec"
    echo "    - |"
    {
        echo "mkdir -p /.recording/traces/$1 && chmod 1777 /.recording/traces/$1"
        echo "for path in $(own '.volumeMounts[*].mountPath'); do"
        # shellcheck disable=SC2016 # The container expands it.
        echo '  tar -C /.volumes --numeric-owner -cvvf /dev/null ".$path" || :'
        echo "done > /.recording/traces/$1/volumes.txt"
        echo "[ ! -e /.recording/tracer/loader ] || exit 0"
        echo "set -- /.recording/tracer"
        cat "$here/copy-tracer.sh"
    } | keep_dollars | sed 's/^/      /'
}

traced_command() {
    words=$(own ".$2.exec.command" | entries)
    [ -n "$words" ] || return 0
    printf '{exec: {command: [%s %s]}%s}' "$(tracer /.recording "$1/${2#*.}" | as_json)" "$words" "$3"
}

traced_container() {
    words=$(own .command | entries)
    if [ -z "$words" ]; then
        words=$(of_image '{{json .Config.Entrypoint}}' | entries | keep_dollars)
        [ -n "$(own .args)" ] || words=$words$(of_image '{{json .Config.Cmd}}' | entries | keep_dollars)
    fi
    echo "  - name: $container"
    printf '    command: [%s "-D", %s]\n' "$(tracer /.recording "$1/start" | as_json)" "$words"
    echo "    volumeMounts: [{name: sandbox-harden-recording, mountPath: /.recording}]"
    context=''
    # With it, strace can still read a process that has changed user. Pod Security's `baseline` refuses it.
    if [ "${PTRACE:-$changes_user}" = yes ] && grep -q 'start: {user: 0,' "$found/$1/facts.yaml"; then
        context="capabilities: {add: [$(own .securityContext.capabilities.add | entries) SYS_PTRACE]},"
    fi
    [ "$denies_ptrace" = no ] || context="$context seccompProfile: {type: RuntimeDefault, localhostProfile: null}"
    [ -z "$context" ] || echo "    securityContext: {$context}"
    for probe in startupProbe livenessProbe readinessProbe; do
        action=$(traced_command "$1" "$probe" ', timeoutSeconds: 30')
        [ -z "$action" ] || printf '    %s: %s\n' "$probe" "$action"
    done
    hooks=''
    for hook in postStart preStop; do
        action=$(traced_command "$1" "lifecycle.$hook" '')
        [ -z "$action" ] || hooks="$hooks$hook: $action, "
    done
    [ -z "$hooks" ] || printf '    lifecycle: {%s}\n' "$hooks"
}

# The patch of a pod, or of a pod's template.
pod_patch() {
    echo "metadata: {labels: {sandbox-harden-recording: \"$label\"}}"
    echo "spec:"
    echo "  volumes: [{name: sandbox-harden-recording, emptyDir: {}}]"
    # The pause process then adopts strace, and the keeper sees when strace has ended.
    first=$(of_image '{{range .Config.Entrypoint}}{{println .}}{{end}}' | sed -n 1p)
    if wants_init "$first" && [ "$(field "{$pod.hostPID}")" != true ]; then echo "  shareProcessNamespace: true"; fi
    echo "  initContainers:"
    tracer_container "$1"
    [ "$container_list" = containers ] || traced_container "$1"
    echo "  containers:"
    [ "$container_list" != containers ] || traced_container "$1"
    helper recording-keeper
    cat << 'END'
    volumeMounts: [{name: sandbox-harden-recording, mountPath: /.recording}]
    command: [sh, -c, "trap 'touch /.recording/ending' TERM; until [ -e /.recording/fetched ]; do sleep 1; done"]
END
}

# Writes the workload's patch, and lays it over the object as the server has it now.
patch_copy() {
    patch=$here/patches/$1.yaml copy=$state/$label.json
    if [ "$is_copied" = yes ]; then
        pod_patch "$1" > "$patch"
        [ -e "$copy" ] || printf '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "%s"}, "spec": %s}' \
            "recording-$label" "$(field "{$pod}")" > "$copy"
    else
        pod_patch "$1" > "$state/patch"
        { printf 'spec:\n  template:\n' && sed 's/^/    /' "$state/patch"; } > "$patch"
        [ -e "$copy" ] || kubectl get "$object" --output json > "$copy"
    fi
    kubectl patch --local --filename "$copy" --patch-file "$patch" --output json > "$copy.next"
    mv "$copy.next" "$copy"
}

# One workload of each object.
objects() {
    for name in $(recorded); do
        locate "$name"
        echo "$label $name"
    done | sort -u -k 1,1 | cut -d ' ' -f 2
}

send() {
    if [ "$is_copied" = yes ]; then
        kubectl create --filename "$state/$label.json" "$@"
    else
        # Its status has moved on, which is no conflict.
        sed '/^        "resourceVersion": /d' "$state/$label.json" | kubectl replace --filename - "$@"
    fi >&2
}

begin() {
    [ -d "$here/patches" ] || mkdir -m 700 "$here/patches"
    for name in $chosen; do
        locate "$name"
        [ -z "$(field '{..labels.sandbox-harden-recording}')" ] ||
            fail "$object still has a recorder's patch" "undo it: kubectl rollout undo $object"
        note_container "$name"
        patch_copy "$name"
    done
    for name in $(objects); do
        locate "$name"
        send --dry-run=server || fail "the server refuses the patch of $object" "see $here/patches"
    done
    if [ "$is_dry_run" = yes ]; then
        say "The server accepts the patches in $here/patches. Nothing was changed."
        exit 0
    fi
    for name in $(objects); do
        locate "$name"
        field '{.spec.template}' > "$state/$label.before"
        send
    done
    for name in $(objects); do
        locate "$name"
        if [ "$is_copied" = yes ]; then
            kubectl wait --for condition=Initialized --timeout "${TIMEOUT:-10m}" "pod/recording-$label"
        else
            kubectl rollout status --timeout "${TIMEOUT:-10m}" "$object"
        fi >&2 || fail "$object did not come up" \
            "read its events; set PTRACE=no if Pod Security refuses it, or PROCESS_1=yes if it must be process 1"
    done
}

put_back() {
    [ -e "$state/$label.before" ] || return 0
    if [ "$is_copied" = yes ]; then
        kubectl delete --ignore-not-found --wait=false "pod/recording-$label"
    else
        printf '[{"op": "replace", "path": "/spec/template", "value": %s}]' "$(cat "$state/$label.before")" \
            > "$state/undo.json"
        kubectl patch "$object" --type json --patch-file "$state/undo.json"
    fi >&2
    rm "$state/$label.before"
}

in_keeper() { kubectl exec "$1" --container recording-keeper -- sh -c "$2"; }

# Fetches the traces of pod $1 twice: now, and once it has stopped, if its grace period leaves the time.
fetch() {
    in_keeper "$1" 'tar -C /.recording/traces -cf - . || [ $? = 1 ]' > "$state/pod.tar"
    in_keeper "$1" 'until [ -e /.recording/ending ]; do sleep 1; done; sleep 3
        while grep -qsx loader /proc/[0-9]*/comm; do sleep 1; done
        tar -C /.recording/traces -cf - . && touch /.recording/fetched' > "$state/ended.tar" &
    sleep 2
    kubectl delete --wait=false "$1" >&2
    if wait "$!"; then mv "$state/ended.tar" "$state/pod.tar"; else say "warning: the stop of $1 is not recorded"; fi
    rm -rf "$state/pod" && mkdir "$state/pod"
    tar -C "$state/pod" -xf "$state/pod.tar"
    for each in $(recorded); do
        [ -d "$state/pod/$each" ] || continue
        listing=$state/pod/$each/volumes.txt
        if [ -f "$listing" ] && [ ! -L "$listing" ]; then cat "$listing" >> "$found/$each/volumes.txt"; fi
        mv "$state/pod/$each" "$runs/$each/$(claim_number "$runs/$each")/1"
    done
}

running_pods() {
    kubectl get pods --selector "sandbox-harden-recording=$label" --field-selector status.phase=Running --output name
}

# Runs the rest of the words in workload $1, into the trace $2.
run_inside() {
    [ -z "$3" ] || fail "kubectl runs a command only as the container's own user" "leave out --user"
    locate "$1"
    running=$(running_pods | sed -n 1p)
    [ -n "$running" ] || fail "no pod of $object is running" "read its events"
    words=$(tracer /.recording "$1/$2")
    shift 3
    # shellcheck disable=SC2086 # The tracer is several words.
    kubectl exec --stdin "$running" --container "$container" -- $words "$@"
}

finish() { :; }

end_run() {
    for name in $(objects); do
        locate "$name"
        pods=$(running_pods)
        [ -n "$pods" ] || say "warning: no pod of $object is running"
        for running in $pods; do fetch "$running"; done
    done
}

restore() {
    remove_idle
    for name in $(objects); do
        locate "$name"
        put_back
    done
}
