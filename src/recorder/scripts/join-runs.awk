# Joins the runs of the trace named `trace`. The input has the byte 1 and a line end after each file.
#
# strace dies with its container, often in the middle of a line, and the next run begins right there.
# So this ends that line, and ends the tasks that died unseen: the next run uses their pids again.
# A check or a hook that was cut short is left out where an earlier run of it is whole, since it did not fail.

function pid_of(line) { return substr(line, 1, index(line, " ") - 1) }

# An execve, without its pid and the address of its environment.
function command_of(line) {
    sub(/^[0-9]+ +/, "", line)
    sub(/, 0x[0-9a-f]+ \/\* .*/, "", line)
    return line
}

# `text` begins inside a string, whose closing quote is its last.
function cut_string(text,    start) {
    if (!match(text, /"(\.\.\.)?, (iov_len=)?[0-9]+[^"]*$/) || RSTART <= 1024) return text
    start = substr(text, 1, 1024)
    text = substr(text, RSTART + 1)
    # The cut may have split an escape.
    sub(/\\+[0-7]*$/, "", start)
    sub(/^\.\.\./, "", text)
    return start "\"..." text
}

# Only a socket's buffers are needed whole. Those of files would make a database's trace several times larger.
function shortened(line,    start, buffers, count, at) {
    if (length(line) < 1024 || !match(line, /^[0-9]+ +p?(read|write)(64|v2?)?\([0-9]+<\/[^>]*>[^"]*"/)) return line
    start = substr(line, 1, RLENGTH)
    count = split(substr(line, RLENGTH + 1), buffers, /iov_base="/)
    line = start cut_string(buffers[1])
    for (at = 2; at <= count; at++) line = line "iov_base=\"" cut_string(buffers[at])
    return line
}

function put(line,    pid) {
    pid = pid_of(line)
    if (index(line, " execve(\"")) {
        # A new process with the first one's command is a new run, unless the main program may have started it.
        if (!(pid in running) && command_of(line) == first_command && !(trace == "start" && main in running))
            has_ended = 1
        if (has_ended) end_run()
        if (main == "") { main = pid; first_command = command_of(line) }
    }
    if (is_spare) held[++held_count] = shortened(line)
    else print shortened(line)
    if (substr(line, length(line) - 3) ~ /^( \+\+\+| = \?)$/) delete running[pid]
    else running[pid]
}

function end_run(    pid, is_whole, at) {
    is_whole = 1
    for (pid in running) {
        is_whole = 0
        if (!is_spare) printf "%-5s +++ killed by SIGKILL +++\n", pid
    }
    for (at = 1; is_whole && at <= held_count; at++) print held[at]
    if (is_whole && main != "" && trace != "start") is_spare = 1
    split("", running)
    main = ""
    has_ended = held_count = 0
}

# The call that a task was waiting in may be the only one of its kind, so it is kept.
function put_cut(line,    bare) {
    has_ended = 1
    if (!match(line, /^[0-9]+ +[a-z0-9_]+\(/)) return
    bare = line
    gsub(/\\./, "", bare)
    gsub(/"[^"]*"/, "", bare)
    if (bare ~ /"|\) += |<unfinished/) line = substr(line, 1, RLENGTH)
    put(line " <unfinished ...>")
}

# The digits before a run's first line may belong to the cut line, so its pid comes from its second.
glued != "" {
    first_line = sprintf("%-5s %s", pid_of($0), glued)
    put_cut(substr(before, 1, length(before) + length(glued) - length(first_line)))
    put(first_line)
    glued = ""
}

substr($0, length($0)) == "\001" {
    put_cut(substr($0, 1, length($0) - 1))
    next
}

# strace escapes each quote inside a string, so these words are never data.
index($0, " execve(\"") {
    rest = $0
    sub(/^[0-9]+ +/, "", rest)
    if (match(rest, /[0-9] +execve\("([^],.})]|\.\.?\/)/)) {
        glued = substr(rest, RSTART)
        sub(/^[0-9] +/, "", glued)
        before = substr($0, 1, length($0) - length(glued))
        next
    }
}

{ put($0) }

# What outlives a main program that has ended dies unseen with its container or unit.
END { if (is_spare || (trace == "start" && main != "" && !(main in running))) end_run() }
