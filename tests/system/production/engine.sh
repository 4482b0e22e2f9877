#!/bin/bash
# In the guest: deploys the stack beside it by the commands of APPLY.md alone, restarts Docker again and again,
# and leaves what each replica answered each time.
# shellcheck disable=SC1091,SC2154 # The test writes `settings`.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
. "$here/settings"
rm -rf /srv/engine
mkdir /srv/engine
cp -r "$here/compose.yaml" "$here/hardened" /srv/engine
cd /srv/engine

finish() {
    (($? == 0)) || { docker ps --all; docker compose logs --tail 5; journalctl -n 20 -u sandbox-guard-rejoin; }
    docker compose down --timeout 0 || :
    docker rm --force engine-peers || :
    docker network rm engine || :
    systemctl disable sandbox-guard-rejoin || :
    systemctl stop docker.socket docker containerd
}
trap finish EXIT

# Docker's own rules would drop what the guest's other tests forward, and this network needs none.
mkdir -p /etc/docker
echo '{"iptables": false, "ip6tables": false}' > /etc/docker/daemon.json
systemctl reset-failed docker 2> /dev/null || :
systemctl start docker
docker import "$here/image.tar" engine-image
docker network create --ipv6 --subnet "${v4}0/24" --subnet "$v6/64" engine
docker run --detach --name engine-peers --restart always --stop-timeout 0 --network engine --ip "${v4}20" \
    --ip6 "${v6}20" --cap-add NET_ADMIN engine-image sh -ec "$peers"

sudo() { "$@"; }
eval "$(sed -n '/^## compose.hardened.yaml/,/^- /s/^    //p' hardened/APPLY.md)"

ask() {
    for replica in engine-app-1 engine-app-2; do
        docker exec engine-peers /agent ask "$replica" "${requests[@]}"
    done >> "$here/answers"
}

ask
for ((round = 1; round <= restarts; round++)); do
    systemctl reset-failed docker
    systemctl restart docker
    while systemctl list-jobs | grep -q sandbox-guard-rejoin; do sleep 1; done
    for guard in engine-app-guard-1 engine-app-2-guard-1; do
        timeout 300 sh -c "until docker exec $guard nft list chain inet sandbox_guard ready; do sleep 1; done" &> /dev/null
    done
    ask
done
echo "Docker $(docker version --format '{{.Server.Version}}'), $(docker compose version), $restarts restarts," \
    "$(journalctl -u sandbox-guard-rejoin | grep -c Rejoining) containers rejoined"
