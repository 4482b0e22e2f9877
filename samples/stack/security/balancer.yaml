# Debian's HAProxy, recorded while it started, passed a few requests on and stopped.
version: 2
workload:
  skill_ref: example/balancer@1.0
  class: web service
threat_context: serves the public internet
baseline: {files: [../compose.yaml], name: balancer}
evidence: [balancer.evidence.yaml]
