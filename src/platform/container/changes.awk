# Cuts the output of `docker diff` down to what was written. A tab stands before the part of a path that is new.
#
# The engine also lists each folder above a change, so only an entry with none below it counts.
# It does not say whether a modified one is a file or a folder.

function parent(path) { sub(/\/[^\/]*$/, "", path); return path }

function tell_added(path, old) {
    if (path == old || path in told) return
    tell_added(parent(path), old)
    told[path] = 1
    print "added " old "\t" substr(path, length(old) + 1)
}

/^[ACD] \// && !/\t/ {
    path = substr($0, 3)
    kind[path] = $1; order[++count] = path; has_entries[parent(path)] = 1
}

END {
    for (at = 1; at <= count; at++) {
        path = order[at]
        if (path in has_entries) continue
        if (kind[path] == "C") { print "modified " path; continue }
        old = group = parent(path)
        while (old in kind && kind[old] == "A") { group = old; old = parent(old) }
        # A cache may hold millions of files, and a few of them say as much.
        if (++size[group] > 50) continue
        if (kind[path] == "A") tell_added(path, old)
        else print "changed " old "\t" substr(path, length(old) + 1)
    }
}
