#!/bin/sh
# Fills the folder `root` with a rig workload's image, from this machine's programs.
# Usage: image.sh WORKLOAD_FOLDER PROBE_SOURCE PROGRAM...
set -eu
workload=$1 probe=$2
shift 2

mkdir -p root/usr/bin root/usr/sbin root/usr/lib root/usr/lib64 root/etc root/run root/var/log root/var/lib
install -d -m 1777 root/tmp root/var/tmp root/spare
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "root/$folder"; done
ln -s ../run root/var/run
for account in root:0 adm:4 www-data:33 redis:999; do
    echo "${account%:*}:x:${account#*:}:${account#*:}::/:/bin/sh" >> root/etc/passwd
    echo "${account%:*}:x:${account#*:}:" >> root/etc/group
done

for program in "$@" /bin/sh /usr/bin/mkdir /usr/bin/install /usr/bin/seq; do
    for file in "$program" $(ldd "$program" 2> /dev/null | grep -o '/[^ ]*'); do
        mkdir -p "root$(dirname "$file")"
        cp -rLT "$file" "root$file"
    done
done
gcc -static -o root/probe "$probe"
cp -rT --no-preserve=mode "$workload/files" root
install -m 666 /dev/null root/null
sed 's,/dev/null,/null,' "$workload/setup.sh" | chroot root /bin/sh -e

# The recorded upstream exists only inside the rig, so here nginx is its own.
if [ -e root/etc/nginx/nginx.conf ]; then
    sed -i 's,proxy_pass [^;]*,proxy_pass http://127.0.0.1/version,' root/etc/nginx/nginx.conf
fi
