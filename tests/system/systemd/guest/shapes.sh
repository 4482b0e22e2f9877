# shellcheck shell=bash
# Units other than a plain system service. Each runs try.sh, in the namespace `shapes` where it says so.

UNITS=/run/systemd/system
TRY=/opt/shapes/try.sh

# Two peers at 198.51.100.x, and the unit's own namespace, which is the only one that reaches them.
start_peers() {
    systemctl stop shapes-peers 2> /dev/null || :
    for space in shapes shapes-peers; do ip netns del $space 2> /dev/null || :; ip netns add $space; done
    ip link add own netns shapes type veth peer name peers netns shapes-peers
    printf '%s\n' 'link set lo up' 'addr add 198.51.100.1/24 dev own' 'link set own up' | ip -netns shapes -batch -
    printf '%s\n' 'addr add 198.51.100.20/24 dev peers' 'addr add 198.51.100.21/24 dev peers' 'link set peers up' |
        ip -netns shapes-peers -batch -
    install -D -t /opt/shapes echo.py
    systemd-run --quiet --collect -p NetworkNamespacePath=/run/netns/shapes-peers --unit shapes-peers \
        python3 -IS /opt/shapes/echo.py 198.51.100.20 198.51.100.21
    grep -q shapes.test /etc/hosts || echo '198.51.100.20 shapes.test' >> /etc/hosts
    eventually ip netns exec shapes bash -c ': > /dev/tcp/198.51.100.21/8001'
}

# try.sh FOLDER HOST...: appends to FOLDER/log whether each answers.
write_try() {
    cat > $TRY << 'TRY'
for host in "${@:2}"; do
    if { : > "/dev/tcp/$host/8000"; } 2> /dev/null; then answer=yes; else answer=no; fi
    echo "$host $answer" >> "$1/log"
done
TRY
}

# A template that stays after its exit, in a network namespace of its own.
record_template() {
    start_peers
    write_try
    rm -rf /srv/shapes
    install -d -o nobody /srv/shapes/eu /srv/shapes/us
    # shellcheck disable=SC2016 # systemd expands it.
    printf '%s\n' '[Service]' Type=oneshot RemainAfterExit=yes User=nobody NetworkNamespacePath=/run/netns/shapes \
        'ReadWritePaths=/srv/shapes/%i' "ExecStart=/usr/bin/bash $TRY /srv/shapes/%i shapes.test 198.51.100.21" \
        "ExecStop=/usr/bin/bash $TRY /srv/shapes/%i shapes.test 198.51.100.21" | tee shapes@.service > $UNITS/shapes@.service
    mkdir -p evidence
    ip netns exec shapes strace -u nobody -f -yy -s 256 -o evidence/try.strace \
        /usr/bin/bash $TRY /srv/shapes/eu shapes.test 192.0.2.255
}

check_template() {
    rm /srv/shapes/eu/log
    drop_in shapes@ template/zz-hardening.conf
    for instance in eu us; do
        systemctl start shapes@$instance
        systemctl stop shapes@$instance
        [[ $(< /srv/shapes/$instance/log) == $'shapes.test yes\n198.51.100.21 no\nshapes.test yes\n198.51.100.21 no' ]]
    done
}

as_user() { systemctl --user --machine shapes@ "$@"; }

record_users_unit() {
    id shapes &> /dev/null || useradd --create-home shapes
    mkdir -p evidence systemd/user
    printf '%s\n' '[Service]' Type=oneshot 'ExecStart=/usr/bin/touch %h/ran' > systemd/user/shapes.service
    strace -u shapes -f -yy -s 256 -o evidence/user.strace /usr/bin/touch /home/shapes/ran
}

check_users_unit() {
    local folder=/home/shapes/.config/systemd/user
    rm /home/shapes/ran
    install -D -m 644 systemd/user/shapes.service $folder/shapes.service
    install -D -m 644 user/zz-hardening.conf $folder/shapes.service.d/zz-hardening.conf
    loginctl enable-linger shapes
    eventually as_user daemon-reload
    as_user start shapes
    [[ -e /home/shapes/ran ]]
    # The filter is in force: a program that was not recorded lacks its calls.
    sed -i 's,^ExecStart=.*,ExecStart=/usr/bin/mkdir %h/made,' $folder/shapes.service
    as_user daemon-reload
    fails as_user start shapes
    [[ ! -e /home/shapes/made ]]
    loginctl disable-linger shapes
}

# With the paths that the template's drop-in hides, systemd-resolved is out of a unit's reach.
check_resolved() {
    systemctl start systemd-resolved
    printf '%s\n' '[Service]' Type=oneshot User=nobody \
        'ExecStart=/usr/bin/varlinkctl info /run/systemd/resolve/io.systemd.Resolve' > $UNITS/shapes-ask.service
    drop_in shapes-ask
    systemctl start shapes-ask
    grep -E '^(\[Service\]|InaccessiblePaths=)' template/zz-hardening.conf > hidden.conf
    drop_in shapes-ask hidden.conf
    fails systemctl start shapes-ask
    systemctl stop systemd-resolved
}
