//! Prose and each deployment format to `Baseline`.

mod model;
mod prose;
mod record;
mod summary;

pub use model::*;

use crate::catalog::Arch;
use crate::input::{BaselineSource, Result};

/// Reads a baseline, with its seccomp profile resolved for `arch`.
pub fn load(source: &BaselineSource, arch: Arch) -> Result<Baseline> {
    match source {
        BaselineSource::Prose { text, place, .. } => {
            let (file, line) = place.clone().unwrap_or(("--baseline".into(), 1));
            let origin = Origin::Line { file: file.clone(), line };
            prose::read(text, origin, arch).map_err(|error| error.in_file(file).at_line(line))
        }
        BaselineSource::Files { .. } => Ok(Baseline::default()),
    }
}
