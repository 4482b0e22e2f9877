gcc -o /app/submit /app/submit.c
chmod 4755 /app/submit
install -d -m 700 /var/spool/jobs
