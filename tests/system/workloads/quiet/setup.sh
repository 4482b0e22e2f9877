musl-gcc -static -o /app/provision /app/provision.c
mkdir /srv /srv/shared
