//! What the platforms' exports share.

pub mod limits;
pub mod mounts;
pub mod privileges;
pub mod reasons;
pub mod script;
pub mod seccomp;
pub mod text;
pub mod yaml_writer;
