# The recipe, and what every platform's script needs.
#
# platform.sh adds four steps: check_host changes nothing; begin starts the workloads; finish stops
# them and collects the traces; restore takes away what begin set up, however far that got.

# shellcheck source=settings.sh
. "$(dirname "$0")/settings.sh"

here=$(CDPATH='' cd "$(dirname "$0")" && pwd)
state=$here/state
# A folder for each workload: its traces, its listings and facts.yaml.
found=$state/found

say() { printf '%s\n' "$*" >&2; }

fail() {
    say "error: $1"
    say "  remedy: $2"
    exit 2
}

has() { command -v "$1" > /dev/null; }

# The words that go before a command to trace it into $2.strace. $1 is the kit, as the workload sees it.
# The main program adds -D, which keeps it the process that gets the signals.
tracer() {
    echo "$1/tracer/loader --library-path $1/tracer $1/tracer/strace -f -yy -s 256 -A -o $1/traces/$2.strace"
}

# Words from standard input, as the start of a JSON list.
as_json() { sed 's/[^ ][^ ]*/"&",/g'; }

# Compose and Kubernetes both take $$ for a plain dollar sign.
keep_dollars() { sed 's/\$/$$/g'; }

has_own_tracer() {
    [ "$(uname -s)" = Linux ] && has strace && ldd "$(command -v strace)" > /dev/null 2>&1
}

# A kit holds the tracer, and a folder that any user of the workload can write a trace into.
make_kit() {
    mkdir -m 755 "$1"
    mkdir -m 1777 "$1/traces"
}

# Traces hold the start of every buffer, so only their owner may read them.
make_raw_folder() { [ -d "$here/raw" ] || mkdir -m 700 "$here/raw"; }

# Sets `chosen` to the workloads named, or to all.
choose() {
    for name; do
        case " $workloads " in
        *" $name "*) ;;
        *) fail "there is no workload $name" "name some of: $workloads" ;;
        esac
    done
    # shellcheck disable=SC2034 # platform.sh reads it.
    chosen=${*:-$workloads}
}

recorded() { cat "$state/recorded"; }

# Begins the record of workload $1, which is the image or skill $2 and starts in the folder $3.
# $4 is a JSON list of its image's VOLUME paths, where there is an image.
note_workload() {
    mkdir -p "$found/$1"
    echo "$1" >> "$state/recorded"
    printf "workload: '%s'\ncwd: '%s'\nvolumes: %s\nusers:\n" \
        "$2" "$(printf %s "${3:-/}" | sed "s/'/''/g")" "${4-}" > "$found/$1/facts.yaml"
}

# Trace $2 of workload $1 starts as user $3 and group $4.
note_user() { echo "  $2: {user: $3, group: $4}" >> "$found/$1/facts.yaml"; }

# A health check that the stop cut short leaves half a line.
trim_traces() {
    for trace in "$1"/*.strace; do
        if [ -s "$trace" ] && [ "${trace##*/}" != start.strace ] && [ -n "$(tail -c 1 "$trace")" ]; then
            sed '$d' "$trace" > "$trace.whole"
            mv "$trace.whole" "$trace"
        fi
    done
}
