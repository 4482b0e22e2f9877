# shellcheck shell=bash
# probe.py as a unit, with mock peers and a name server in a network namespace of their own.

HOSTS=(192.0.2.20 192.0.2.21 192.0.2.22 192.0.2.23 2001:db8:5::20 2001:db8:5::21)

# name_peers ADDRESS: the name server gives it for api.test.
name_peers() {
    printf '%s\n' "$1 api.test" '192.0.2.21 other.test sub.api.test' > /run/probe-hosts
    systemctl try-restart probe-names 2> /dev/null || :
}

start_peers() {
    local address apart=(systemd-run --quiet --collect -p NetworkNamespacePath=/run/netns/probe)
    systemctl stop probe probe-peers probe-names 2> /dev/null || :
    ip link del probe0 2> /dev/null || :
    ip netns del probe 2> /dev/null || :
    ip netns add probe
    ip link add probe0 type veth peer name peers netns probe
    printf '%s\n' 'addr add 192.0.2.1/24 dev probe0' 'addr add 2001:db8:5::1/64 dev probe0 nodad' \
        'link set probe0 up' | ip -batch -
    for address in "${HOSTS[@]}" 192.0.2.53; do
        [[ $address == *:* ]] && echo "addr add $address/64 dev peers nodad" || echo "addr add $address/24 dev peers"
    done | ip -netns probe -batch -
    ip -netns probe link set peers up
    name_peers 192.0.2.20
    echo 'nameserver 192.0.2.53' > /etc/resolv.conf
    install -D -t /opt/probe probe.py echo.py
    "${apart[@]}" --unit probe-peers python3 -IS /opt/probe/echo.py "${HOSTS[@]}"
    "${apart[@]}" --unit probe-names dnsmasq --keep-in-foreground --pid-file= --no-resolv --no-hosts \
        --addn-hosts=/run/probe-hosts --local=/test/
    eventually getent ahosts api.test
    eventually bash -c 'echo > /dev/tcp/2001:db8:5::21/8001'
}

ask() { curl -gs "localhost:8700/$1"; }

# answers ANSWER PATH...
answers() {
    local path
    for path in "${@:2}"; do
        [[ $(ask "$path") == "$1" ]] || { echo "$path did not answer $1" && return 1; }
    done
}

start_probe() {
    systemctl restart probe
    eventually ask reloads
}

APPROVED=(tcp/api.test/8000 tcp/192.0.2.22/8000 udp/192.0.2.22/8001 tcp/2001:db8:5::20/8000 udp/2001:db8:5::20/8001)
UNAPPROVED=(
    tcp/192.0.2.21/8000 udp/192.0.2.21/8001 tcp/2001:db8:5::21/8000 udp/2001:db8:5::21/8001
    tcp/api.test/8001 udp/api.test/8000 tcp/192.0.2.22/8001 udp/192.0.2.22/8000 tcp/2001:db8:5::20/8001
    lookup/other.test lookup/sub.api.test
)

record_probe() {
    start_peers
    printf '%s\n' '[Service]' 'ExecStart=/usr/bin/python3 -IBS /opt/probe/probe.py' \
        "ExecReload=/bin/kill -HUP \$MAINPID" > /run/systemd/system/probe.service
    mkdir -p /run/probe
    drop_in probe
    start_recording probe ExecStart
    start_probe
    answers yes "${APPROVED[@]}"
    curl -s --unix-socket /tmp/probe.sock probe/reloads
    systemctl stop probe
    end_recording probe opt/probe run/probe
}

# With no drop-in every peer answers, so a later refusal is the drop-in's.
check_unconfined() {
    drop_in probe
    start_probe
    answers yes "${UNAPPROVED[@]}" memory-file
    systemctl stop probe
}

# check_life FOLDER: after what a reboot leaves, it starts, is found by its clients and reloads.
check_life() {
    drop_in probe "$1/zz-hardening.conf"
    rm -rf /run/probe
    start_probe
    [[ $(< /run/probe/probe.pid) == $(systemctl show -P MainPID probe) ]]
    [[ $(curl -s --unix-socket /tmp/probe.sock probe/reloads) == 0 ]]
    systemctl reload probe
    eventually answers 1 reloads
    answers yes "${APPROVED[@]}"
    answers no memory-file
}

# What a reload of the host's firewall starts with. The guest's other tests get their own tables back.
flush_firewall() {
    local others
    others=$(nft list table inet netavark 2> /dev/null || :)
    printf 'flush ruleset inet\n%s\n' "$others" | nft -f -
}

# While the unit runs under the rules.
check_egress() {
    answers no "${UNAPPROVED[@]}"
    answers yes lookup/API.Test
    # Clients get in, and other processes get out.
    [[ $(ip netns exec probe curl -s 192.0.2.1:8700/reloads) == 1 ]]
    getent ahosts other.test > /dev/null
    bash -c 'echo > /dev/tcp/192.0.2.21/8000'

    nft 'add table inet probe-flushed'
    flush_firewall
    fails nft list table inet probe-flushed
    answers no "${UNAPPROVED[@]}"

    name_peers 192.0.2.23
    answers no tcp/192.0.2.21/8000
    eventually answers yes tcp/api.test/8000
    name_peers 192.0.2.20

    start_probe
    answers no tcp/192.0.2.23/8000 tcp/192.0.2.21/8000
    answers yes tcp/api.test/8000
    local table
    table=sandbox-harden-$(systemctl show -P InvocationID probe)
    nft list table inet "$table" > /dev/null
    systemctl stop probe
    eventually fails nft list table inet "$table"

    # The rules go with their keeper's nft, and so does the service.
    start_probe
    table=sandbox-harden-$(systemctl show -P InvocationID probe)
    pkill --signal KILL --exact nft --cgroup "$(systemctl show -P ControlGroup "$table")"
    eventually systemctl is-failed probe
}

# A unit whose rules do not load does not start. check_fails_closed FOLDER
check_fails_closed() {
    drop_in probe "$1/zz-hardening.conf"
    printf '%s\n' '[Service]' BindReadOnlyPaths=/bin/false:/usr/sbin/nft 'SuccessExitStatus=1 255' \
        > /run/systemd/system/probe.service.d/broken.conf
    systemctl daemon-reload
    fails systemctl start probe
    [[ $(systemctl show -P MainPID probe) == 0 ]]
    systemctl is-failed probe
}

# is_logged CURSOR: it asks again each time, until the journal has caught up.
is_logged() {
    answers yes memory-file || return
    journalctl --cursor "$1" _TRANSPORT=audit _TRANSPORT=kernel > audit.log
    grep -q 'sandbox-harden lookup' audit.log && grep -q 'syscall=319 ' audit.log
}

# check_audit FOLDER: nothing is refused, and the journal is left in audit.log.
# `collect` leaves `clean` after approved work, and `seen` after the rest.
check_audit() {
    drop_in probe "$1/zz-hardening.conf"
    local since
    since=$(journalctl -n 0 --show-cursor | sed -n 's/^-- cursor: //p')
    install -d -o 990 /var/spool/probe
    # The guest has nothing that collects audit records, and other tests make some.
    sysctl -q kernel.printk_ratelimit=0
    start_probe
    answers yes "${APPROVED[@]}"
    sh recorder/collect clean
    answers yes write/var/spool/probe/job tcp/192.0.2.21/8000 udp/2001:db8:5::21/8001 lookup/other.test
    eventually is_logged "$since"
    sh recorder/collect seen
    systemctl stop probe
}
