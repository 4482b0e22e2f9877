# shellcheck shell=sh disable=SC2154
# Calls $2 with the arguments for the side $1. The holder owns the network, so it takes the flags for that.
share() {
  side=$1 start=$2
  shift 2
  left=$#
  while [ "$left" -gt 0 ]; do
    flag=$1 value="" has_value=yes taker=workload
    shift && left=$((left - 1))
    case $flag in
      -- | [!-]*) break ;;
      -[dPiqt][!=]*)
        set -- "-${flag#-?}" "$@" && left=$((left + 1))
        flag=${flag%"${flag#-?}"} has_value=""
        ;;
      --*=* | -?=*) value=${flag#*=} flag=${flag%%=*} ;;
      -[!-]?*) value=${flag#-?} && flag=${flag%"$value"} ;;
      *)
        case " -d -P -i -q -t $switches " in
          *" $flag "*) has_value="" ;;
          *) value=${1?"$flag has no value"} && shift && left=$((left - 1)) ;;
        esac
        ;;
    esac
    case $flag:$value in
      --name:*) name=$value ;;
      -d:* | --detach:*) is_detached=yes ;;
      --replace:*) replaces=yes ;;
      --restart:*) taker=$side ;;
      # A reverse proxy that reads these needs them on the container that has the address.
      -e:VIRTUAL_* | --env:VIRTUAL_* | -e:LETSENCRYPT_* | --env:LETSENCRYPT_*) if [ "$side" = net ]; then taker=net; fi ;;
      --network:host | --net:host | --net*:container:* | --net*:ns:*)
        fail "the guard would limit all who share the network $value; leave out $flag"
        ;;
      --net*:bridge | --net*:default | --net*:private | --net*:none | --net*:pasta | --net*:slirp4netns) taker=net ;;
      --network:*:* | --net:*:*) taker=net ;;
      --network:* | --net:*) taker=net has_aliases=yes ;;
      -[Pph]:* | --publish*:* | --expose:* | --hostname:* | --domainname:* | --dns*:* | --add-host:*) taker=net ;;
      --net*-alias:* | --ip:* | --ip6:* | --link*:* | --mac-address:* | --sysctl:net.*) taker=net ;;
    esac
    if [ "$taker" = "$side" ]; then
      case $has_value:$flag in
        :*) set -- "$@" "$flag" ;;
        *:--* | *:-[dPiqt]) set -- "$@" "$flag=$value" ;;
        *) set -- "$@" "$flag" "$value" ;;
      esac
    fi
    flag=""
  done
  # What is left is the image and its command.
  if [ "$side" = workload ] && [ -n "${flag-}" ]; then set -- "$@" "$flag"; fi
  while [ "$left" -gt 0 ]; do
    if [ "$side" = workload ]; then set -- "$@" "$1"; fi
    shift && left=$((left - 1))
  done
  "$start" "$@"
}

fail() {
  echo "$0: $1" >&2
  exit 125
}

guarded() { "$engine" ps --quiet --filter "label=sandbox-harden.guard=$guard" "$@"; }

# The guard stays as long as its workload runs, and is kept as long as that is.
tidy() {
  if [ -z "$(guarded --all)" ]; then
    for own in "$guard" "$net"; do "$engine" rm --force "$own"; done
  elif [ -z "$(guarded)" ]; then
    for own in "$guard" "$net"; do "$engine" stop "$own"; done
  fi > /dev/null 2>&1
}

await_guard() {
  tries=300
  until "$engine" exec "$guard" nft list chain inet sandbox_guard ready > /dev/null 2>&1; do
    tries=$((tries - 1))
    if [ "$tries" = 0 ] || [ "$("$engine" inspect --format "{{.State.Running}}" "$guard")" != true ]; then
      "$engine" logs "$guard" >&2
      fail "the egress guard did not start, so the workload was not started"
    fi
    sleep 0.2
  done
}

launch() {
  name="" is_detached="" replaces=""
  share neither : "$@"
  guard=${name:-$workload}-guard net=${name:-$workload}-net
  if [ -n "$name" ] && [ -n "$replaces" ]; then "$engine" rm --force "$name" > /dev/null 2>&1; fi
  if [ -z "$name" ] && { [ -z "$is_detached" ] || [ -n "$(guarded --all)" ]; }; then guard=$guard-$$ net=$net-$$; fi
  [ -z "$(guarded --all)" ] || fail "a container still uses $guard; remove that container first"
  for own in "$guard" "$net"; do
    "$engine" ps --all --quiet --filter "name=^/?$own\$" --filter label=sandbox-harden.role |
      while read -r old; do "$engine" rm --force "$old" > /dev/null; done
  done
  if [ -z "${SANDBOX_GUARD_IMAGE-}" ] && ! "$engine" image inspect "$guard_image" > /dev/null 2>&1; then
    "$engine" build --tag "$guard_image" "$(dirname "$0")/guard" >&2 ||
      fail "the guard has no image; set SANDBOX_GUARD_IMAGE to one with sh, sleep, nft and dnsmasq"
  fi
  # Others find the workload by its name, and now have to reach the holder.
  if [ -n "$name" ] && [ -n "$has_aliases" ]; then set -- --network-alias "$name" "$@"; fi
  share net start_net "$@" > /dev/null || exit
  trap tidy EXIT
  trap "exit 130" INT TERM
  share guard start_guard "$@" > /dev/null || exit
  await_guard
  share workload start_workload "$@"
}
