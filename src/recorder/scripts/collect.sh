#!/bin/sh
# Reads what a running deployment has done, for `replay` and `distill`. It changes nothing there.
#
#   sh collect DIR [WORKLOAD...]        every workload by default
#   sh collect DIR WORKLOAD=CONTAINER   Docker and Podman: a container that the baseline does not name
#   sh collect DIR WORKLOAD=NAME        Kubernetes: an object that has another name than in the baseline
#
# collector.sh adds three steps. check_source refuses early. list_replicas prints a line for each replica:
#   WORKLOAD NAME STARTED ENDED CGROUP LOGS_CALLS ANY_USER FIREWALL_TAG APPARMOR_PROFILE ...
# with times in seconds and - for none. read_replica gets those words and prints that replica's facts.
# Where the workloads may run on other hosts, remote_log takes the place of kernel_log unless it fails.
set -eu
# shellcheck source=compose.sh
. "$(dirname "$0")/platform.sh"
# shellcheck source=collector.sh
. "$(dirname "$0")/collector.sh"

export LC_ALL=C
umask 077
own_uid=$(id -u)
heading='sandbox-harden collected'
ignore_all='# What collect read in production. Commit the evidence files that distill makes of it.
*'

# The second in which this host started.
boot=$(sed -n 's/^btime //p' /proc/stat 2> /dev/null) || boot=0

# Nothing that the workload prints is kept but these paths, which stay a claim of its own.
refused_paths() { awk -f "$here/refused-paths.awk"; }

# The name of a session's file is a secret. Only the part after a tab is new, and so could be one.
conceal() {
    awk '!/\t/ { print; next } {
        at = index($0, "\t"); kept = substr($0, 1, at - 1); rest = substr($0, at + 1)
        while (match(rest, /[0-9A-Za-z-]+/)) {
            word = substr(rest, RSTART, RLENGTH); kept = kept substr(rest, 1, RSTART - 1)
            rest = substr(rest, RSTART + RLENGTH)
            is_id = word ~ /^[0-9A-Fa-f-]+$/ && length(word) >= 32
            for (part = split(word, parts, "-"); part > 0; part--) is_id = is_id || length(parts[part]) >= 20
            kept = kept (is_id && word ~ /[0-9]/ ? "00000000000000000000000000000000" : word)
        }
        print kept rest
    }'
}

# Prints what changed after the second $3 in the folder $2, seen from the root $1. The rest are tests for find.
# A folder that changed stands for all below it, and ends in a slash. Fails if the search was cut short.
changed_after() {
    root=$1 top=$2 stamp=$work/$workload.stamp
    touch -d "@$3" "$stamp"
    shift 3
    # A production disk is not kept busy for long.
    status=0
    timeout 20 find "$root$top/" -xdev "$@" -newer "$stamp" ! -name '*
*' \( -type d -prune -exec printf '%s/\n' {} + -o -type f -print \) > "$stamp.found" 2> /dev/null || status=$?
    head -n 1000 "$stamp.found" | cut -c "$((${#root} + 1))-" | sed 's,//*,/,g'
    # For root, the only error is a file that has gone meanwhile.
    case $status:$own_uid in 0:* | 1:0) [ "$(wc -l < "$stamp.found")" -le 1000 ] ;; *) return 1 ;; esac
}

# One line for each process: its pid, its uid, the second that it started in, and its cgroups.
list_processes() {
    [ -r /proc/stat ] || return 0
    printf '%s\n' /proc/[0-9]* | awk -v ticks="$(getconf CLK_TCK)" -v boot="$boot" '
        function whole(file,    line, text) {
            while ((getline line < file) > 0) text = text line "/ "
            close(file)
            return text
        }
        {
            stat = whole($0 "/stat"); sub(/.*\) /, "", stat); split(stat, field, " ")
            status = whole($0 "/status"); sub(/.*\/ Uid:\t/, "", status)
            if (stat != "") print substr($0, 7), status + 0, boot + int(field[20] / ticks), whole($0 "/cgroup")
        }'
}

# The kernel's records since the second $1, each after its time. A line without one says what may be missing.
kernel_log() {
    if has remote_log && remote_log; then return; fi
    is_read=no
    # Where nothing collects audit records, the kernel prints only a few of them at a time.
    limit="$(cat /proc/sys/kernel/printk_ratelimit_burst /proc/sys/kernel/printk_ratelimit 2> /dev/null | xargs)"
    if has_journal _TRANSPORT=audit || { [ -r /var/log/audit/audit.log ] && grep -qsx auditd /proc/[0-9]*/comm; }; then
        limit=''
    fi
    echo "limit $limit"
    if [ -r /var/log/audit/audit.log ]; then
        cat /var/log/audit/audit.log* | sed -n 's/^\(node=[^ ]* \)\{0,1\}type=\([A-Z]*\) msg=audit(\([0-9]*\)[^)]*):/\3 \2/p'
        [ -n "$limit" ] || is_read=yes
    fi
    if has_journal _TRANSPORT=kernel; then
        journalctl --quiet --output short-unix --since "@$1" _TRANSPORT=audit _TRANSPORT=kernel |
            sed 's/^\([0-9]*\)[^ ]* [^ ]* [^ ]*: /\1 /'
        is_read=yes
    elif dmesg > /dev/null 2>&1; then
        dmesg | sed -n 's/^[^:]*\(audit: type=[0-9]* audit(\([0-9]*\)\)/\2 \1/p'
        # Its ring has lost the oldest lines once the first one is gone.
        [ -z "$limit" ] || dmesg | grep -q 'Linux version' || echo "missing dmesg no longer holds the whole log: run auditd"
        is_read=yes
    fi
    if [ "$is_read" = no ]; then
        echo "missing the kernel's log cannot be read: run collect as root"
    elif ! grep -qsw log /proc/sys/kernel/seccomp/actions_logged; then
        echo "missing the sysctl kernel.seccomp.actions_logged lacks log"
    fi
}

