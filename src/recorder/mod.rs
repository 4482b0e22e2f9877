//! Scripts that record a workload on its platform. They are written, never run.
