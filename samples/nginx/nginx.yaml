# Debian's nginx, recorded while it served files, proxied an upload, reloaded and stopped.
workload:
  image_digest: sha256:53b7abee910f75a08df823dd9c77a19764f80d0468a7f0d593f30f6de13e8fbe # a stand-in: the sample has no image
  class: web service
threat_context: serves the public internet
baseline: docker default seccomp, default caps, open egress, writable root
evidence: [nginx.strace, files.txt]
