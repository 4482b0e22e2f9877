echo prosody:x:114:114::/var/lib/prosody:/usr/sbin/nologin >> /etc/passwd
echo prosody:x:114: >> /etc/group
install -d -m 750 -o prosody -g prosody /var/lib/prosody
install -d -m 750 -o prosody -g adm /var/log/prosody
install -d -o prosody -g prosody /run/prosody
install -d -m 750 -g prosody /etc/prosody/certs
key=/etc/prosody/certs/localhost.key
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
    -keyout $key -out /etc/prosody/certs/localhost.crt
chgrp prosody $key
chmod 640 $key
for name in alice bob; do prosodyctl register $name localhost secret; done
