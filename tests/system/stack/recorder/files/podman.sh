#!/bin/sh
# In the lab's VM: records a container of Podman's, whose root entrypoint reads another user's secret.
set -eu
cd "$(dirname "$0")"
export SANDBOX_HARDEN=true
clear_up() {
    [ ! -d recorder/state ] || sh recorder/stop
    podman secret rm recorder-key
    podman volume rm recorder-data
    podman rmi recorder-image
}
trap 'clear_up > /dev/null 2>&1 || :' EXIT

mkdir -p root/bin root/data
cp /bin/busybox root/bin
for applet in sh cat id sleep; do ln -s busybox "root/bin/$applet"; done
tar -C root -cf - . | podman import --quiet - recorder-image
echo word-4711 | podman secret create recorder-key -

sh recorder/start podman run --detach --rm --name recorder-app --network none --volume recorder-data:/data \
    --secret recorder-key,target=key,uid=1,gid=1,mode=0400 recorder-image \
    /bin/sh -c 'trap "exit 0" TERM; cat /run/secrets/key >> /data/log; sleep 600 & wait'
echo input | sh recorder/run --user 5:6 recorder-app /bin/sh -c 'cat; id -u; exit 7' || echo "status $?"
sh recorder/stop
echo "left: $(podman ps --all --quiet --filter name=recorder-app)$(podman volume ls --quiet --filter name=recording)."
echo "starts: $(grep -c word "$(podman volume inspect --format '{{.Mountpoint}}' recorder-data)/log")"
