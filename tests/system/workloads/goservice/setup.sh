install -d -o app -g app /var/cache/prices
