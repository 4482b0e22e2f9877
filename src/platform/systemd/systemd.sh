# Records systemd units, through a drop-in under /run that puts strace before each Exec line.

# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

# Each unit sees its own kit here, whatever its user, its root and its other paths.
inside=/run/sandbox-harden-recording

# Files here take the place of those with the same name under /etc.
drop_ins() { echo "/run/systemd/system.control/$subject.d"; }

kit_of() { echo "$(cat "$state/kits")/$1"; }

property() { systemctl show --value --property "$1" -- "$subject"; }

check_root() {
    [ "$(id -u)" = 0 ] || fail "only root can change a unit" "run this with sudo"
}

check_host() {
    choose "$@"
    check_root
    [ -d /run/systemd/system ] || fail "systemd does not run here" "run this on the units' host"
    has_own_tracer || fail "strace is not installed" "install it"
    for name in $chosen; do
        describe "$name"
        [ "$(property LoadState)" = loaded ] ||
            fail "systemd has no unit $subject" "install it, and run: systemctl daemon-reload"
    done
}

# The places where a service keeps its files, without the largest of those where none does.
list_files() {
    {
        find / /usr -maxdepth 1
        find /etc /run /var /srv /opt "$@" \( -path '/var/lib/docker/*' -o -path '/var/lib/container*/*' \
            -o -path '/var/lib/dpkg/*' -o -path '/var/log/journal/*' -o -path '/run/udev/*' \
            -o -path '/run/systemd/*/*' -o -path '/var/lib/sandbox-harden-recording.*' \) -prune -o -print
    } 2> /dev/null | head -n 500000 | sed -n 's,^/\(.\),\1,p' |
        tar -C / --numeric-owner --no-recursion --verbatim-files-from -T - -cvvf /dev/null 2> /dev/null || :
}

working_folder() { property WorkingDirectory | sed -n 's,^[-!]*/,/,p'; }

own_folders() {
    for name in $chosen; do
        describe "$name"
        { working_folder; property ReadWritePaths; } | tr ' ' '\n' | sed 's/^[-+]*//' |
            grep -vE '^(/|/(etc|run|var|srv|opt|proc|sys|dev)(/.*)?|)$' || :
    done
}

traced_unit() {
    echo "[Service]"
    echo "BindPaths=$(kit_of "$1"):$inside"
    echo "ExecPaths=$inside/tracer"
    # Without these services, each lookup shows in the trace. The drop-in hides them too.
    echo "InaccessiblePaths=-/run/systemd/resolve/io.systemd.Resolve -/run/nscd"
    # A filter would refuse ptrace.
    echo "SystemCallFilter="
    # With it, strace can still read a process that has changed user. It reaches no profile.
    property CapabilityBoundingSet | grep -q cap_sys_ptrace || echo "CapabilityBoundingSet=CAP_SYS_PTRACE"
    : > "$state/$1.users"
    systemctl cat -- "$subject" | awk -f "$here/exec-lines.awk" -v tracer="$(tracer "$inside" @)" \
        -v users="$state/$1.users" -v has_argv0="$(strace --help | grep -c -e --argv0)"
    # A tracer may outlive its run, and the next run may have another user, so each run gets new files.
    echo "ExecStopPost=-+/bin/sh $(kit_of "$1")/put-away"
}

# A unit has no digest, so its version is that of its program.
program_version() {
    main=$(property RootDirectory)$(property ExecStart | sed -n '1s/^{ path=\([^;]*\) ;.*/\1/p')
    sha256sum -- "$(command -v "$main")" 2> /dev/null | cut -c 1-12
}

note_unit() (
    version=$(cat "$state/$1.version")
    note_workload "$1" "$subject@${version:-unknown}" "$(working_folder)"
    user=$(property UID) group=$(property GID)
    # A unit that has ended has no ids any more.
    case $user in '' | *[!0-9]*) user=$(id -u "$(property User | grep . || echo 0)" || echo 65534) ;; esac
    case $group in
    '' | *[!0-9]*) group=$(getent group "$(property Group)" | cut -d: -f3) ;;
    esac
    [ -n "$group" ] || group=$(id -g "$user" 2> /dev/null || echo "$user")
    while read -r trace who; do
        if [ "$who" = root ]; then note_user "$1" "$trace" 0 0; else note_user "$1" "$trace" "$user" "$group"; fi
    done < "$state/$1.users"
)

