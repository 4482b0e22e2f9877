#!/bin/bash
# In the guest: installs the Quadlet files beside it, applies the export by its own command, and leaves what the
# service answered.
# shellcheck disable=SC1091,SC2154 # The test writes `settings`.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
. "$here/settings"
units=/etc/containers/systemd

clear_up() {
  systemctl stop quadlet-app quadlet-app-guard quadlet-network quadlet-volume
  podman rm --force --ignore --time 0 quadlet-peers
  podman network rm --force systemd-quadlet
  podman volume rm --force systemd-quadlet
  rm -rf "$units"/quadlet*
  systemctl daemon-reload
}
finish() {
  (($? == 0)) || journalctl --no-pager -n 40 -u 'quadlet-*'
  clear_up &> /dev/null || :
}
trap finish EXIT

podman import --quiet "$here/image.tar" localhost/quadlet-image
install -D -m 644 -t "$units" "$here"/units/*
# The emulated guest takes long to start a container.
for unit in quadlet-app quadlet-app-guard; do
  mkdir -p "$units/$unit.container.d"
  printf '[Service]\nTimeoutStartSec=600\n' > "$units/$unit.container.d/10-patience.conf"
done
systemctl daemon-reload
systemctl start quadlet-network
podman run --detach --name quadlet-peers --network systemd-quadlet --ip "${v4}20" --ip6 "${v6}20" \
  --cap-add NET_ADMIN localhost/quadlet-image sh -ec "$peers"

(cd "$here/hardened" && SANDBOX_GUARD_IMAGE=localhost/quadlet-image sh -ec "$apply")

podman exec quadlet-peers /agent ask "${v4}10" "${requests[@]}" > "$here/answers"
sh "$here/recorder/collect" "$here/seen"
podman inspect systemd-quadlet-app quadlet-app-guard > "$here/inspect"
podman inspect localhost/quadlet-image > "$here/image"
printf '%s\n' '[Container]' Environment=LD_PRELOAD=/x.so Volume=/etc:/peek:ro GroupAdd=6 \
  > "$units/quadlet-app.container.d/zzz-later.conf"
systemctl daemon-reload
systemctl restart quadlet-app
podman inspect systemd-quadlet-app quadlet-app-guard > "$here/loosened"
systemctl stop quadlet-app-guard
if systemctl is-active --quiet quadlet-app; then echo active; else echo inactive; fi > "$here/without-guard"