has_journal() { [ -n "$(journalctl --quiet --boot --lines 1 "$@" 2> /dev/null)" ]; }

# The folder is new, empty, or an earlier collection, and no file of another kind has one of our names.
check_folder() {
    if [ -e "$collection" ] && [ "$(cat "$collection/.gitignore" 2> /dev/null)" != "$ignore_all" ] &&
        { [ ! -d "$collection" ] || [ -n "$(ls -A "$collection" 2>&1)" ]; }; then
        fail "$collection is there already, and collect did not make it" "name a new folder"
    fi
    for workload in $chosen; do
        file=$collection/$workload.collected
        [ ! -e "$file" ] || head -n 1 "$file" | grep -q "^$heading " ||
            fail "collect did not write $file" "move it away, or name a new folder"
    done
}

read_workload() {
    echo "$heading 1"
    echo "script $0"
    awk -v workload="$workload" '$1 "" == workload' "$work/replicas" > "$work/$workload.replicas"
    [ -s "$work/$workload.replicas" ] || echo "absent"
    while read -r replica; do
        set -f
        # shellcheck disable=SC2086 # Its words.
        set -- $replica
        set +f
        echo "replica $2"
        read_replica "$@" < /dev/null
        [ ! -e "$work/$2.kernel" ] || cat "$work/$2.kernel"
    done < "$work/$workload.replicas"
    echo end
}

# It replaces an earlier file only with a whole one.
keep_workload() {
    read_workload | tr -d '\000\r' > "$work/$workload.collected"
    [ "$(tail -n 1 "$work/$workload.collected")" = end ] || return 1
    if grep -qx absent "$work/$workload.collected"; then say "warning: $workload has not run here; $if_absent"; fi
    sed -n "s/^unread \([a-z]*\) /warning: $workload: \1 is not read in full, since /p" "$work/$workload.collected" |
        sort -u >&2
    hand_over "$work/$workload.collected"
    mv -f "$work/$workload.collected" "$collection"
}

# `replay` does not run under sudo.
hand_over() { [ "$own_uid" != 0 ] || [ -z "${SUDO_UID-}" ] || chown -h "$SUDO_UID:${SUDO_GID-}" "$@"; }

quoted() {
    case $1 in
    *[!A-Za-z0-9_./-]*) printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")" ;;
    *) printf %s "$1" ;;
    esac
}

[ ! -d "$state" ] || fail "a recording is under way here, and its tracer writes too" "end it with: sh $(dirname "$0")/stop"
case ${1:--} in -*) fail "collect needs a folder to write" "run: sh $0 DIR [WORKLOAD...]" ;; esac
collection=$1
shift
# shellcheck disable=SC2046 # A workload's name is one word.
choose $(for word; do echo "${word%%=*}"; done | sort -u)
check_source "$@"
check_folder

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 2' HUP INT TERM
list_replicas "$@" > "$work/replicas"
[ -s "$work/replicas" ] || fail "none of these has run here: $chosen" "$if_absent"
list_processes > "$work/processes"
kernel_log "$(sort -n -k 3,3 "$work/replicas" | awk 'NR == 1 { print ($3 > 10 ? $3 - 10 : 0) }')" |
    WORK=$work awk -f "$here/kernel-records.awk"

mkdir -p "$collection" || fail "$collection cannot be made" "name a folder that you may write"
chmod 700 "$collection"
echo "$ignore_all" > "$collection/.gitignore"
hand_over "$collection" "$collection/.gitignore"

# Four at a time, since an engine takes its time over each container.
readers='' failed=''
finish_readers() {
    for reader in $readers; do wait "${reader%%:*}" || failed="$failed ${reader#*:}"; done
    readers=''
}
for workload in $chosen; do
    keep_workload &
    readers="$readers $!:$workload"
    case $readers in *:*:*:*:*) finish_readers ;; esac
done
finish_readers
[ -z "$failed" ] || fail "these could not be read:$failed" "correct what is named above, and run this again"

say "Collected: $(cut -d ' ' -f 2 "$work/replicas" | tr '\n' ' ' | sed 's/ $//')."
reviewed=$(realpath --relative-to . "$here/$project" 2> /dev/null) || reviewed=$(dirname "$0")/$project
say "next: sandbox-harden replay $(quoted "$reviewed") $(quoted "$collection")"
