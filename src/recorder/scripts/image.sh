# Reads an image: its files, its digest and its users.

# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

engine() { ${DOCKER:-$usual_engine} "$@"; }

inspect() { engine container inspect --format "$2" "$1"; }

check_engine() {
    # shellcheck disable=SC2086 # DOCKER may hold flags.
    set -- ${DOCKER:-$usual_engine}
    has "$1" || fail "$1 is not installed" "install it, or set DOCKER to the command of your engine"
    engine ps > /dev/null 2>&1 ||
        fail "the engine does not answer $1" "start it, or run this as a user who may use it"
}

# Prints the id of a container that never runs, of image $1 and with the flags that follow.
make_idle() (
    source=$1
    shift
    id=$(engine create --network none --entrypoint none "$@" "$source") || exit
    echo "$id" | tee -a "$state/idle"
)

remove_container() { engine rm --force --volumes "$@" > /dev/null 2>&1 || :; }

# Those that a failure left behind.
remove_idle() {
    # shellcheck disable=SC2046 # A list of ids.
    [ ! -s "$state/idle" ] || remove_container $(cat "$state/idle")
}

# Gives workload $1 the files of image $2. They settle the capabilities, and show what the code can call.
keep_image() (
    make_raw_folder
    mkdir -p "$raw/images"
    archive=$raw/images/$(engine image inspect --format '{{.Id}}' "$2" | sed 's/.*://').tar
    idle=$(make_idle "$2")
    if [ ! -e "$archive" ]; then
        engine export "$idle" > "$archive.part"
        mv "$archive.part" "$archive"
    fi
    ln "$archive" "$found/$1/image.tar" 2> /dev/null || cp "$archive" "$found/$1/image.tar"
    for table in passwd group; do
        engine cp "$idle:/etc/$table" - 2> /dev/null | tar -xOf - > "$state/$1.$table" 2> /dev/null || :
    done
    remove_container "$idle"
)

# As a JSON list. The engine takes a relative path from the root.
volumes_of_image() {
    engine image inspect --format '{{json .Config}}' "$1" |
        sed -n 's/.*[{,]"Volumes":{\(\("[^"]*":{},\{0,1\}\)*\)}.*/\1/p' |
        sed 's/:{}//g; s/^"\/*/"\//; s/,"\/*/,"\//g' | { read -r paths || :; printf '[%s]' "$paths"; }
}

# Trace $2 of workload $1 starts as $3, which is USER[:GROUP], by name or number, or empty for root.
note_image_user() (
    ids=$(awk -F: -v wanted="${3:-0}" '
        BEGIN { split(wanted, part, ":"); user = part[1]; group = part[2]; usual = 0 }
        FILENAME ~ /passwd$/ && !seen && ($1 == user || $3 == user) { seen = 1; user = $3; usual = $4 }
        FILENAME ~ /group$/ && $1 == group { group = $3 }
        END { print (user == "root" ? 0 : user), (group == "" ? usual : group == "root" ? 0 : group) }
    ' "$state/$1.passwd" "$state/$1.group")
    case $ids in
    *[!0-9\ ]*) fail "the image of $1 does not know its user $3" "give the user as a number" ;;
    esac
    note_user "$1" "$2" "${ids% *}" "${ids#* }"
)

# An init of the engine's adopts strace, so that an entrypoint that waits for all of its children can
# end. An entrypoint $1 that is itself an init has to stay process 1.
wants_init() {
    case ${1##*/} in
    init | systemd | tini | tini-* | dumb-init | catatonit | s6-svscan | my_init) return 1 ;;
    esac
    [ "${PROCESS_1:-$is_process_1}" = no ]
}
