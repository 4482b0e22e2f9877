echo proxy:x:13:13::/bin:/usr/sbin/nologin >> /etc/passwd
echo proxy:x:13: >> /etc/group
install -d -o proxy -g proxy /var/log/squid /var/spool/squid /run/squid
echo "alice:$(openssl passwd -apr1 secret)" > /etc/squid/passwords
squid -N -z
