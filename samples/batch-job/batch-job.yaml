# No trace: the class and the threat context stand in for one, and the rationale says so.
workload: { image_digest: "sha256:1f4c...", class: "batch job" }
threat_context: "processes untrusted user uploads, no inbound network"
baseline: "docker default seccomp, all caps, open egress, writable root"
