//! Docker, Podman, Compose and OCI runtimes.

pub mod compose;
mod compose_mounts;
pub mod docker;
mod docker_mounts;
pub mod engine;
pub mod guard;
pub mod oci;
pub mod podman;
mod portable;