# The chosen units, each after those that it has to follow.
order_units() (
    units=$(for name in $chosen; do describe "$name" && echo "$subject"; done)
    for name in $chosen; do
        describe "$name"
        for earlier in "$subject" $(property After | tr ' ' '\n' | grep -xF "$units"); do
            echo "$earlier $subject"
        done
    done | tsort
)

is_active() { systemctl is-active --quiet -- "$1"; }

# Notes the services and sockets that do not run, and that starting these units would start.
note_idle_dependencies() (
    for unit in $(systemctl show --value --property Requires,Wants,BindsTo -- "$@"); do
        case $unit in *.service | *.socket) ;; *) continue ;; esac
        if grep -qsxF -- "$unit" "$state/units" "$state/borrowed" || is_active "$unit"; then continue; fi
        echo "$unit" >> "$state/borrowed"
        note_idle_dependencies "$unit"
    done
)

# A plain `stop` would also stop each unit that requires one of those in the list $1.
stop_units() {
    [ ! -s "$state/$1" ] || backwards < "$state/$1" | xargs -d '\n' systemctl stop --job-mode=ignore-requirements --
}

last_words() (describe "$1" && journalctl --no-pager --output cat --lines 20 --unit "$subject")

# Calls "$@" with each chosen workload, in the order of their units.
for_each() (
    names=$(cat "$state/chosen")
    while read -r unit <&3; do
        for name in $names; do
            describe "$name"
            [ "$subject" != "$unit" ] || "$@" "$name"
        done
    done 3< "$state/units"
)

start_unit() {
    if ! systemctl start -- "$subject"; then
        last_words "$1" >&2 || :
        fail "$subject did not start" "check that it starts without the recorder"
    fi
    note_unit "$1"
    cp "$state/files.txt" "$found/$1/files.txt"
}

begin() {
    echo "$chosen" > "$state/chosen"
    order_units > "$state/units"
    # shellcheck disable=SC2046 # A list of units.
    note_idle_dependencies $(cat "$state/units")
    while read -r unit; do
        if is_active "$unit"; then echo "$unit"; fi
    done < "$state/units" > "$state/were-active"
    # Only root can enter this folder, so no other user of the host reads a trace.
    mktemp -d /var/lib/sandbox-harden-recording.XXXXXX > "$state/kits"
    stop_units units
    # shellcheck disable=SC2046 # A list of folders.
    list_files $(own_folders) > "$state/files.txt"
    for name in $chosen; do
        describe "$name"
        program_version > "$state/$name.version"
        make_kit "$(kit_of "$name")"
        sh -e "$here/copy-tracer.sh" "$(kit_of "$name")/tracer"
        cp "$here/put-away.sh" "$(kit_of "$name")/put-away"
        mkdir -p "$(drop_ins)" "$runs/$name/1"
        # An earlier profile would hide what is new.
        echo "[Service]" > "$(drop_ins)/zz-hardening.conf"
    done
    systemctl daemon-reload
    for name in $chosen; do
        describe "$name"
        traced_unit "$name" > "$state/drop-in"
        mv "$state/drop-in" "$(drop_ins)/zzz-recording.conf"
    done
    systemctl daemon-reload
    # A socket or a timer may have started one meanwhile.
    stop_units units
    for_each start_unit
}

