#!/bin/bash
# Unpacks a batch, rewrites its parts side by side, and publishes the merged result.
set -euo pipefail
exec 9> /srv/out/.lock
flock 9
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
sleep 60 &
watchdog=$!

cd "$work"
tar -xzf /srv/in/batch.tar.gz
find batch -name '*.txt' -print0 | xargs -0 -n 1 -P 2 sed -i 's/^item-//'
timeout 20 sort -n -u -S 64k -T . batch/*.txt > merged
mv merged /srv/out/merged.txt
cd /srv/out
gzip -k merged.txt
ln -sf merged.txt.gz latest

kill "$watchdog"
wait "$watchdog" || echo "merged $(wc -l < merged.txt)"
