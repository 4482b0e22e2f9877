#!/bin/sh
# The operator's steps in the lab's VM, on copies of Debian's nginx and Redis units.
# Redis's unit has NoExecPaths=/ and a call filter; nginx's has four Exec lines.
# Usage: units.sh set_up|record|deploy|clean_up
set -eu
cd "$(dirname "$0")"

set_up() {
    mkdir -p units /srv/stack-web /var/log/stack-web
    head -c 450000 /dev/zero > /srv/stack-web/slow
    cat > /etc/stack-web.conf << 'END'
user www-data;
pid /run/stack-web.pid;
error_log /var/log/stack-web/error.log;
events {}
http {
    access_log /var/log/stack-web/access.log;
    server { listen 127.0.0.1:8713; root /srv/stack-web; limit_rate 150k; }
}
END
    sed -e 's,/run/nginx.pid,/run/stack-web.pid,; s,=/usr/sbin/nginx -,=/usr/sbin/nginx -c /etc/stack-web.conf -,' \
        -e 's,QUIT/5,QUIT/60,; s,TimeoutStopSec=5,TimeoutStopSec=90,' \
        /lib/systemd/system/nginx.service > units/stack-web.service
    sed -e 's,/etc/redis/redis.conf,--bind 127.0.0.1 --port 6713 --dir /var/lib/stack-cache,' \
        -e '/^PIDFile=/d; /^Alias=/d; s,^RuntimeDirectory=redis,StateDirectory=stack-cache,' \
        /lib/systemd/system/redis-server.service > units/stack-cache.service
    sed -i 's,^\[Unit\]$,&\nWants=stack-helper.service,' units/stack-web.service
    cp units/* /etc/systemd/system/
    # Two that are not recorded: one that the web server starts, and one that would stop with the cache.
    printf '[Service]\nExecStart=sleep 3600\n' > /etc/systemd/system/stack-helper.service
    printf '[Unit]\nRequires=stack-cache.service\n[Service]\nExecStart=sleep 3600\n' \
        > /etc/systemd/system/stack-client.service
    systemctl daemon-reload
}

exercise() {
    curl -fsSI -H "Authorization: $TOKEN" 127.0.0.1:8713/slow
    [ "$(redis-cli -p 6713 set key "$TOKEN")" = OK ]
    [ "$(redis-cli -p 6713 save)" = OK ]
}

# ExecStop= waits for a client to finish, with calls that no other line makes.
while_downloading() {
    rm -f /srv/stack-web/got
    curl -sS -o /srv/stack-web/got -w 'downloaded %{size_download}\n' 127.0.0.1:8713/slow &
    until [ -s /srv/stack-web/got ]; do
        kill -0 "$!"
        sleep 0.1
    done
    "$@"
    wait "$!"
}

# The guest is too slow for the program, so `stop` only prints the command that distills.
record() {
    systemctl start stack-client
    client=$(systemctl show --property MainPID stack-client)
    sh recorder/start
    systemctl is-active --quiet stack-helper
    exercise
    echo input | sh recorder/run --user www-data stack-web sh -c 'cat; id -u; exit 7' || echo "status $?"
    while_downloading env SANDBOX_HARDEN=echo sh recorder/stop
    [ "$(systemctl cat stack-web stack-cache | grep -c recording)" = 0 ]
    [ "$(systemctl show --property MainPID stack-client)" = "$client" ]
    [ "$(systemctl is-active stack-helper)" = inactive ]
}

deploy() {
    cp -r hardened/*.service.d /etc/systemd/system/
    systemctl daemon-reload
    for unit in stack-web stack-cache; do
        systemctl restart "$unit" || { journalctl --no-pager --output cat --lines 15 --unit "$unit" && false; }
        [ "$(systemctl show --value --property DropInPaths "$unit" | grep -c zz-hardening)" = 1 ]
        grep -q '^Seccomp:.2' "/proc/$(systemctl show --value --property MainPID "$unit")/status"
    done
    exercise
    systemctl reload stack-web
    exercise
    while_downloading systemctl stop stack-web stack-cache
    for unit in stack-web stack-cache; do [ "$(systemctl show --value --property Result "$unit")" = success ]; done
}

clean_up() {
    [ ! -d recorder/state ] || SANDBOX_HARDEN=true sh recorder/stop || :
    systemctl stop stack-web stack-cache stack-helper stack-client || :
    rm -rf /etc/systemd/system/stack-web.service* /etc/systemd/system/stack-cache.service* \
        /etc/systemd/system/stack-helper.service /etc/systemd/system/stack-client.service \
        /var/lib/stack-cache /etc/stack-web.conf /srv/stack-web /var/log/stack-web
    systemctl daemon-reload
}

"$1"
