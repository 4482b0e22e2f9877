# shellcheck shell=sh
# The egress guard. It owns the network namespace that the workload joins.
# Arguments: enforce or audit, then each approved destination as HOST[:PORTS][/PROTOCOL].
set -efu
mode=$1
shift
table="inet sandbox_guard"
# A lookup goes through a relay to a resolver that knows only the approved names. The resolver marks
# its own packets, which takes NET_ADMIN, so no user that the workload becomes can pose as it.
# There is one pair for the nameservers of the container, and one for those that Docker forwards to.
own=61053 forwarded=61055 mark=0x5347
# An address stays open for one to two periods after its name last had it.
period=${SANDBOX_GUARD_SECONDS:-600}
rules="" options="" routes="" nameservers="" external="" searched=""
names="" suffixes="" asks_a_resolver=""

say() { echo "sandbox-guard: $*"; }
add() { rules="$rules add $1 $table $2;"; }
list() { for set; do nft --numeric --stateless "list set $table $set" || :; done; }
# nft asks the resolver, and then fails or checks a rule that it never adds.
look_up() { nft --check "add rule $table out $1 daddr \"$2\"" 2> /dev/null || :; }
family_of() { case $1 in *:*) ip=ip6 ;; *) ip=ip ;; esac; }
is_in() { case " $2 " in *" $1 "*) ;; *) return 1 ;; esac; }
forward() { routes="$routes --server=$1"; }
load() { echo "add table $table; delete table $table; add table $table; $rules" | nft -f -; rules=""; }

# Two generations of the addresses of a domain, which the resolver fills, and a chain for its ports.
add_domain() {
  if is_in "$1" "$names $suffixes"; then return; fi
  add chain "to.$1"
  sets=""
  for set in even.ip odd.ip even.ip6 odd.ip6; do
    case $set in *6) version=6 ;; *) version=4 ;; esac
    add set "$set.$1 { type ipv${version}_addr; size 4096; }"
    add rule "approved ${set#*.} daddr @$set.$1 jump to.$1"
    sets="$sets,$version#inet#sandbox_guard#$set.$1"
  done
  options="$options --nftset=/$1/${sets#,}"
}

add_address() {
  family_of "$1"
  add rule "approved $ip daddr $1 $service accept"
}

add_name() {
  add_domain "$1"
  names="$names $1"
  add rule "to.$1 $service accept"
  while read -r address aliases; do
    case $address in [0-9a-f:]*) for alias in ${aliases%%#*}; do
      if [ "$alias" = "$1" ]; then add_address "$address"; fi
    done ;; esac
  done < /etc/hosts
}

# A pattern stands for every name under the labels that follow its last star.
add_pattern() {
  suffix=${1##*\*}
  suffix=${suffix#*.}
  add_domain "$suffix"
  suffixes="$suffixes $suffix"
  add rule "to.$suffix $service accept"
}

approve() {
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
  if [ "$ports" = 53 ]; then asks_a_resolver=yes; fi
  case $host in
    *\**) add_pattern "$host" ;;
    *:*) add_address "$host" ;;
    *[!0-9./]*) add_name "$host" ;;
    *) add_address "$host" ;;
  esac
}

# The resolver puts an answer in the sets of the longest domain that fits, so that one takes the
# ports of the patterns above it. A name without such a pattern has no subdomains.
route_lookups() {
  for suffix in $suffixes; do forward "/*.$suffix/"; done
  for domain in $names $suffixes; do
    is_under_a_pattern=""
    for suffix in $suffixes; do
      case $domain in *".$suffix") add rule "to.$domain jump to.$suffix" && is_under_a_pattern=yes ;; esac
    done
    if ! is_in "$domain" "$names"; then continue; fi
    forward "/$domain/"
    if [ -z "$is_under_a_pattern" ] && ! is_in "$domain" "$suffixes" && [ "$mode" = enforce ]; then
      options="$options --address=/*.$domain/"
    fi
  done
  # An approved resolver would be of no use if it knew no name.
  if [ "$mode" = audit ] || { [ -n "$asks_a_resolver" ] && [ -z "$names$suffixes" ]; }; then
    forward ""
  else
    options="$options --address=/#/"
  fi
}

# After a reboot the engine does not wait for the guard to be ready, so nothing leaves until it is.
close() {
  add chain "out { type filter hook output priority 0; policy drop; }"
  add rule "out ct state established,related accept"
  add rule "out ip daddr != 127.0.0.11 fib daddr type local accept"
  load
}

# The resolver of Docker asks its own nameservers from inside this namespace, where its packets look
# like those of the workload. One lookup of a random name, which is let nowhere, shows who they are.
find_external_nameservers() {
  read -r random < /proc/sys/kernel/random/uuid
  label=${random%%-*} bytes=0x
  rest=$label
  while [ -n "$rest" ]; do bytes=$bytes$(printf %x "\"$rest") rest=${rest#?}; done
  probe="out udp length > 20 @th,168,64 $bytes"
  add set "asked4 { type ipv4_addr; flags dynamic; }"
  add set "asked6 { type ipv6_addr; flags dynamic; }"
  add rule "$probe ip daddr 127.0.0.11 accept"
  add rule "$probe add @asked4 { ip daddr } reject"
  add rule "$probe add @asked6 { ip6 daddr } reject"
  echo "$rules" | nft -f -
  rules=""
  (export RES_OPTIONS="timeout:1 attempts:1" && look_up ip "$label.invalid.")
  for word in $(list asked4 asked6); do
    case $word in *.*.*.* | *:*:*) external="$external ${word%,}" ;; esac
  done
}

