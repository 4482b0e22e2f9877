# Reads running containers, for `collect`. The platform's collector.sh says which are a workload's.
# shellcheck disable=SC2154 # `collect` sets the folder `work`, and the `workload` that is being read.

# One question to the engine, about these containers. The answer holds no environment and no command.
# It leaves in `containers`: ID NAME STATE STARTED ENDED PID FILTER USER APPARMOR ROOT NETWORK ROLE SERVICE IPC.
survey() {
    : > "$work/containers"
    : > "$work/mounts"
    [ $# -gt 0 ] || return 0
    # A container may have gone since it was listed, so a failure is no error.
    # shellcheck disable=SC2016 # A template of the engine.
    engine container inspect --format '{{$id := .ID}}container {{.ID}} {{.Name}} {{.State.Running}}
{{- " "}}{{json .State.StartedAt}} {{json .State.FinishedAt}} {{.State.Pid}} ={{.Config.User}} ={{.AppArmorProfile}}
{{- " "}}{{.HostConfig.ReadonlyRootfs}} ={{.HostConfig.NetworkMode}}
{{- " ="}}{{range .Args}}{{if eq . "sandbox-guard" "hold"}}{{.}}{{end}}{{end}}
{{- " ="}}{{with .Config.Labels}}{{if ne (index . "com.docker.compose.oneoff") "True"}}
{{- or (index . "sandbox-harden.replica-of") (index . "com.docker.compose.service")}}{{end}}{{end}}
{{- " ="}}{{.HostConfig.IpcMode}} {{json .HostConfig.SecurityOpt}}
{{range .Mounts}}mount	{{$id}}	{{.Type}}	{{.RW}}	{{.Source}}	{{println .Destination}}{{end}}
{{- range $path, $options := .HostConfig.Tmpfs}}mount	{{$id}}	tmpfs	{{$options}}		{{println $path}}{{end}}
{{- "workdir"}}	{{$id}}				{{.Config.WorkingDir}}' "$@" | WORK=$work awk '
        $1 == "container" {
            filter = /SCMP_ACT_LOG/ ? "yes" : /"seccomp=[^{]/ && !/"seccomp=unconfined/ ? "in-a-file" : "no"
            for (at = 3; at <= 14; at++) { gsub(/^[=\/]|"/, "", $at); if ($at == "") $at = "-" }
            print $2, $3, $4, $5, $6, $7, filter, $8, $9, $10, $11, $12, $13, $14 > (ENVIRON["WORK"] "/containers")
        }
        /^(mount|workdir)\t/ { print > (ENVIRON["WORK"] "/mounts") }'
}

seconds() { date -d "$1" +%s 2> /dev/null || echo 0; }

# From lines of WORKLOAD and ID. The words after those that `collect` knows are: PID ROOT GUARD IPC.
describe_replicas() {
    cat > "$work/owners"
    awk 'FILENAME ~ /owners$/ { owner[$2] = $1; next }
        { line[$1] = $0; id[$1] = id[$2] = $1 }
        END {
            for (one in line) {
                $0 = line[one]
                network[one] = sub(/^container:/, "", $11) ? id[$11] : one
                if ($12 == "sandbox-guard") guard[network[one]] = one
            }
            for (one in owner) print owner[one], line[one], (network[one] in guard ? guard[network[one]] : "-")
        }' "$work/owners" "$work/containers" | sort -k 1,1 -k 3,3 |
        while read -r owner id name runs started ended pid filter user profile root _ _ _ ipc guard; do
            case $started in 0001-*) continue ;; esac
            if [ "$runs" = true ]; then ended=-; else ended=$(seconds "$ended"); fi
            # Podman reports the path that it read the filter from, and keeps the filter itself elsewhere.
            if [ "$filter" = in-a-file ] && grep -qs SCMP_ACT_LOG "$(inspect "$id" '{{.OCIConfigPath}}')"; then filter=yes; fi
            case ${user%%:*} in - | 0 | root) any_user=yes ;; *) any_user=no ;; esac
            # An engine's own profile is every container's.
            case $profile in sandbox-harden-*) ;; *) profile=- ;; esac
            echo "$owner $name $(seconds "$started") $ended $id $filter $any_user - $profile $pid $root $guard $ipc"
        done
}

read_replica() {
    started=$3 ended=$4 id=$5 is_readonly=${11} guard=${12} ipc=${13} root=/proc/${10}/root
    # The pid is of the engine's host, which may not be this one.
    if ! grep -qs "$id" "/proc/${10}/cgroup" || [ ! -d "$root/" ]; then root=''; fi
    questions=50
    awk -F '\t' -v id="$id" '$2 == id && $6 != "" { print $1, $6 }' "$work/mounts"
    # Podman writes a user that the image lacks into these.
    if [ "$usual_engine" = podman ] && [ "$7" = no ]; then printf 'mount /etc/%s\n' passwd group; fi
    read_changes
    read_mounts
    read_refusals
    read_guard
}

