# Prints each path that a log names beside "Read-only file system", once, and nothing else of the log.

# The first path in the text, or its last if no other name follows that. One in quotes may hold spaces.
function path_in(text, is_first,    found) {
    text = " " text
    while (match(text, /"\/[^"]*"|'\/[^']*'|[ (=`]\/[^ "'`,;()]*/)) {
        found = substr(text, RSTART + 1, RLENGTH - 1)
        text = substr(text, RSTART + RLENGTH)
        if (is_first) break
    }
    # A script's own path stands before the relative one that it could not write.
    if (!is_first && text ~ /[^ ]: [^ ]+: $/) return ""
    sub(/["':\\]+$/, "", found)
    return found
}

{
    at = index(tolower($0), "read-only file system")
    if (!at || count >= 200) next
    before = substr($0, 1, at - 1); after = substr($0, at + 21)
    # GNU tools may use curly quotes.
    gsub(/\342\200[\230\231]/, "'", before)
    # Python, Node.js and Ruby name the file after the error, and most others before it.
    if (match(after, /^(: |, [a-z]+ )\\?["']|^ @ [a-z_]+ - /)) path = substr(after, RLENGTH + 1, 1) == "/" ? path_in(after, 1) : ""
    else path = path_in(before, 0)
    sub(/\/+$/, "", path)
    if (length(path) > 1024 || path ~ /[\001-\037?]/) path = ""
    if (!(path in told)) { told[path] = 1; count++; print path }
}
