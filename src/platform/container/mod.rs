//! Containers under Docker, Podman or an OCI runtime. Beside the folder of each way to describe one
//! lies what they share: reading flags and settings, what an engine enforces, and the egress guard.

pub mod compose;
pub mod docker;
mod enforce;
mod guard;
pub mod oci;
pub mod quadlet;
mod read;
mod write;

pub use self::guard::IMAGE_VARIABLE;
pub use self::read::Networks;

/// The recorder's script that puts the tracer in a volume.
const VOLUME_SCRIPT: (&str, &str) = ("volume.sh", include_str!("volume.sh"));

/// What `collect` reads any container with.
const MOUNTS_SCRIPT: (&str, &str) = ("mounts.sh", include_str!("mounts.sh"));
const COLLECT_SCRIPT: (&str, &str) = ("collect-containers.sh", include_str!("collect.sh"));
const CHANGES_SCRIPT: (&str, &str) = ("changes.awk", include_str!("changes.awk"));