# Sets `mark` to a slash if the path $1 is a folder. Fails if that cannot be told.
folder_mark() {
    mark=''
    if [ -n "$root" ] && { [ "$own_uid" = 0 ] || [ -e "$root$1" ]; }; then
        if [ -d "$root$1" ] && [ ! -L "$root$1" ]; then mark=/; fi
        return
    fi
    # Without root only the engine can tell, by the first entry of an archive, which is not kept.
    [ "$questions" -gt 0 ] || return 1
    questions=$((questions - 1))
    if [ "$(engine cp "$id:$1" - 2> /dev/null < /dev/null | head -c 8192 | tar -tvf - 2> /dev/null | head -c 1)" = d ]; then mark=/; fi
}

read_changes() {
    if [ "$is_readonly" = true ]; then
        echo "silent filesystem under a read-only root a refused write shows only if the workload logs it"
        return
    fi
    if ! engine container diff "$id" > "$work/$id.diff"; then
        echo "unread filesystem the engine did not list its changes"
        return
    fi
    echo "watched filesystem"
    awk -f "$here/changes.awk" "$work/$id.diff" | while IFS= read -r change; do
        case $change in
        'modified '*)
            if folder_mark "${change#* }"; then
                printf 'changed %s%s\n' "${change#* }" "$mark"
            else
                echo "unread filesystem too many files were changed to ask the engine about each: run collect as root"
            fi
            ;;
        *) printf '%s\n' "$change" ;;
        esac
    done | conceal | uniq
}

# The engine does not list what changes in a mount. One that only this workload can write is searched.
read_mounts() {
    {
        awk -F '\t' -v id="$id" -v workload="$workload" '
            FILENAME ~ /owners$/ { split($0, word, " "); if (word[1] "" == workload) is_own[word[2]] = 1; next }
            $1 != "mount" || $4 ~ /^false$|(^|,)ro(,|$)/ { next }
            $2 == id { kind[$6] = $3; source[$6] = $5 }
            !($2 in is_own) && $5 != "" { is_shared[$5] = 1 }
            END { for (path in kind) print (kind[path] == "bind" || source[path] in is_shared ? "shared" : "own"), path }
        ' "$work/owners" "$work/mounts" | sort
        if ! grep -q "^mount	$id	.*	/dev/shm\$" "$work/mounts"; then
            case $ipc in private | shareable) echo own /dev/shm ;; none) ;; *) echo shared /dev/shm ;; esac
        fi
    } | while read -r whose path; do
        : > "$work/$id.found"
        if [ "$whose" != own ] || ! search_mount "$path" > "$work/$id.found"; then printf 'unseen %s\n' "$path"; fi
        sed 's/^/wrote 	/' "$work/$id.found" | conceal
    done
}

# What the engine put there is older than the container's start.
search_mount() {
    searched=$1
    # A path that leads through a symlink could end among the host's own files.
    [ -n "$root" ] && cut -d ' ' -f 5 "${root%/root}/mountinfo" | grep -qxF -e "$searched" || return 1
    set --
    awk -F '\t' -v id="$id" '$1 == "mount" && $2 == id { print $6 }' "$work/mounts" > "$work/$id.inner"
    while IFS= read -r inner; do
        case $inner in "$searched"/*) set -- "$@" -path "$root$inner" -prune -o ;; esac
    done < "$work/$id.inner"
    changed_after "$root" "$searched" "$((started + 1))" "$@"
}

read_refusals() {
    if [ "$is_readonly" = true ] && ! engine logs --tail 1 "$id" > /dev/null 2>&1; then
        echo "unread filesystem the engine does not give its log"
    fi
    engine logs --tail 100000 "$id" 2>&1 | refused_paths | while IFS= read -r path; do
        [ -z "$path" ] || folder_mark "$path" || :
        printf 'refused \t%s\n' "${path:+$path$mark}"
    done | conceal
}

read_guard() {
    if [ "$guard" = - ]; then
        echo "silent egress it has no guard to log its traffic"
    elif [ "$ended" = - ] && ! grep -q "^$guard [^ ]* true " "$work/containers"; then
        echo "unread egress its guard is down: start it"
    else
        { engine logs "$guard" 2>&1 || echo unreadable; } | awk '
            $0 == "unreadable" { is_unread = 1 }
            /^sandbox-guard: (refused|logged|resolved) / && !told[$0]++ { print "guard", $0 }
            END { print is_unread ? "unread egress the engine did not give its guard'"'"'s log" : "watched egress" }'
    fi
}
