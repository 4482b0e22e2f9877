# The raw recordings: how one is put together, and which are kept.

# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

# Gives each workload one file for each trace of each replica, with its runs in order.
join_runs() (
    for name in $(recorded); do
        rm -f "$found/$name"/*.strace
        for folder in "$runs/$name"/*; do
            replica=${folder##*/}
            grep -qsxF "$name $replica" "$state/started-twice" || rm -rf "$folder"/2*
            for trace in $(find "$folder" -type f -name '*.strace' -size +0 2> /dev/null | plain_names); do
                joined=$trace
                [ "$replica" = 1 ] || joined=$trace.$replica
                find "$folder" -type f -name "$trace.strace" | sort | while IFS= read -r part; do
                    cat "$part"
                    printf '\001\n'
                done | LC_ALL=C awk -v trace="$trace" -f "$here/join-runs.awk" > "$found/$name/$joined.strace"
                inherit_user "$name" "$trace" "$joined"
            done
        done
    done
)

# The workload could write files of any name beside its traces.
plain_names() { sed -n 's,.*/\([A-Za-z0-9_][A-Za-z0-9_.-]*\)\.strace$,\1,p' | sort -u; }

# Trace $3 of workload $1 starts as its trace $2 does, unless it has a user of its own.
inherit_user() (
    facts=$found/$1/facts.yaml
    ids=$(sed -n "s/^  $2: //p" "$facts")
    [ -z "$ids" ] || grep -qF "  $3: " "$facts" || echo "  $3: $ids" >> "$facts"
)

numbers() (
    for folder in "$raw"/[1-9]*; do
        case ${folder##*/} in *[!0-9]*) ;; *) echo "${folder##*/}" ;; esac
    done
)

last_number() { { echo 0 && numbers; } | sort -n | tail -n 1; }

# Each recording has a hard link to the images that it uses.
drop_unused_images() {
    [ ! -d "$raw/images" ] || find "$raw/images" -type f -links 1 -exec rm -f {} +
}

# Recording $1 has been distilled. One that never was holds the only copy of what it shows, and stays.
keep_only() (
    : > "$raw/$1/.distilled"
    for number in $(numbers); do
        if [ ! -e "$raw/$number/.distilled" ]; then
            say "Kept $raw/$number, which \`stop\` never distilled. Distill it with --recordings, or delete it."
        elif [ "$number" != "$1" ]; then
            rm -rf "${raw:?}/$number"
        fi
    done
    drop_unused_images
)
