mkdir -p /srv/in /srv/out /var/tmp/batch
for n in 1 2 3; do seq -f "item-%g" $((n * 2000)) > "/var/tmp/batch/part $n.txt"; done
tar -C /var/tmp -czf /srv/in/batch.tar.gz batch
rm -r /var/tmp/batch
