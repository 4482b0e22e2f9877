# A web service's hosts and paths cannot be assumed, so this stops and says what to record.
workload:
  skill_ref: example/storefront@2.1
  class: web service
threat_context: serves the public internet
baseline: docker defaults
