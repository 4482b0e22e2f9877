install -d -o app -g app /var/lib/nats /var/log/nats
