# The nginx recording against a deployment that is hardened in part. What that forbids is withheld.
workload:
  image_digest: sha256:53b7abee910f75a08df823dd9c77a19764f80d0468a7f0d593f30f6de13e8fbe # a stand-in: the sample has no image
  class: web service
threat_context: serves the public internet
baseline: {files: [compose.yaml], name: web}
evidence: [../nginx/nginx.strace, ../nginx/files.txt]
review: {approvals: 2}
