# A tag can move to other code, so this stops and says how to find the digest.
workload:
  image_digest: example/resizer:latest
  class: batch job
threat_context: processes untrusted user uploads
