//! systemd services.

pub mod calls;
pub mod drop_in;
pub mod paths;
pub mod unit;
