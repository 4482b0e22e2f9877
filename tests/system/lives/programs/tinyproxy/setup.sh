install -d -o app -g app /run/proxy /var/log/proxy
echo banned.example > /app/filter
