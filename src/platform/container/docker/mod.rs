//! Docker and Podman, from the command line.

pub mod read;
mod record;
pub(super) mod write;

use super::enforce::shortfalls;
use crate::baseline::Baseline;
use crate::catalog::CallSet;
use crate::derive::enforcement::Enforcer;
use crate::export::Format;
use crate::platform::{Parts, Target};
use crate::recorder::Runner;

pub use self::record::DOCKER as RECORDER;

pub const PARTS: Parts = Parts {
    sources: &[|| Box::new(read::Containers::default())],
    top_keys: &[],
    endings: &[],
    targets: &[&Docker, &Podman],
    formats: &[Format::DOCKER],
};

impl Enforcer {
    pub const DOCKER: Self = Self::new("docker", shortfalls).with_own_firewall();
    pub const PODMAN: Self =
        Self { name: "podman", init_calls: Some(CallSet::PodmanInit), ..Self::DOCKER };
}

impl Format {
    pub const DOCKER: Self = Self {
        how_to_apply: |subject| Some(write::how_to_apply(subject)),
        ..Self::new(
            "docker",
            "docker-run.sh",
            "run flags for Docker or Podman, as a script",
            write::render,
        )
        .in_every_bundle()
    };
}

struct Docker;
struct Podman;

impl Target for Docker {
    fn enforcer(&self) -> Enforcer {
        Enforcer::DOCKER
    }

    fn formats(&self, _: &Baseline) -> &'static [Format] {
        &[Format::DOCKER, Format::SECCOMP]
    }
}

impl Target for Podman {
    fn enforcer(&self) -> Enforcer {
        Enforcer::PODMAN
    }

    fn formats(&self, baseline: &Baseline) -> &'static [Format] {
        match baseline.deployment.quadlet() {
            Some(_) => &[Format::QUADLET, Format::SECCOMP],
            None => Docker.formats(baseline),
        }
    }

    fn recorder(&self, _: &Baseline) -> Option<Runner> {
        Some(record::PODMAN)
    }
}
