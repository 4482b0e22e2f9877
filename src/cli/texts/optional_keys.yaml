# How the workload starts, where a trace may not show it.
# runtime: {user: 0, cwd: /, arch: x86_64, volumes: [/data]}

# Needs that no trace shows, each with its reason. An empty list says that there are none.
# needs:
#   capabilities: [{name: NET_BIND_SERVICE, reason: listens on port 80}]
#   hosts: [{name: "api.example.com:443", reason: order service}]
#   writable_paths: [{name: /var/cache/app, reason: thumbnail cache}]
#   syscalls: [{name: flock, reason: log rotation}]

# Start from a named profile in place of the traced calls alone.
# seccomp_base: docker-default

# How many distinct reviewers each item takes.
# review: {approvals: 2}
