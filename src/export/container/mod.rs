//! Docker, Podman, Compose and OCI runtimes.

pub mod compose;
pub mod docker;
pub mod docker_mounts;
pub mod engine;
pub mod oci;
