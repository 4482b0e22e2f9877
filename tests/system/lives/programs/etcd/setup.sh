echo etcd:x:113:113::/var/lib/etcd:/usr/sbin/nologin >> /etc/passwd
echo etcd:x:113: >> /etc/group
install -d -m 700 -o etcd -g etcd /var/lib/etcd
