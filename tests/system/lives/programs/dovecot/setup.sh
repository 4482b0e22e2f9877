echo mail:x:8: >> /etc/group
for user in dovecot:115 dovenull:116 alice:1001 bob:1002; do
    name=${user%:*} id=${user#*:}
    echo "$name:x:$id:$id::/home/$name:/bin/sh" >> /etc/passwd
    echo "$name:x:$id:" >> /etc/group
done
install -d /var/lib/dovecot /home
install -d -m 2775 -g mail /var/mail
for name in alice bob; do
    install -d -m 700 -o $name -g $name /home/$name
    touch /var/mail/$name
    chown $name /var/mail/$name
    chmod 660 /var/mail/$name
    echo "$name:{PLAIN}secret" >> /etc/dovecot/users
done
install -d -m 700 /etc/dovecot/private
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
    -keyout /etc/dovecot/private/dovecot.key -out /etc/dovecot/private/dovecot.pem
