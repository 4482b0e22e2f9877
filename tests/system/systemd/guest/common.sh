# shellcheck shell=bash
# What each script in the guest starts from. A script ends at its first failed check.
set -eE
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl -n 25 -o cat --no-pager' ERR

# eventually COMMAND...
eventually() {
    local end=$((SECONDS + 120))
    until "$@" > /dev/null 2>&1; do
        ((SECONDS < end)) || return 1
        sleep 0.3
    done
}

fails() { ! "$@" > /dev/null 2>&1; }

# drop_in UNIT [FILE]: makes FILE the unit's only drop-in.
drop_in() {
    rm -rf "/run/systemd/system/$1.service.d"
    [[ -z ${2:-} ]] || install -D -m 644 "$2" "/run/systemd/system/$1.service.d/${2##*/}"
    systemctl daemon-reload
}

# start_recording UNIT KEY...: traces the commands of those keys.
start_recording() {
    local unit=$1 key tracer='/usr/bin/strace -D -f -yy -s 256'
    systemctl cat "$unit" | sed 1d > "$unit.service"
    {
        printf '%s\n' '[Service]' "LogsDirectory=$unit-recording" SystemCallFilter= ExecPaths=/usr/bin/strace
        for key in "${@:2}"; do
            sed -n "s,^$key=,$key=\n$key=$tracer -o /var/log/$unit-recording/$key.strace ,p" "$unit.service"
        done
    } > record.conf
    drop_in "$unit" record.conf
}

# end_recording UNIT FOLDER...: leaves the traces and a listing in evidence/.
end_recording() {
    mkdir -p evidence
    cp "/var/log/$1-recording"/* evidence/
    rm -r "/var/log/$1-recording" "/run/systemd/system/$1.service.d"
    tar -C / -cf - "${@:2}" 2> /dev/null | tar --numeric-owner -tvf - > evidence/files.txt
}

# in_mounts UNIT COMMAND...: runs COMMAND where the service's files are as it sees them.
in_mounts() { nsenter --mount --target "$(systemctl show -P MainPID "$1")" "${@:2}"; }
