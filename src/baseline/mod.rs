//! The sandbox that a workload has today, and what every platform's reader shares in order to fill it in.

pub mod addresses;
pub mod affixes;
pub mod exposures;
pub mod image;
pub mod loader;
mod model;
pub mod packet;
pub mod profiles;
pub mod prose;
pub mod seccomp;
mod setters;
pub mod settings;
pub mod summary;
pub mod term;
pub mod variables;

pub use self::model::*;
