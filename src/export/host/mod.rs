//! The kernel's security modules. Neither is a target: each is written only when it is asked for.

pub mod apparmor;
pub mod landlock;