condition() (
    describe "$1"
    case $(property ActiveState)/$(property SubState) in
    */exited | inactive/*) echo ended ;;
    active/*) echo running ;;
    failed/*) echo failed ;;
    *) echo starting ;;
    esac
)

live_trace() { cat "$(kit_of "$1")/traces/start.strace"; }

# Runs the rest of the words in the namespaces of workload $1, into the trace $2, as the user $3 or its own.
run_inside() {
    check_root
    describe "$1"
    pid=$(property MainPID)
    [ "$pid" != 0 ] || fail "$subject has no main process" "start it, or use a unit that stays up"
    if [ -z "$3" ]; then
        ids=$(sed -n 's/^  start: {user: \(.*\), group: \(.*\)}$/\1:\2/p' "$found/$1/facts.yaml")
        groups=$(sed -n 's/^Groups://p' "/proc/$pid/status")
    else
        ids=$(ids_of "$3")
        groups=$(id -G -- "${ids%:*}" 2> /dev/null || :)
    fi
    note_user "$1" "$2" "${ids%:*}" "${ids#*:}"
    words=$(tracer "$inside" "$2")
    shift 3
    # shellcheck disable=SC2086 # The tracer is several words.
    setpriv --regid "${ids#*:}" --groups "$(echo "${ids#*:} $groups" | xargs | tr ' ' ,)" \
        nsenter --target "$pid" --mount --net --ipc --uts --pid --root --wd --setuid "${ids%:*}" $words "$@"
}

# USER[:GROUP] as two numbers.
ids_of() (
    user=${1%%:*} group=$(id -g -- "${1%%:*}" 2> /dev/null || echo 0)
    case $1 in *:*) group=${1#*:} ;; esac
    case $user in *[!0-9]*) user=$(getent passwd "$user" | cut -d: -f3) ;; esac
    case $group in *[!0-9]*) group=$(getent group "$group" | cut -d: -f3) ;; esac
    case $user:$group in :* | *:) fail "this host does not know the user $1" "give the user as a number" ;; esac
    echo "$user:$group"
)

# The programs and libraries that ran, as a tar: it shows their file capabilities and what they can call.
keep_code() {
    sed -n -e 's/^[0-9 ]*execve("\(\/[^"]*\)".*/\1/p' \
        -e 's/^[0-9 ]*mmap(.*PROT_EXEC.*, [0-9]*<\(\/[^>]*\)>, .*/\1/p' "$1"/*.strace | sort -u |
        while read -r file; do
            [ -f "$file" ] || continue
            for each in "$file" $(sed -n '1{s/^#! *\([^ ]*\).*/\1/p;q;}' "$file"); do
                echo "$(cd "$(dirname "$each")" && pwd -P)/${each##*/}"
                readlink -f "$each"
            done
        done | sort -u | sed 's,^/*,,' |
        tar -C / --numeric-owner --xattrs --xattrs-include security.capability --verbatim-files-from \
            -T - -cf "$1/image.tar"
}

before_first_stop() {
    if [ "$(condition "$1")" = ended ]; then
        : > "$runs/$1/1/is-job"
    elif grep -q '^ExecReload' "$state/$1.users" && [ -z "$(find "$(kit_of "$1")" -name ExecReload.1.strace)" ]; then
        say "$subject was not reloaded, so it is now."
        systemctl reload -- "$subject" || :
    fi
}

collect_run() {
    sh "$(kit_of "$2")/put-away"
    for folder in "$(kit_of "$2")"/ended.*; do
        cp -R "$folder/." "$runs/$2/1/$1.${folder##*.}"
        rm -r "$folder"
    done
}

end_run() {
    check_root
    if [ "$1" = 1 ]; then for_each before_first_stop; fi
    stop_units units
    for_each collect_run "$1"
}

restart_unit() {
    set_deadline
    # Its earlier starts count against its limit.
    systemctl reset-failed -- "$subject" 2> /dev/null || :
    if by_deadline exec systemctl start -- "$subject"; then await_second_start "$1" 1; else last_words "$1" >&2 || :; fi
}

start_again() { for_each restart_unit; }

finish() {
    for name in $(recorded); do
        describe "$name"
        # Under a root of its own, the unit's paths are not this host's.
        if [ -n "$(property RootDirectory)$(property RootImage)" ]; then
            rm -f "$found/$name/files.txt"
        elif [ -e "$found/$name/start.strace" ]; then
            keep_code "$found/$name"
        fi
    done
}

restore() {
    [ -s "$state/kits" ] || return 0
    stop_units units || :
    stop_units borrowed || :
    while read -r subject; do
        rm -f "$(drop_ins)/zz-hardening.conf" "$(drop_ins)/zzz-recording.conf"
        rmdir "$(drop_ins)" 2> /dev/null || :
    done < "$state/units"
    systemctl daemon-reload
    rm -rf "$(cat "$state/kits")"
    rmdir "$inside" 2> /dev/null || :
    [ -s "$state/were-active" ] || return 0
    if [ "$1" = failed ]; then
        xargs systemctl start -- < "$state/were-active"
    else
        say "Stopped. To run them again: systemctl start $(xargs < "$state/were-active")"
    fi
}
