# shellcheck shell=sh
# The egress guard. It filters the network namespace that it shares with the workload.
# Arguments: hold; or enforce or audit, then each HOST[:PORTS][/PROTOCOL] and lookup:NAME.
#
# nftables lets out the approved addresses, and sends each lookup through a relay to a resolver that
# knows only the approved names and adds their addresses to the rules. Each nameserver has such a
# pair. The resolver marks what it sends on, which takes NET_ADMIN, so no workload can pose as it.
set -efu
unset SANDBOX_GUARD_SCRIPT
mode=$1
shift
table="inet sandbox_guard"
mark=0x5347 refuser=61052 first_relay=61053 own_ports=61052-61307
canary=ready.sandbox-guard.invalid
# An address stays open for one to two periods after its name last had it.
period=${SANDBOX_GUARD_SECONDS:-600}
rules="" options="" routes="" searched="" names="" suffixes="" resolvers=""
resolves_any="" has_wide_resolver=""

say() { echo "sandbox-guard: $*"; }
add() { rules="$rules
add $1 $table $2"; }
load() { batch=$rules rules="" && echo "${1-} $batch" | nft -f -; }
has_chain() { nft "list chain $table $1" > /dev/null 2>&1; }
list() { for set; do nft --numeric --stateless "list set $table $set" || :; done; }
# nft asks the resolver, and then fails or checks a rule that it never adds.
look_up() { RES_OPTIONS="timeout:1 attempts:1" nft --check "add rule $table out $1 daddr \"$2\"" 2> /dev/null; }
family_of() { case $1 in *:*) ip=ip6 ;; *) ip=ip ;; esac; }
is_in() { case " $2 " in *" $1 "*) ;; *) return 1 ;; esac; }
has_routes() { { read -r _ && read -r _; } < /proc/net/route; }
add_sets() { add set "ip.$1 { type ipv4_addr$2 }" && add set "ip6.$1 { type ipv6_addr$2 }"; }
add_to() { family_of "$2" && add element "$ip.$1 { $2 }"; }

# A lookup that finds no resolver gets no error, so that its sender asks again.
add_replies() {
  add rule "out meta l4proto { 1, 58 } ct state related ct protocol 17 ct reply proto-src $own_ports drop"
  add rule "out ct state established,related accept"
}

# Nothing leaves until the rules are loaded. Of two containers that start at once, the first does this.
close() {
  add chain "zones { type filter hook output priority raw; }"
  add chain "lookups { type nat hook output priority -110; }"
  add rule "lookups udp dport 53 redirect to :$first_relay"
  add chain "out { type filter hook output priority 0; policy drop; }"
  add_replies
  add rule "out ip daddr != 127.0.0.11 fib daddr type local accept"
  problem=$(load "create table $table;" 2>&1) || has_chain out || { say "error: $problem" && exit 1; }
  rules=""
}

# The resolver of Docker asks its own nameservers from inside this namespace, where its packets look
# like those of the workload. One lookup of a random name, which is let nowhere, shows who they are.
find_nameservers_of_docker() {
  read -r random < /proc/sys/kernel/random/uuid
  label=${random%%-*} bytes=0x
  rest=$label
  while [ -n "$rest" ]; do bytes=$bytes$(printf %x "\"$rest") rest=${rest#?}; done
  probe="udp length > 20 @th,168,64 $bytes"
  add rule "zones $probe ct original zone set 2"
  add rule "out $probe ip daddr 127.0.0.11 accept"
  add rule "out $probe add @engine { meta skuid }"
  for ip in ip ip6; do add rule "out $probe add @$ip.nameservers { $ip daddr } reject"; done
  load "insert rule $table lookups $probe accept;"
  look_up ip "$label.invalid." || :
}

# Sets `lower`. Host names match in either case.
to_lower() {
  lower="" rest=$1 pairs=AaBbCcDdEeFfGgHhIiJjKkLlMmNnOoPpQqRrSsTtUuVvWwXxYyZz
  while [ -n "$rest" ]; do
    letter=${rest%"${rest#?}"} rest=${rest#?}
    case $letter in [[:upper:]]) letter=${pairs#*"$letter"} && letter=${letter%"${letter#?}"} ;; esac
    lower=$lower$letter
  done
}

# The workload may be able to write these two files, so they are read once, before it starts.
note_surroundings() {
  add_sets nameservers "; flags dynamic;"
  add set "engine { type uid; flags dynamic; }"
  own=""
  while read -r key value _ || [ -n "$key" ]; do
    if [ "$key" = nameserver ]; then own="$own ${value%\%*}"; fi
  done < /etc/resolv.conf
  for server in ${own:-127.0.0.1}; do add_to nameservers "$server"; done
  if is_in 127.0.0.11 "$own"; then find_nameservers_of_docker; fi
  while read -r address aliases || [ -n "$address" ]; do
    case $address in [0-9a-fA-F:]*) ;; *) continue ;; esac
    to_lower "${aliases%%#*}"
    for alias in $lower; do
      if is_in "$alias" "$names"; then
        add_sets "hosts.$alias" ";"
        add_to "hosts.$alias" "${address%\%*}"
      fi
    done
  done < /etc/hosts
  add chain noted
  load
}

