# Debian's curl, recorded while it fetched two files.
version: 2
workload:
  skill_ref: example/feeds@1.0
  class: batch job
threat_context: handles untrusted input
baseline: {files: [../compose.yaml], name: feeds}
evidence: [feeds.evidence.yaml]
