# Debian's Gunicorn, recorded while it started, served a few requests and stopped.
version: 2
workload:
  skill_ref: example/shop@1.0
  class: web service
threat_context: handles untrusted input
baseline: {files: [../compose.yaml], name: shop}
evidence: [shop.evidence.yaml]
