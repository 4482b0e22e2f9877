//! Kubernetes, with Cilium and the Security Profiles Operator.

pub mod cilium;
pub mod network_policy;
pub mod patch;
pub mod pod;
pub mod spo;
