mkdir /app/www
seq 100000 > /app/www/big.txt
install -d -o app -g app /var/log/web
