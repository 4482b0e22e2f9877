# Reads running units, for `collect`.
#
# systemd keeps no list of a unit's writes. The files that its processes hold open for writing are surely
# its own. Those that changed and belong to a user whom only this unit runs as are probably so.
# shellcheck disable=SC2154 # `collect` and `describe` set these.

# shellcheck disable=SC2034 # `collect` reads it.
if_absent='run this on its host, once it has started'

check_source() {
    case $* in *=*) fail "a unit has no container" "give only the workloads' names" ;; esac
    [ -d /run/systemd/system ] || fail "systemd does not run here" "run this on the units' host"
}

# A template stands for its instances.
instances() {
    case $subject in
    *@.service) systemctl list-units --all --plain --no-legend -- "${subject%.service}*.service" | awk '{ print $1 }' ;;
    *) echo "$subject" ;;
    esac
}

# The words after those that `collect` knows are: PID READY.
list_replicas() {
    for name in $chosen; do
        describe "$name"
        for unit in $(instances); do
            tag=$(systemctl cat -- "$unit" 2> /dev/null | sed -n 's/.*sandbox-harden egress \([a-z0-9-]*\): .*/\1/p' | tail -n 1)
            systemctl show -- "$unit" | UNIT=$unit awk -F = -v name="$name" -v tag="${tag:--}" -v boot="$boot" '
                    function time_of(event) { return is[event "TimestampMonotonic"] / 1000000 }
                    function second(time) { return boot + int(time) }
                    { value = substr($0, length($1) + 2); sub(/^-/, "", value); is[$1] = value }
                    END {
                        if (!(started = time_of("InactiveExit"))) exit
                        has_ended = is["MainPID"] == 0 && time_of("InactiveEnter") >= started
                        ready = time_of("ActiveEnter") > time_of("ExecMainStart") ? "ActiveEnter" : "ExecMainStart"
                        print name, ENVIRON["UNIT"], second(started), (has_ended ? second(time_of("InactiveEnter") + 2) : "-"),
                            (is["ControlGroup"] == "" ? "-" : ":" is["ControlGroup"] "/"),
                            (is["SystemCallLog"] ~ /^~./ ? "yes" : "no"),
                            (is["User"] ~ /^(|0|root)$/ && is["DynamicUser"] != "yes" ? "yes" : "no"), tag,
                            (is["AppArmorProfile"] ~ /^sandbox-harden-/ ? is["AppArmorProfile"] : "-"),
                            is["MainPID"], second(time_of(ready) + 1)
                    }'
        done
    done
}

read_replica() {
    unit=$2 started=$3 cgroup=$5 logs_calls=$6 may_be_root=$7 tag=$8 root=/proc/${10}/root ready=${11}
    if [ "${10}" = 0 ]; then
        echo "silent filesystem it is not running, so its files cannot be told from others"
    elif [ ! -d "$root/" ]; then
        echo "unread filesystem only root sees its files: run collect with sudo"
    else
        read_open_files
        read_owned_files
    fi
    if ! has_journal _TRANSPORT=kernel; then
        echo "unread filesystem the journal cannot be read: run collect with sudo"
        [ "$tag" = - ] || echo "unread egress the journal cannot be read: run collect with sudo"
    elif [ "$tag" != - ]; then
        echo "watched egress"
    fi
    [ "$tag" != - ] || echo "silent egress it has no rules to log its traffic"
    journalctl --quiet --output cat --lines 100000 --since "@$started" --unit "$unit" 2> /dev/null | refused_paths |
        while IFS= read -r path; do
            if [ -n "$path" ] && [ -d "$root$path" ]; then path=$path/; fi
            printf 'refused \t%s\n' "$path"
        done | conceal
}

# The mode of a descriptor's link says how it was opened. systemd opens the first three itself.
read_open_files() {
    CGROUP=$cgroup awk 'index($0, ENVIRON["CGROUP"]) { print $1 }' "$work/processes" | while read -r pid; do
        find "/proc/$pid/fd" -type l -perm -200 -xtype f ! -name '[012]' ! -lname '*
*' -printf '%l\n' 2> /dev/null || :
    done | sed -n '/^\/memfd:/d; s/ (deleted)$//; s,^/,wrote 	/,p' | sort -u | head -n 1000 | conceal
}

read_owned_files() {
    users=$(CGROUP=$cgroup awk '
        { if (index($0, ENVIRON["CGROUP"])) own[$2] = 1; else others[$2] = 1 }
        END { for (uid in own) print (uid == 0 || uid in others ? "shared" : uid) }' "$work/processes")
    case $may_be_root:$users in
    yes:* | *shared*) echo "silent filesystem it runs as root or as a user of other programs, whose files cannot be told from its own" ;;
    *)
        # Its own mounts hide a refusal, as a read-only root does.
        if [ "$logs_calls" = no ] && systemctl show --value -p DropInPaths -- "$unit" | grep -q zz-hardening.conf; then
            echo "silent filesystem under its drop-in a refused write shows only if the workload logs it"
        else
            echo "watched filesystem"
        fi
        ;;
    esac
    set --
    for uid in $users; do [ "$uid" = shared ] || set -- "$@" -o -uid "$uid"; done
    [ $# -gt 0 ] || return 0
    shift
    # Each of its writable mounts is searched apart. What systemd made for it is older than its start.
    awk '$6 ~ /^rw/ && $5 !~ /^\/(proc|sys|run\/(user|netns|docker|containers)|var\/lib\/(docker|container[ds]))(\/|$)/ &&
        ($5 !~ /^\/dev/ || $5 == "/dev/shm") && !/ - (nfs|cifs|smb|fuse|9p|autofs)/ { print $5 }' "${root%/root}/mountinfo" |
        sort -u | while read -r mount; do
        mount=$(printf %b "$mount" | sed 's,^/$,,')
        changed_after "$root" "$mount" "$((ready + 1))" \( -path "$root/usr" -o -path "$root/var/lib/docker" \
            -o -path "$root/var/lib/container[ds]" \) -prune -o \( "$@" \) ||
            echo "silent filesystem ${mount:-/} is too large to search"
    done | sort -u | sed -E 's,^((/var)?/tmp|/dev/shm)/[^/]*/$,\1/,; s,^/,owned 	/,' | conceal
}
