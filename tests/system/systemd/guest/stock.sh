# shellcheck shell=bash
# Debian's own nginx and Redis units, through a life.

drive_nginx() {
    systemctl restart nginx
    curl -fs -o /dev/null localhost/big
    systemctl reload nginx
    curl -fs -o /dev/null localhost/big
}

drive_redis() {
    systemctl restart redis-server
    [[ $(redis-cli set a 1) == OK && $(redis-cli save) == OK ]]
}

stop() {
    systemctl stop "$1"
    [[ $(systemctl show -P Result "$1") == success ]]
}

# ExecStop= is left out, as a hurried operator would leave it.
record_both() {
    echo 'server { listen 80; root /var/www/html; location /slow { limit_rate 100k; } }' \
        > /etc/nginx/sites-enabled/default
    head -c 200000 /dev/zero > /var/www/html/big
    head -c 350000 /dev/zero > /var/www/html/slow
    mkdir -p nginx redis-server
    rm -rf /run/systemd/system/{nginx,redis-server}.service.d
    drop_in nginx

    cd nginx || return
    start_recording nginx ExecStartPre ExecStart ExecReload
    drive_nginx
    curl -fs -o /dev/null -r 0-150000 localhost/slow
    stop nginx
    end_recording nginx {etc,var/lib,var/log}/nginx run

    cd ../redis-server || return
    start_recording redis-server ExecStart
    drive_redis
    stop redis-server
    end_recording redis-server {etc,var/lib,var/log}/redis
}

# check_nginx FOLDER
check_nginx() {
    drop_in nginx "$1/zz-hardening.conf"
    drive_nginx
    grep -q '^Seccomp:.2' "/proc/$(< /run/nginx.pid)/status"
    in_mounts nginx test -w /var/log/nginx
    fails in_mounts nginx test -w /run
    fails in_mounts nginx test -w /run/systemd/system
    fails in_mounts nginx test -w /proc/sys/kernel/core_pattern

    rm -f /tmp/slow
    curl -s -o /tmp/slow localhost/slow &
    eventually test -s /tmp/slow
    stop nginx
    wait $!
    cmp /tmp/slow /var/www/html/slow
    [[ ! -e /run/nginx.pid ]]
}

# check_redis FOLDER
check_redis() {
    drop_in redis-server "$1/zz-hardening.conf"
    drive_redis
    stop redis-server
}

# show_loosened UNIT: leaves the unit as systemd shows it, with a harmless drop-in and then with a looser one.
show_loosened() {
    local later=/run/systemd/system/$1.service.d/zzz-later.conf
    printf '%s\n' '[Service]' MemoryMax=1G Restart=always Environment=MODE=fast > "$later"
    systemctl daemon-reload
    systemctl cat "$1" > "$1.deployed"
    printf '%s\n' Environment=LD_PRELOAD=/x.so BindReadOnlyPaths=/root:/mnt SupplementaryGroups=disk >> "$later"
    systemctl daemon-reload
    systemctl cat "$1" > "$1.loosened"
    rm "$later"
    systemctl daemon-reload
}
