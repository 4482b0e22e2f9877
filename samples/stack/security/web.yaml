# Debian's nginx, recorded while it started, served a few requests and stopped.
version: 2
workload:
  skill_ref: example/web@1.0
  class: web service
threat_context: serves the public internet
baseline: {files: [../compose.yaml], name: web}
evidence: [web.evidence.yaml]
