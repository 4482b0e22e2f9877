#!/bin/bash
# In new namespaces, beside an exported docker-run.sh and the mocks of a fault's folder: probes the guard.
# shellcheck disable=SC1091
set -eE
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; cat guard.log mock.log' ERR
. ./lab.sh
ip route add default via 198.18.40.80

# A dnsmasq that gives itself out for one that routes DS queries by their parent domain.
mkdir bin
# shellcheck disable=SC2016 # Its own shell expands these.
printf '#!/bin/sh\n[ "$1" != --version ] || exec echo "Dnsmasq version 2.92"\nexec %s "$@"\n' \
    "$(command -v dnsmasq)" > bin/dnsmasq
chmod +x bin/dnsmasq
start_guard docker-run.sh

answers() { [[ $(python3 mock.py "${@:2}") == "$1"* ]]; }
resolver=198.18.40.53 address=1 service=33 ds=43

# A lookup opens no port, whatever its type.
answers ANSWERED ask $resolver _db._tcp.shop.test $service
answers ANSWERED ask $resolver spare.shop.test $address
answers FAILED reach 198.18.40.80 8080
answers NXDOMAIN ask $resolver x.spare.shop.test $address
# A resolver in an approved network is held to the names too.
answers NXDOMAIN ask 198.18.41.53 other.test $address
answers ANSWERED ask $resolver api.shop.test $address
answers CONNECTED reach 198.18.40.80 8080

answers REFUSED ask $resolver api.shop.test $ds
[[ $(< mock.log) != *" $ds"* ]]

# Another user can bind a port of the guard's, and cannot answer from it.
setpriv --reuid 1000 --regid 1000 --clear-groups /usr/bin/python3 - << 'END'
import socket

taken = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
taken.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
taken.bind(("127.0.0.1", 61053))
try:
    taken.sendto(b"forged", ("127.0.0.1", 40000))
except PermissionError:
    raise SystemExit(0)
raise SystemExit(1)
END

# Rules that are removed come back closed, and the guard says so.
nft flush ruleset
for _ in {1..50}; do grep -q 'rules were removed' guard.log || sleep 0.2; done
grep -q 'rules were removed' guard.log
answers FAILED reach 198.18.40.80 8080
