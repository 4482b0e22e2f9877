ln -s /usr/lib/postgresql/*/bin /app/bin
install -d -o postgres -g postgres /run/postgresql /var/lib/postgresql
gosu postgres /app/bin/initdb --no-sync --auth=trust --wal-segsize=1 -D /var/lib/postgresql/data
