//! The formats that describe a profile and enforce nothing.

mod highlights;
pub mod html;
pub mod markdown;
pub mod markup;
mod model;
pub mod packet;
pub mod posture_diff;
pub mod receipt;
