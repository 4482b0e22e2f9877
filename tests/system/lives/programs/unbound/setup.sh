install -d -o app -g app /run/unbound /var/log/unbound
