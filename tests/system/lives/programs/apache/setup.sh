install -d /var/log/web /run/web /app/www
install -d -o www-data -g www-data /var/lib/web /var/lib/web/dav
echo hello > /app/www/index.html
seq 400000 > /app/www/big.txt
printf '#!/bin/sh\necho Content-Type: text/plain; echo; wc -c\n' > /app/count.cgi
chmod +x /app/count.cgi
