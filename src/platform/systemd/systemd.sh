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
}

# A unit has no digest, so its version is that of its program.
program_version() {
    main=$(property RootDirectory)$(property ExecStart | sed -n '1s/^{ path=\([^;]*\) ;.*/\1/p')
    sha256sum -- "$(command -v "$main")" 2> /dev/null | cut -c 1-12
}

note_unit() {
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
}

units() {
    while read -r name; do
        describe "$name"
        echo "$subject"
    done < "$state/chosen"
}

begin() {
    echo "$chosen" | tr ' ' '\n' > "$state/chosen"
    # Only root can enter this folder, so no other user of the host reads a trace.
    mktemp -d /var/lib/sandbox-harden-recording.XXXXXX > "$state/kits"
    units | while read -r unit; do
        if systemctl is-active --quiet -- "$unit"; then echo "$unit"; fi
    done > "$state/were-active"
    units | xargs systemctl stop --
    # shellcheck disable=SC2046 # A list of folders.
    list_files $(own_folders) > "$state/files.txt"
    for name in $chosen; do
        describe "$name"
        program_version > "$state/$name.version"
        make_kit "$(kit_of "$name")"
        sh -e "$here/copy-tracer.sh" "$(kit_of "$name")/tracer"
        mkdir -p "$(drop_ins)"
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
    for name in $chosen; do
        describe "$name"
        if ! systemctl restart -- "$subject"; then
            journalctl --no-pager --output cat --lines 20 --unit "$subject" >&2 || :
            fail "$subject did not start" "check that it starts without the recorder"
        fi
        note_unit "$name"
        cp "$state/files.txt" "$found/$name/files.txt"
    done
}

# The programs and libraries that ran, as a tar: the code cuts the margin.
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

finish() {
    check_root
    for name in $(recorded); do
        describe "$name"
        if grep -q '^ExecReload' "$state/$name.users" && [ ! -e "$(kit_of "$name")/traces/ExecReload.1.strace" ]; then
            say "$subject was not reloaded, so it is now."
            systemctl reload -- "$subject" || :
        fi
    done
    units | xargs systemctl stop --
    for name in $(recorded); do
        describe "$name"
        find "$(kit_of "$name")/traces" -type f -name '*.strace' -exec cp {} "$found/$name" \;
        trim_traces "$found/$name"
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
    units | xargs systemctl stop -- || :
    units | while read -r subject; do
        rm -f "$(drop_ins)/zz-hardening.conf" "$(drop_ins)/zzz-recording.conf"
        rmdir "$(drop_ins)" 2> /dev/null || :
    done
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
