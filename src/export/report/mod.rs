//! The formats that describe a profile and enforce nothing.

pub mod markdown;
pub mod packet;
pub mod receipt;
pub mod sides;
