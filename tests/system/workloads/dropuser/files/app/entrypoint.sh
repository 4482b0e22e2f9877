#!/bin/sh
set -eu
if [ "$(id -u)" = 0 ]; then
    find /data ! -user app -exec chown app:app {} +
    exec gosu app sh "$0"
fi
exec python3 -I -S -B /app/notes.py
