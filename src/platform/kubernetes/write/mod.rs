//! Kubernetes, with Cilium and the Security Profiles Operator.

pub mod cilium;
mod json_patch;
pub mod manifest;
mod network_policy;
pub mod overlay;
mod patch;
mod pod;
mod policy;
mod security;
pub mod spo;
mod volumes;
