#!/bin/bash
# Takes four workloads in plain manifests through two releases and a rollback. steps.sh says how to run it.
set -euo pipefail
# shellcheck source=tests/system/kubernetes/node/steps.sh
. "$(dirname "$0")/steps.sh"

namespace=shop

page() { fetch "$(k get service web --output 'jsonpath={.spec.clusterIP}')$1"; }
in_web() { in_pod deployment/web nginx "$1"; }
filter_of_httpd() { of_pods app=api '.spec.containers[0].securityContext.seccompProfile.localhostProfile'; }
httpd_connects() { in_pod deployment/api httpd 'printf "GET / HTTP/1.0\r\n\r\n" | nc 127.0.0.1 8080'; }
web_calls_redis() { in_web 'printf "PING\r\nQUIT\r\n" | nc -w 10 cache 6379'; }

apply_overlay() {
  follow_apply_md 'LoadRestrictionsNone overlay'
  settle
}

run_report() {
  k delete job --ignore-not-found once &&
    k create job once --from cronjob/report &&
    k wait --for condition=Complete --timeout 5m job/once &&
    k logs job/once
}

exercise() {
  expect 'a page through nginx' 0 '^hello$' page /
  expect 'a snapshot of Redis' 0 '^Background saving' redis app=cache bgsave schedule
}

step_deploy() {
  kubectl create namespace "$namespace"
  kubectl apply --filename k8s
  settle
  exercise
  expect 'Redis takes a key' 0 '^OK$' redis app=cache set kept since-the-start
  # What is refused later must be the bundle's doing.
  expect 'unhardened, nginx may write its root and chroot' 0 '^allowed$' in_web 'echo > /etc/new && chroot / true && echo allowed'
  expect 'unhardened, nginx reaches Redis' 0 PONG web_calls_redis
}

step_record() {
  [[ -d security ]] || sandbox-harden init security --from k8s
  sandbox-harden recorder security --output recorder
  sh recorder/start
  exercise
  # The liveness probe may not be due before the end.
  expect "the probe's command" 0 '^ok$' sh recorder/run web wget -q -O - http://127.0.0.1/healthz
  sh recorder/stop
  settle
}

step_approve() { approve; }

step_apply() {
  install_profiles
  apply_overlay
}

step_verify() {
  exercise
  expect 'the CronJob' 0 '^[0-9]+$' run_report
  expect "the sidecar's file" 0 '^[0-9]+$' page /ticks
  same 'the init containers keep their order' "$(of_pods app=api '.spec.initContainers[].name')" 'seed ticker'
  expect 'nginx has a filter' 0 '^Seccomp:.2' in_web 'cat /proc/1/status'
  expect 'no write to the root' 1 'Read-only file system' in_web 'echo > /etc/new'
  # The node's AppArmor refuses this too, but with "Permission denied".
  expect 'no user namespace' 1 'unshare.*Operation not permitted' in_web 'unshare -U true'
  expect 'no chroot' 1 'change root.*Operation not permitted' in_web 'chroot / true'
  expect "no write to the init container's volume" 1 'Read-only file system' in_pod deployment/api httpd 'echo > /site/index.html'
  expect 'no connection from httpd' 1 'socket: Operation not permitted' httpd_connects
  expect 'nginx reaches the API by name' 0 '^hello$' in_web 'wget -q -O - http://api'
  expect 'nginx does not reach Redis' 1 'timed out' web_calls_redis
  expect 'the sidecar reaches Redis' 0 '^PONG$' in_pod deployment/api ticker 'redis-cli -h cache ping'
  expect 'a reload of nginx' 0 'signal process started' in_web 'nginx -s reload'
  expect 'the gate' 0 '^passed' gate
}

# The change goes out under the first release's bundle, which refuses what is new in it.
step_change() {
  filter_of_httpd > first-filter.txt
  sed -i -f second-release.sed k8s/api.yaml
  apply_overlay
  expect 'the first filter refuses the new page' 0 '^nc: (bad address|.*Operation not permitted)' page /cgi-bin/ping
}

step_record_again() {
  sandbox-harden recorder security --output recorder
  sh recorder/start api api-seed cache
  node enforce
  exercise
  expect 'the new page, while it is recorded' 0 PONG page /cgi-bin/ping
  sh recorder/stop
  settle
  same 'the first filter is back after the recording' "$(filter_of_httpd)" "$(< first-filter.txt)"
}

step_approve_again() {
  expect 'the difference names the new call' 1 '^ +[+~] .*connect' sandbox-harden diff security --exported hardened
  # A sign-off covers the settings of the pod's other containers, so the sidecar's reopens too.
  same 'little else reopens' "$(open_items pending stale withheld | grep -Ev '^api(-seed)?/')" api-ticker/signoff:profile
  approve
}

step_apply_again() {
  local api others
  api=$(of_pods app=api .metadata.uid) others=$(of_pods 'app in (web, cache)' .metadata.uid)
  install_profiles
  apply_overlay
  differs 'the changed filter has a new name' "$(filter_of_httpd)" "$(< first-filter.txt)"
  differs 'its pod was replaced' "$(of_pods app=api .metadata.uid)" "$api"
  same 'the other pods stayed' "$(of_pods 'app in (web, cache)' .metadata.uid)" "$others"
  expect 'the new page' 0 PONG page /cgi-bin/ping
  expect 'httpd may connect' 0 '^hello$' httpd_connects
  same "Redis's data survived" "$(redis app=cache get kept)" since-the-start
  expect 'the gate' 0 '^passed' gate
}

step_undo() {
  k rollout undo deployment/api
  settle
  same 'the first filter is back' "$(filter_of_httpd)" "$(< first-filter.txt)"
  expect 'its pod serves' 0 '^hello$' page /
  expect 'it is in force' 1 'socket: Operation not permitted' httpd_connects
  # It allows less than the approved one, so the gate passes.
  expect 'the gate names it' 0 "^note: api.*$(basename "$(< first-filter.txt)" .json)" gate
}

step_clean() { clean "$namespace"; }

run_steps 'deploy record approve apply verify change record_again approve_again apply_again undo clean' "$@"
