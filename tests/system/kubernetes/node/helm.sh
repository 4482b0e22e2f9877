#!/bin/bash
# Records one release of a chart, and hardens it and another through the post-renderer. steps.sh says how to run it.
set -euo pipefail
# shellcheck source=tests/system/kubernetes/node/steps.sh
. "$(dirname "$0")/steps.sh"

store=app.kubernetes.io/name=store

# Each release has a namespace of its name.
use() {
  release=$1 namespace=helm-$1
  export HELM_NAMESPACE=$namespace
}

# upgrade_hardened OPTION...
upgrade_hardened() {
  local line
  line=$(from_apply_md HELM_PLUGINS=) && in_bundle "${line/RELEASE CHART/$release ../chart} $*"
}

step_deploy() {
  use trial
  helm install "$release" ./chart --create-namespace
  settle
}

step_record() {
  use trial
  helm template "$release" ./chart > rendered.yaml
  [[ -d security ]] || sandbox-harden init security --from rendered.yaml
  sandbox-harden recorder security --output recorder
  NAMESPACE=$namespace sh recorder/start
  expect 'Redis takes a key' 0 '^OK$' redis "$store" set recorded yes
  expect 'a snapshot' 0 '^OK$' redis "$store" save
  sh recorder/stop
  settle
}

step_approve() {
  approve
  install_profiles
}

step_upgrade_recorded() {
  use trial
  expect 'the gate refuses the plain release' 1 seccomp gate
  expect 'an upgrade after the recording' 0 '^STATUS: deployed' helm upgrade "$release" ./chart
  expect 'another, through the post-renderer' 0 '^STATUS: deployed' upgrade_hardened
  settle
  expect 'the gate' 0 '^passed' gate
}

step_install() {
  use live
  upgrade_hardened --create-namespace
  settle
  expect 'Redis takes a key' 0 '^OK$' redis "$store" set kept since-the-install
  expect 'the data has a claim of this release' 0 '^live-store-[^ ]* +Bound' k get persistentvolumeclaims
  same "the policy selects this release's pods" \
    "$(k get networkpolicies --output 'jsonpath={..podSelector.matchLabels.app\.kubernetes\.io/instance}')" live
  expect 'no write outside the data' 1 'Read-only file system' in_pod deployment/live-store redis 'echo > /etc/new'
  expect 'the gate' 0 '^passed' gate
}

step_upgrade() {
  local pod
  use live
  pod=$(of_pods "$store" .metadata.uid)
  expect 'an upgrade through the post-renderer' 0 '^STATUS: deployed' upgrade_hardened --set memory=64Mi
  settle
  differs 'the pod was replaced' "$(of_pods "$store" .metadata.uid)" "$pod"
  same 'the data was kept' "$(redis "$store" get kept)" since-the-install
  expect "the chart's test" 0 '^Phase: +Succeeded' helm test "$release"
  expect 'the gate' 0 '^passed' gate
}

# The next release is rolled out in audit mode first, over the data of this one.
step_audit() {
  use live
  sandbox-harden export security --mode audit --output hardened
  install_profiles
  expect 'an upgrade to audit mode' 0 '^STATUS: deployed' upgrade_hardened
  settle
  expect 'the root is writable again' 0 '^written$' in_pod deployment/live-store redis 'echo > /tmp/new && echo written'
  same 'the data was kept' "$(redis "$store" get kept)" since-the-install
}

step_clean() { clean helm-trial helm-live; }

run_steps 'deploy record approve upgrade_recorded install upgrade audit clean' "$@"
