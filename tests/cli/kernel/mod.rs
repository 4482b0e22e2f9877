//! The kernel's rules for capabilities and paths.
