//! The syntax of strace's output. What the calls mean is `kernel`'s business.

pub mod line;
pub mod name_cache;
pub mod output;
pub mod retyped;
pub mod scan;
pub mod splice;
pub mod summary;
pub mod value;
