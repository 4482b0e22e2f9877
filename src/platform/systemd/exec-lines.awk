# Reads `systemctl cat`, and prints the unit's Exec lines again with the tracer before each command.
# `tracer` has @ for the trace's name. The file `users` gets each name, and whether it runs as root.

function add(key, command) { commands[key, ++count[key]] = command }

# A lone semicolon outside quotes parts two commands.
function add_each(key, line,    at, character, quote, from) {
    from = 1
    for (at = 1; at <= length(line); at++) {
        character = substr(line, at, 1)
        if (character == "\\") at++
        else if (quote != "") { if (character == quote) quote = "" }
        else if (character == "\"" || character == "'") quote = character
        else if (substr(line " ", at - 1, 3) ~ /^[ \t];[ \t]$/) {
            add(key, substr(line, from, at - from))
            from = at + 1
        }
    }
    if (substr(line, from) ~ /[^ \t]/) add(key, substr(line, from))
}

function traced(key, number,    command, prefix, name, words, word) {
    command = commands[key, number]
    sub(/^[ \t]+/, "", command)
    match(command, /^[-@:+!|]*/)
    prefix = substr(command, 1, RLENGTH)
    # These run outside the sandbox, so what they do is no part of it.
    if (prefix ~ /[+|]/ || (start_only && key != "ExecStart")) return command
    command = substr(command, RLENGTH + 1)
    # The tracer of one line may still be at work when the next begins, so each line has its own trace.
    name = key == "ExecStart" && !mains++ ? "start" : key "." number
    print name, (prefix ~ /!/ && prefix !~ /!!/ ? "root" : "own") > users
    words = tracer
    sub(/@/, name, words)
    if (key == "ExecStart") words = words " -D"
    if (sub(/@/, "", prefix) && match(command, /[ \t]+("[^"]*"|'[^']*'|[^ \t]+)/)) {
        word = substr(command, RSTART, RLENGTH)
        command = substr(command, 1, RSTART - 1) substr(command, RSTART + RLENGTH)
        if (has_argv0) words = words " --argv0" word
    }
    return prefix words " " command
}

/^[ \t]*[#;]/ { next }
{ line = line $0 }
sub(/\\$/, " ", line) { next }
{
    sub(/^[ \t]+/, "", line)
    key = value = line
    line = ""
    sub(/[ \t]*=.*/, "", key)
    sub(/^[^=]*=[ \t]*/, "", value)
}
key ~ /^\[/ { in_service = (key ~ /^\[Service\]/) }
in_service && key == "PermissionsStartOnly" { start_only = (value ~ /^(1|yes|true|on)/) }
in_service && key ~ /^Exec(Condition|Start|StartPre|StartPost|Reload|ReloadPost|Stop|StopPost)$/ {
    if (!(key in count)) order[++keys] = key
    if (value == "") count[key] = 0
    else add_each(key, value)
}

END {
    for (at = 1; at <= keys; at++) {
        print order[at] "="
        for (number = 1; number <= count[order[at]]; number++) print order[at] "=" traced(order[at], number)
    }
}
