#!/bin/bash
# In the guest: podman.sh root|rootless runs the bundle beside it, and leaves what the workload answered.
# shellcheck disable=SC1091,SC2154 # The test writes `settings`.
set -euo pipefail
here=$(dirname "$(realpath "$0")") who=$1
. "$here/settings"
work=/var/tmp/containers-$who
rm -rf "$work"
mkdir "$work"
cp -r "$here"/{hardened,audit,recorder,image.tar} "$work"
chmod -R a+rX "$work"
cd "$work"

as=() apart=--uidmap=0:300000:65536
if [[ $who == rootless ]]; then
  id containers &> /dev/null || useradd --create-home containers
  # A session would make this folder, and pasta's AppArmor profile expects it here.
  runtime=/run/user/$(id -u containers)
  install -d -o containers -m 700 "$runtime"
  as=(runuser -u containers -- env "XDG_RUNTIME_DIR=$runtime") apart=--userns=keep-id
fi
engine() { "${as[@]}" podman "$@"; }
clear_up() {
  engine rm --force --ignore --time 0 --depend containers-app-net containers-apart-net containers-audited-net containers-peers
  engine network rm --force containers
}
trap 'clear_up &> /dev/null || :' EXIT

engine import --quiet image.tar containers-image
engine network create --internal --disable-dns --subnet "${v4}0/24" --subnet "$v6/64" containers
engine run --detach --name containers-peers --network containers --ip "${v4}20" --ip6 "${v6}20" \
  --cap-add NET_ADMIN containers-image sh -ec "$peers"
"${as[@]}" env SANDBOX_GUARD_IMAGE=containers-image sh hardened/docker-run.sh \
  --detach --name containers-app --ip "${v4}10" --dns "${v4}53" --publish 127.0.0.1::8000 containers-image /agent work

engine exec containers-peers /agent ask "${v4}10" "${while_running[@]}" > "$here/$who.running"
engine inspect containers-app containers-app-net containers-app-guard > "$here/$who.inspect"
engine stop containers-app-guard
engine exec containers-app /agent ask 127.0.0.1 "${while_stopped[@]}" > "$here/$who.stopped"

# In a user namespace that does not own its network, on a low port.
"${as[@]}" env SANDBOX_GUARD_IMAGE=containers-image sh hardened/docker-run.sh \
  --detach --name containers-apart --dns "${v4}53" "$apart" containers-image /agent work 80
{
  for request in 'tcp api.test 9000' 'tcp other.test 9000'; do engine exec containers-apart /agent try "$request"; done
  [[ $(< "/proc/$(engine inspect --format '{{.State.Pid}}' containers-apart)/net/tcp") != *' 00000000:0050 '* ]] || echo listens
} > "$here/$who.apart"

# In audit mode, with a write and a connection that the profile lacks.
"${as[@]}" env SANDBOX_GUARD_IMAGE=containers-image sh audit/docker-run.sh \
  --detach --name containers-audited --dns "${v4}53" containers-image /agent work
engine exec --user 0 containers-audited sh -c ": > /bin/note; /agent try 'tcp ${v4}21 9000'"
until [[ $(engine logs containers-audited-guard) == *'logged tcp'* ]]; do sleep 1; done
install -d -m 1777 out
"${as[@]}" sh recorder/collect out/seen app=containers-audited
cp -r out/seen "$here/$who.seen"
