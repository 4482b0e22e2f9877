#!/bin/sh
# The same job twice under one name, which only --rm allows. Each adds a line to their volume.
for user in 0 1; do
    docker run --rm --pull never --network none --name "$STACK-job" --user "$user" --volume "$STACK-data:/backups" \
        "$BASE" sh -c "echo ran >> /backups/$user"
done