# Sends lookups at these nameservers to the relay on the port $1.
intercept() {
  for server in $2; do
    family_of "$server"
    lookup="$ip daddr ${server%\%*} meta l4proto { 6, 17 } th dport 53"
    add rule "lookups $lookup meta mark != $mark redirect to :$1"
  done
  add rule "lookups ip daddr 127.0.0.1 meta l4proto { 6, 17 } th dport $(($1 + 1)) ct mark set $mark"
}

add_filter() {
  add chain "lookups { type nat hook output priority -110; }"
  intercept $own "$nameservers"
  intercept $forwarded "$external"
  add chain "out { type filter hook output priority 0; policy drop; }"
  add rule "out ct state established,related accept"
  add rule "out meta mark $mark accept"
  # The resolver of Docker also listens on a port that is not 53.
  add rule "out ip daddr 127.0.0.11 reject"
  add rule "out ip saddr 127.0.0.11 reject"
  add rule "out fib daddr type local accept"
  add rule "out icmpv6 type { 133, 135, 136, 143 } accept"
  add rule "out jump approved"
  for version in 4 6; do
    case $version in 4) ip=ip ;; 6) ip=ip6 ;; esac
    key="ipv${version}_addr . inet_proto . inet_service"
    add set "refused$version { type $key; flags dynamic; timeout 10m; size 1024; }"
    add rule "out meta l4proto { 6, 17, 132 } add @refused$version { $ip daddr . meta l4proto . th dport }"
    add rule "out meta l4proto { 1, 58 } add @refused$version { $ip daddr . meta l4proto . th dport & 0 }"
  done
  if [ "$mode" = audit ]; then add rule "out accept"; fi
  add rule "out meta l4proto 6 reject with tcp reset"
  add rule "out reject"
}

# The namespace would go with this container, so a resolver that dies is started again in place.
serve() {
  while :; do
    dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --user= --group= --log-facility=- \
      --listen-address=127.0.0.1 --bind-interfaces --no-resolv --no-hosts --cache-size=0 "$@" || sleep 1
  done
}

# A relay on the port $1, and behind it a resolver that asks these nameservers.
# shellcheck disable=SC2086
serve_pair() {
  servers="" over_ipv6=""
  for server in $2; do
    for route in $routes; do servers="$servers $route$server"; done
  done
  case $2 in *:*) over_ipv6=--listen-address=::1 ;; esac
  serve --port="$1" $over_ipv6 --server=127.0.0.1#$(($1 + 1)) &
  serve --port=$(($1 + 1)) --conntrack --log-queries=extra --max-ttl="$period" $options $servers &
}

is_a_search_for_an_approved_name() {
  for domain in $searched; do
    if is_in "${1%."$domain"}" "$names"; then return; fi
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
  starting=2 last="" told=""
  if [ -n "$external" ]; then starting=4; fi
  while read -r line; do
    # shellcheck disable=SC2086
    set -- ${line#*]: } "" "" "" "" "" ""
    case $1:$3:$6 in
      started,:*)
        starting=$((starting - 1))
        if [ "$starting" = 0 ]; then nft "add chain $table ready" && say ready; fi
        ;;
      [0-9]*:config:NXDOMAIN)
        case $4 in *[!0-9.]*) ;; *) continue ;; esac
        is_a_search_for_an_approved_name "$4" || say_once "refused lookup $4"
        ;;
      [0-9]*:reply:*)
        # The first record of an answer has the name that was asked for.
        if [ "$1 $2" != "$last" ]; then last="$1 $2" asked=$4; fi
        case $mode:$6 in audit:*:* | audit:*.*.*.*) say_once "resolved $asked $6" ;; esac
        ;;
      *:error* | dnsmasq::* | FAILED:*) echo "$line" >&2 ;;
    esac
  done
}

report_connections() {
  listed=$(list refused4 refused6)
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
    held=$(list "$generation.ip.$domain" "$generation.ip6.$domain")
    nft "flush set $table $generation.ip.$domain; flush set $table $generation.ip6.$domain"
    case $held in *"elements = "*) is_in "$domain" "$used" || used="$used $domain" ;; esac
    if ! is_in "$domain" "$used" || ! is_in "$domain" "$names"; then continue; fi
    for ip in ip ip6; do look_up $ip "$domain"; done
  done
}

# A new namespace has no Unix socket. In any other, these rules would cut off whoever else is there.
if { read -r _ && read -r _; } < /proc/net/unix && ! nft "list table $table" > /dev/null 2>&1; then
  say "error: this network namespace is not mine alone"
  exit 1
fi
close
while read -r key values; do
  case $key in
    nameserver) nameservers="$nameservers ${values%% *}" ;;
    search | domain) searched="$searched $values" ;;
  esac
done < /etc/resolv.conf
if is_in 127.0.0.11 "$nameservers"; then find_external_nameservers; fi
add chain approved
for destination; do approve "$destination"; done
route_lookups
add_filter
load
{
  serve_pair $own "$nameservers"
  if [ -n "$external" ]; then serve_pair $forwarded "$external"; fi
} 2>&1 | report_lookups &

reported="" used="" generation=even waited=0 outcome=refused
if [ "$mode" = audit ]; then outcome=logged; fi
trap "report_connections; exit 0" TERM INT
while :; do
  sleep 2 &
  wait $!
  report_connections
  waited=$((waited + 2))
  if [ "$waited" -ge "$period" ]; then waited=0 && expire_addresses; fi
done
