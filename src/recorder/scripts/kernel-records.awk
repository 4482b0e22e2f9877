# Gives each replica its own records of the kernel's log, in WORK/NAME.kernel.
#
# A SECCOMP record names a process and no container. It is a replica's if that very process still runs in the
# replica's cgroup. That of a process that has ended is a stray: it is shown to each replica that could have made it.

function keep(replica, key, line) {
    if ((replica, key) in kept) return
    kept[replica, key] = 1
    facts[replica] = facts[replica] line "\n"
}

# The kernel writes a name that holds a space in hexadecimal, so no name can pass for a field.
function field(name,    at) {
    for (at = 2; at <= NF; at++) if (index($at, name "=") == 1) return substr($at, length(name) + 2)
    return ""
}

function was_running(replica) { return $1 >= started[replica] && (ended[replica] == "-" || $1 <= ended[replica] + 0) }

function could_be(replica, uid) { return any_user[replica] == "yes" || !(replica in is_seen) || (replica, uid) in users }

BEGIN {
    while ((getline < (ENVIRON["WORK"] "/replicas")) > 0) {
        started[$2] = $3 + 0; ended[$2] = $4; cgroup[$2] = $5; logs_calls[$2] = $6; any_user[$2] = $7
        tag[$2] = $8; profile[$2] = $9
    }
    while ((getline < (ENVIRON["WORK"] "/processes")) > 0) {
        born[$1] = $3 + 0
        for (replica in cgroup) if (cgroup[replica] != "-" && index($0, cgroup[replica])) {
            owner[$1] = replica; users[replica, $2] = 1; is_seen[replica] = 1
        }
    }
}

$1 == "missing" { missing = substr($0, 9); next }

# The log is another host's, or there is none: `silent` or `unread`, and why.
$1 == "remote" {
    remote = $2 " seccomp" substr($0, length($1 $2) + 2)
    # This host's pids say nothing of that log's.
    split("", born)
    next
}

$1 == "limit" { burst = $2 + 0; interval = burst ? $3 + 0 : 0; next }

$2 == "audit:" && /^[0-9]+ audit: (audit_lost=|backlog limit exceeded)/ { lost = $1 + 0; next }

# The kernel tells of what it left out only with its next record, so a full burst counts as a loss.
interval && $2 == "audit:" && $3 ~ /^type=/ {
    printed[++count % burst] = $1
    if (count >= burst && $1 - printed[(count + 1) % burst] <= interval) lost = $1 + interval
}

$2 == "SECCOMP" || ($2 == "audit:" && $3 == "type=1326") {
    pid = field("pid")
    comm = field("comm") ~ /^"runc:/ ? field("comm") : "\"\""
    record = "comm=" comm " exe=" field("exe") " sig=0 arch=" field("arch") " syscall=" field("syscall") " code=" field("code")
    if (pid in born && born[pid] <= $1 + 1) {
        if (pid in owner) keep(owner[pid], record, "call " record)
    } else if (field("code") ~ /^0x7ffc/) {
        for (replica in cgroup) if (logs_calls[replica] == "yes" && was_running(replica) && could_be(replica, field("uid")))
            keep(replica, "stray" record, "stray " record)
    }
    next
}

$2 == "sandbox-harden" {
    record = $2 " " $3 " " $4 " DST=" field("DST") " PROTO=" field("PROTO") " DPT=" field("DPT")
    for (replica in cgroup) if ($4 == tag[replica] ":" && was_running(replica)) keep(replica, record, "kernel " record)
    next
}

($2 == "AVC" || ($2 == "audit:" && $3 == "type=1400")) && field("apparmor") != "" {
    label = field("profile") field("label"); gsub(/"/, "", label); sub(/\/\/.*/, "", label)
    record = substr($0, index($0, "apparmor=")); sub(/ pid=[0-9]+/, "", record)
    for (replica in cgroup) if (label == profile[replica] && was_running(replica)) keep(replica, record, "kernel " record)
}

END {
    for (replica in cgroup) {
        if (logs_calls[replica] != "yes") sight = "silent seccomp only a filter in audit mode logs calls"
        else if (remote != "") sight = remote
        else if (ended[replica] == "-" && !(replica in is_seen)) sight = "unread seccomp its processes are not in sight: run collect as root, on its host"
        else if (missing != "") sight = "unread seccomp " missing
        else if (lost && lost >= started[replica]) sight = "unread seccomp the kernel dropped records: run auditd or enable systemd-journald-audit.socket, and restart the workload\ndropped"
        else sight = "watched seccomp"
        file = ENVIRON["WORK"] "/" replica ".kernel"
        printf "%s%s\n", facts[replica], sight > file
        close(file)
    }
}
