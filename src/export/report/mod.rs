//! The formats that describe a profile and enforce nothing.

pub mod html;
pub mod markdown;
pub mod markup;
pub mod packet;
pub mod receipt;
pub mod sides;
