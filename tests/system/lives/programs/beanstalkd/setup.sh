install -d -o app -g app /var/lib/queue
