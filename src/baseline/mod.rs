//! Prose and each deployment format to `Baseline`.

mod model;

pub use model::*;

use crate::catalog::Arch;
use crate::input::{BaselineSource, Result};

/// Reads a baseline, with its seccomp profile resolved for `arch`.
pub fn load(_source: &BaselineSource, _arch: Arch) -> Result<Baseline> {
    Ok(Baseline::default())
}
