//! An OCI runtime, from its config.json.

pub mod read;
mod write;

use super::enforce::shortfalls;
use crate::baseline::{Baseline, Platform};
use crate::derive::enforcement::Enforcer;
use crate::export::Format;
use crate::platform::{Parts, Target};

pub const PARTS: Parts = Parts {
    sources: &[|| Box::new(read::ConfigFiles::default())],
    top_keys: &["ociVersion"],
    endings: &[],
    targets: &[&Oci],
    formats: &[Format::OCI],
};

impl Platform {
    pub const OCI: Self = Self("oci");
}

impl Enforcer {
    pub const OCI: Self = Self::new("oci", shortfalls);
}

impl Format {
    pub const OCI: Self = Self {
        how_to_apply: |subject| Some(write::how_to_apply(subject)),
        ..Self::new("oci", "oci.json", "the security parts of an OCI config.json", write::render)
            .in_every_bundle()
    };
}

struct Oci;

impl Target for Oci {
    fn enforcer(&self) -> Enforcer {
        Enforcer::OCI
    }

    fn formats(&self, _: &Baseline) -> &'static [Format] {
        &[Format::OCI]
    }
}
