//! Podman's Quadlet files. Their target and their recorder are Podman's.

mod read;
mod write;

use crate::baseline::Platform;
use crate::export::Format;
use crate::platform::Parts;

pub const PARTS: Parts = Parts {
    sources: &[|| Box::new(read::QuadletFiles::default())],
    top_keys: &[],
    endings: &[".container"],
    targets: &[],
    formats: &[Format::QUADLET],
};

impl Format {
    pub const QUADLET: Self = Self {
        how_to_apply: write::how_to_apply,
        patches: |baseline| baseline.deployment.quadlet().is_some(),
        reported_by: &[Platform::DOCKER, Platform::PODMAN],
        ..Self::new(
            "quadlet",
            "zz-hardening.container.conf",
            "a drop-in for a Quadlet container",
            write::render,
        )
    };
}
