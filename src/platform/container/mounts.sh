# Lists what is mounted into a container, as `tar -tv` does: owners and modes, and never a file's content.

# shellcheck source=image.sh
. "$(dirname "$0")/image.sh"

# Prints the files at the path $2 of container $1, under the paths that it sees them at.
list_path() {
    # The archive names each file from the path's own folder.
    engine cp "$1:$2" - 2> /dev/null | tar --numeric-owner -tvf - 2> /dev/null | TARGET=${2#/} awk '
        BEGIN { target = ENVIRON["TARGET"]; own = target; sub(/.*\//, "", own) }
        NR > 200000 { exit }
        { at = index($0, " " own "/"); if (!at) at = length($0) - length(own) }
        { print substr($0, 1, at) target substr($0, at + 1 + length(own)) }'
}

# The engine makes /run/secrets itself, so that folder is listed whole.
list_mounts() {
    inspect "$1" '{{range .Mounts}}{{if ne .Type "tmpfs"}}{{.Source}}|{{println .Destination}}{{end}}{{end}}' |
        sed 's,.*|/run/secrets/.*,|/run/secrets,' | sort -u -t '|' -k 2 | while IFS='|' read -r source target; do
        case $source in / | /proc | /proc/* | /sys | /sys/* | /dev | /dev/* | *.sock) continue ;; esac
        [ -z "$target" ] || list_path "$1" "$target"
    done
}

# Podman mounts a secret only as the container starts, so its line is made from the --secret flag $1.
list_podman_secret() {
    printf '%s\n' "$1" | awk -F, '{
        set["mode"] = "444"
        for (at = 1; at <= NF; at++) {
            sign = index($at, "=")
            set[sign ? substr($at, 1, sign - 1) : "source"] = substr($at, sign + 1)
        }
        if (set["type"] == "env") exit
        path = "target" in set ? set["target"] : set["source"]
        if (!sub(/^\//, "", path)) path = "run/secrets/" path
        split("--- --x -w- -wx r-- r-x rw- rwx", letters, " ")
        mode = "00" set["mode"]
        for (at = length(mode) - 2; at <= length(mode); at++) shown = shown letters[substr(mode, at, 1) + 1]
        printf "-%s %d/%d 0 1970-01-01 00:00 %s\n", shown, set["uid"], set["gid"], path
    }'
}
