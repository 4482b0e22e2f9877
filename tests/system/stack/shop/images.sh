#!/bin/sh
# Makes the stack's images from this machine's programs.
# Usage: images.sh PREFIX [next|tracer|tools]
# `next` makes only the api's next release, `tracer` only strace's image, and `tools` only one for shell scripts.
set -eu
cd "$(dirname "$0")"
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

# Begins an image with these programs and their libraries.
begin() {
    rm -rf "$root" && mkdir -m 755 "$root" "$root/etc" "$root/run" && mkdir -m 1777 "$root/tmp"
    printf '%s\n' root:x:0:0::/: www-data:x:33:33::/: redis:x:999:998::/: > "$root/etc/passwd"
    printf '%s\n' root:x:0: www-data:x:33: redis:x:998: > "$root/etc/group"
    for program; do
        for file in "$program" $(ldd "$program" | grep -o '/[^ ]*'); do cp -L --parents "$file" "$root"; done
    done
}

finish() {
    name=$1
    shift
    tar -C "$root" --numeric-owner -cf - . | docker import "$@" - "$name" > /dev/null
}

api() {
    begin
    gcc -O -o "$root/api" api.c
    for file in $(ldd "$root/api" | grep -o '/[^ ]*'); do cp -L --parents "$file" "$root"; done
    install -d -o 1000 -g 1000 "$root/var/lib/api" "$root/var/spool/api"
    finish "$1-api" --change 'USER 1000:1000' --change 'ENTRYPOINT ["/api"]' --change "ENV PEERS=$2 FOLDERS=$3"
}

if [ "${2:-}" = tracer ]; then
    # shellcheck disable=SC2046 # A list of programs.
    begin /bin/sh /bin/bash $(printf '/usr/bin/%s ' strace grep cp mv mkdir chmod tar sleep touch)
    cp /usr/bin/ldd "$root/usr/bin/"
    finish "$1-tracer" --change 'ENV PATH=/usr/bin:/bin'
    exit
elif [ "${2:-}" = tools ]; then
    # shellcheck disable=SC2046 # A list of programs.
    begin /bin/sh /bin/bash /usr/sbin/dnsmasq \
        $(printf '/usr/bin/%s ' cat chmod chown find getent id setpriv sleep timeout touch)
    echo daemon:x:1:1::/: >> "$root/etc/passwd"
    echo daemon:x:1: >> "$root/etc/group"
    mkdir -p "$root/mnt" "$root/usr/lib" && mkdir -m 1777 "$root/backups"
    echo ID=tools > "$root/usr/lib/os-release"
    finish "$1-tools" --change 'ENV PATH=/usr/sbin:/usr/bin:/bin'
    exit
elif [ "${2:-}" = next ]; then
    api "$1" cache,rates.test,ledger.test /var/lib/api,/var/spool/api
    exit
fi
api "$1" cache,rates.test /var/lib/api

begin /usr/sbin/nginx /usr/bin/curl
install -D -m 644 nginx.conf "$root/etc/nginx/nginx.conf"
mkdir -p "$root/var/log/nginx" "$root/var/lib/nginx"
finish "$1-web" --change 'CMD ["nginx"]' --change 'ENV PATH=/usr/sbin:/usr/bin'

begin /usr/bin/redis-server /usr/bin/redis-cli /bin/sh
install -d -o 999 -g 998 "$root/var/lib/redis"
finish "$1-cache" --change 'ENV PATH=/usr/bin:/bin' --change 'WORKDIR /var/lib/redis'
