install -d -o postgres -g postgres /run/postgresql /var/lib/postgresql
gosu postgres /usr/lib/postgresql/*/bin/initdb --no-sync --auth=trust --wal-segsize=1 -D /var/lib/postgresql/data
cat >> /var/lib/postgresql/data/postgresql.conf << 'END'
logging_collector = on
log_filename = 'server.log'
END
