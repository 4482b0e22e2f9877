//! What the platforms' exports share.

pub mod limits;
pub mod mounts;
pub mod notes;
pub mod script;
pub mod seccomp;
pub mod text;
pub mod yaml_writer;
