# strace for a host that has none of its own, and for Kubernetes.
FROM debian:stable-slim
RUN apt-get update && apt-get install -y --no-install-recommends strace && rm -rf /var/lib/apt/lists/*
