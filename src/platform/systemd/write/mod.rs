//! systemd services.

mod audit;
mod calls;
pub mod drop_in;
mod egress;
mod paths;
mod unit;
