# Debian's Redis, recorded while it started, answered a few commands and stopped.
# One hostile act was then written into the recording's text, for a reviewer to find.
version: 2
workload:
  skill_ref: example/cache@1.0
  class: web service
threat_context: handles untrusted input
baseline: {files: [../compose.yaml], name: cache}
evidence: [cache.evidence.yaml]
