x-tools: &tools {image: "${BASE}", pull_policy: never, network_mode: none, volumes: ["data:/mnt"]}
services:
  fails: {<<: *tools, command: [sh, -c, "[ ! -e /mnt/fails ] && touch /mnt/fails"]}
  hangs: {<<: *tools, command: [sh, -c, "[ ! -e /mnt/hangs ] || exec sleep 600; touch /mnt/hangs"]}
  # It is killed at each stop, and strace with it.
  killed:
    <<: *tools
    stop_grace_period: 1s
    command: [sh, -c, "trap '' TERM; exec setpriv --reuid daemon sleep 600"]
  waits: {<<: *tools, command: [id], depends_on: {hangs: {condition: service_completed_successfully}}}
volumes: {data: {}}