# The addresses of a domain, with a chain for its ports. The resolver fills two generations of them.
add_domain() {
  if is_in "$1" "$names $suffixes"; then return; fi
  add chain "to.$1"
  for kind in hosts even odd; do
    case $kind in hosts) add_sets "$kind.$1" ";" ;; *) add_sets "$kind.$1" "; size 4096;" ;; esac
    for ip in ip ip6; do add rule "approved $ip daddr @$ip.$kind.$1 jump to.$1"; done
  done
  set=inet#sandbox_guard#ip
  options="$options --nftset=/$1/4#$set.even.$1,4#$set.odd.$1,6#${set}6.even.$1,6#${set}6.odd.$1"
}

add_name() {
  add_domain "$1"
  is_in "$1" "$names" || names="$names $1"
}

approve() {
  case $1 in
    "lookup:*") resolves_any=yes && return ;;
    lookup:*/*) ;;
    lookup:*[!0-9-]*) add_name "${1#*:}" && return ;;
  esac
  host=$1 protocols="6, 17, 132" ports="" service=""
  case $host in
    */tcp) protocols=6 ;;
    */udp) protocols=17 ;;
    */sctp) protocols=132 ;;
    */icmp) protocols="1, 58" ;;
  esac
  case $host in */[a-z]*) host=${host%/*} service="meta l4proto { $protocols }" ;; esac
  case $host in
    \[*) ports=${host##*:} host=${host%]*} && host=${host#?} ;;
    *:*:*) ;;
    *:*) ports=${host#*:} host=${host%:*} ;;
  esac
  if [ -n "$ports" ]; then service="meta l4proto { $protocols } th dport $ports"; fi
  ports=${ports:-0-65535} is_resolver=""
  if [ "${ports%-*}" -le 53 ] && [ "${ports#*-}" -ge 53 ] && [ "$protocols" != "1, 58" ]; then is_resolver=yes; fi
  family_of "$host"
  case $ip:$host in
    # A pattern stands for every name under the labels that follow its last star.
    *\**) domain=${host##*\*} && domain=${domain#*.} && add_domain "$domain" && suffixes="$suffixes $domain" ;;
    ip:*[!0-9./]*) domain=$host && add_name "$host" ;;
    *) domain="" ;;
  esac
  if [ -n "$domain" ]; then add rule "to.$domain $service accept"; else add rule "approved $ip daddr $host $service accept"; fi
  if [ -z "$is_resolver" ]; then return; fi
  if [ -n "$domain" ] || [ "${host%/*}" != "$host" ]; then has_wide_resolver=yes; else resolvers="$resolvers $host"; fi
}

# The resolver puts an answer in the sets of the longest domain that fits, so that one takes the
# ports of the patterns above it. A name without such a pattern has no subdomains.
route_lookups() {
  refusal="127.0.0.1#$refuser"
  for suffix in $suffixes; do routes="$routes /*.$suffix/"; done
  for domain in $names $suffixes; do
    has_subdomains=$resolves_any
    for suffix in $suffixes; do
      case $domain in *".$suffix") add rule "to.$domain jump to.$suffix" ;; esac
      case .$domain in *".$suffix") has_subdomains=yes ;; esac
    done
    if ! is_in "$domain" "$names"; then continue; fi
    routes="$routes /$domain/"
    if [ -z "$has_subdomains" ]; then options="$options --server=/*.$domain/$refusal"; fi
  done
  if [ -n "$resolves_any" ]; then routes="$routes /#/"; else options="$options --server=/#/$refusal"; fi
}

# Conntrack knows a flow by its ports, which the resolver and the workload draw from one range. In
# one zone, each would inherit what was decided for the other.
intercept() {
  add rule "zones meta mark $mark ct original zone set 1"
  lookup="meta l4proto { 6, 17 } th dport 53 meta mark != $mark" relay=$first_relay
  for server in $servers; do
    family_of "$server"
    add rule "lookups $ip daddr $server $lookup redirect to :$relay"
    add rule "lookups ip daddr 127.0.0.1 meta l4proto { 6, 17 } th dport $((relay + 1)) ct mark set $mark"
    relay=$((relay + 2))
  done
  if [ -n "$has_wide_resolver" ] && [ -z "$resolves_any" ]; then
    add rule "lookups $lookup fib daddr type != local redirect to :$first_relay"
  fi
}

# dnsmasq shares its ports with whoever asks. A workload that took one could give Docker a false
# answer, which would open any address. Only cgroup v2 tells the sockets of root apart.
keep_own_ports() {
  while read -r key id _; do if [ "$key" = Gid: ]; then group=$id; fi; done < /proc/self/status
  add rule "zones oif lo meta l4proto { 6, 17 } th sport $own_ports meta skgid != $group drop"
  case $(list engine) in *elements*) add rule "zones ip saddr 127.0.0.11 meta l4proto 17 meta skuid != @engine drop" ;; esac
  if [ ! -e /sys/fs/cgroup/cgroup.controllers ]; then return; fi
  add chain receivers
  for level in 0 1 2 3 4 5 6 7 8 9 10 11 12; do add rule "receivers socket cgroupv2 level $level \".\" accept"; done
  add rule "receivers drop"
  add rule "in iif lo udp dport $own_ports jump receivers"
}

# From 2.92 on, dnsmasq routes a DS query by its parent domain, and so would let a label out. The
# type follows the name, which ends in a zero or a pointer, at any offset.
refuse_ds_queries() {
  case $(dnsmasq --version) in "Dnsmasq version 2."[0-8][0-9][!0-9]* | "Dnsmasq version 2.9"[01]*) return ;; esac
  add chain ds
  offset=160
  while [ "$offset" -le 2680 ]; do
    add rule "ds @th,$offset,24 0x2b drop"
    add rule "ds @th,$offset,32 & 0xc000ffff == 0xc000002b drop"
    offset=$((offset + 8))
  done
  add rule "zones meta mark $mark th dport 53 jump ds"
}

add_filter() {
  add_replies
  add rule "out meta mark $mark accept"
  # The resolver of Docker also listens on a port that is not 53.
  add rule "out ip daddr 127.0.0.11 reject"
  add rule "out ip saddr 127.0.0.11 reject"
  add rule "out fib daddr type local accept"
  add rule "out icmpv6 type { 133, 135, 136, 143 } accept"
  add rule "out jump approved"
  # Conntrack takes a datagram for a reply only from the same port, and only for 30 seconds.
  add_sets callers " . inet_service; flags dynamic; timeout 10m; size 65535;"
  add_sets refused " . inet_proto . inet_service; flags dynamic; timeout 10m; size 1024;"
  for ip in ip ip6; do
    add rule "in iif != lo ct direction original update @$ip.callers { $ip saddr . udp sport }"
    add rule "out $ip daddr . udp dport @$ip.callers accept"
    add rule "out meta l4proto { 6, 17, 132 } add @$ip.refused { $ip daddr . meta l4proto . th dport }"
    add rule "out meta l4proto { 1, 58 } add @$ip.refused { $ip daddr . meta l4proto . th dport & 0 }"
  done
  if [ "$mode" = audit ]; then add rule "out accept"; fi
  add rule "out meta l4proto 6 reject with tcp reset"
  add rule "out reject"
}

serve() {
  while :; do
    dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --user= --group= --log-facility=- \
      --listen-address=127.0.0.1 --bind-interfaces --no-resolv --no-hosts --cache-size=0 \
      --dns-forward-max=2048 "$@" || sleep 1
  done
}

# Only what is refused is logged, and by a process of its own, so that a flood of it holds up no answer.
# shellcheck disable=SC2086
serve_all() {
  serve --port=$refuser --address=/#/ --log-queries &
  if [ "$mode" = audit ]; then options="$options --log-queries=extra"; fi
  over_ipv6="" relay=$first_relay
  while read -r address _; do
    if [ "$address" = 00000000000000000000000000000001 ]; then over_ipv6=--listen-address=::1; fi
  done < /proc/net/if_inet6 || :
  for server in $servers; do
    upstream=""
    for route in $routes; do upstream="$upstream --server=$route$server"; done
    serve --port=$relay $over_ipv6 --server=127.0.0.1#$((relay + 1)) &
    serve --port=$((relay + 1)) --conntrack --max-ttl="$period" --address=/$canary/127.0.0.1 $options $upstream &
    relay=$((relay + 2))
  done
}

is_a_search_for_an_approved_name() {
  for domain in $searched; do
    if is_in "${1%."$domain"}" "$names $canary"; then return; fi
  done
  return 1
}

say_once() {
  if is_in "<$1>" "$told"; then return; fi
  if [ ${#told} -gt 8192 ]; then told=""; fi
  told="$told <$1>"
  say "$1"
}

report_lookups() {
  last="" told=""
  while read -r key values; do
    case $key in search | domain) searched="$searched $values" ;; esac
  done < /etc/resolv.conf
  while read -r line; do
    # shellcheck disable=SC2086
    set -- ${line#*]: } "" "" "" "" "" ""
    case $1:$3:$6 in
      query\[*) is_a_search_for_an_approved_name "$2" || say_once "refused lookup $2" ;;
      [0-9]*:reply:NXDOMAIN | [0-9]*:reply:NODATA* | [0-9]*:reply:SERVFAIL | [0-9]*:reply:REFUSED) ;;
      [0-9]*:reply:*)
        # The first record of an answer has the name that was asked for.
        if [ "$1 $2" != "$last" ]; then last="$1 $2" asked=$4; fi
        case $6 in *[!0-9a-f.:]*) say_once "resolved $asked" ;; *) say_once "resolved $asked $6" ;; esac
        ;;
      *:error* | dnsmasq::* | FAILED:*) echo "$line" >&2 ;;
    esac
  done
}

report_connections() {
  listed=$(list ip.refused ip6.refused)
  before=$reported reported=""
  # shellcheck disable=SC2086
  set -- $listed
  while [ $# -ge 5 ]; do
    case $2$4:$3 in
      ..:6) protocol=tcp ;;
      ..:17) protocol=udp ;;
      ..:132) protocol=sctp ;;
      ..:1 | ..:58) protocol=icmp ;;
      *) shift && continue ;;
    esac
    reported="$reported $protocol,$1,${5%,}"
    is_in "$protocol,$1,${5%,}" "$before" || say "$outcome $protocol $1 ${5%,}"
    shift 5
  done
}

# Empties one generation. A name in use is looked up again, since a program may keep its address for good.
expire_addresses() {
  case $generation in even) generation=odd ;; *) generation=even ;; esac
  for domain in $names $suffixes; do
    held=$(list "ip.$generation.$domain" "ip6.$generation.$domain")
    nft "flush set $table ip.$generation.$domain; flush set $table ip6.$generation.$domain"
    case $held in *"elements = "*) is_in "$domain" "$used" || used="$used $domain" ;; esac
    if ! is_in "$domain" "$used" || ! is_in "$domain" "$names"; then continue; fi
    for ip in ip ip6; do look_up $ip "$domain" || :; done
  done
}

set_health() {
  if [ "$1" = "$health" ]; then return; fi
  health=$1
  add chain ready
  if [ "$1" = ready ]; then load; else rules="$rules; delete chain $table ready" && load; fi
  say "$1"
}

check_health() {
  if [ -n "$had_routes" ] && ! has_routes; then
    set_health "error: the network is gone, since its owner was restarted alone; restart the guard and the workload"
  elif look_up ip "$canary."; then
    set_health ready
  elif ! has_chain approved; then
    close
    say "error: the rules were removed"
    exit 1
  elif [ "$health" != starting ]; then
    set_health "error: the resolver does not answer"
  fi
}

# Only the first network namespace has this file. There, these rules would cut off the whole host.
if [ -e /proc/sys/net/core/netdev_max_backlog ]; then
  say "error: this is the network of the host"
  exit 1
fi
close
if [ "$mode" = hold ]; then
  trap "exit 0" TERM INT
  while :; do sleep 86400 & wait $!; done
fi

health="" had_routes="" outcome=refused
set_health starting
if has_routes; then had_routes=yes; fi
if [ "$mode" = audit ]; then outcome=logged resolves_any=yes; fi
add chain approved
add chain "in { type filter hook input priority 0; }"
for destination; do approve "$destination"; done
route_lookups
if ! has_chain noted; then (rules="" && note_surroundings); fi
# Where any name may be looked up, a resolver that is approved can be asked as it is.
if [ -n "$resolves_any" ] && [ -z "$names$suffixes" ]; then resolvers=""; fi
servers=""
for word in $(list ip.nameservers ip6.nameservers) $resolvers; do
  case $word in *.*.*.* | *:*:*) is_in "${word%,}" "$servers" || servers="$servers ${word%,}" ;; esac
done
intercept
keep_own_ports
if [ -z "$resolves_any" ]; then refuse_ds_queries; fi
add_filter
# The sets stay, so a restart of the guard closes no address that the workload still knows.
load "flush table $table;"
serve_all 2>&1 | report_lookups &

reported="" used="" generation=even waited=0 pause=0.2
trap "report_connections; exit 0" TERM INT
while :; do
  sleep $pause &
  wait $!
  check_health
  if [ "$health" = starting ]; then continue; fi
  report_connections
  pause=2 waited=$((waited + 2))
  if [ "$waited" -ge "$period" ]; then waited=0 && expire_addresses; fi
done
