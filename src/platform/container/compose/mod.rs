//! Docker Compose.

mod read;
mod record;
pub(super) mod write;

use super::enforce::shortfalls;
use crate::baseline::{Baseline, Platform};
use crate::derive::enforcement::Enforcer;
use crate::export::Format;
use crate::export::bundle::{Bundle, Group};
use crate::input::Result;
use crate::platform::{Parts, Target};
use crate::recorder::Runner;

pub const PARTS: Parts = Parts {
    sources: &[|| Box::new(read::ComposeFiles::default())],
    top_keys: &["services", "include", "networks", "version"],
    endings: &[],
    targets: &[&Compose],
    formats: &[Format::COMPOSE],
};

impl Enforcer {
    pub const COMPOSE: Self = Self::new("compose", shortfalls).with_own_firewall();
}

impl Format {
    pub const COMPOSE: Self = Self {
        how_to_apply: |subject| Some(write::apply::commands(std::slice::from_ref(subject))),
        patches: |baseline| baseline.deployment.compose().is_some(),
        reported_by: &[Platform::DOCKER, Platform::PODMAN],
        ..Self::new("compose", "compose.hardened.yaml", "a Compose override file", write::render)
            .in_every_bundle()
    };
}

struct Compose;

impl Target for Compose {
    fn enforcer(&self) -> Enforcer {
        Enforcer::COMPOSE
    }

    fn formats(&self, _: &Baseline) -> &'static [Format] {
        &[Format::COMPOSE, Format::SECCOMP]
    }

    /// One override holds the whole stack.
    fn add_to_bundle(&self, group: &Group<'_>, bundle: &mut Bundle) -> Result<()> {
        bundle.commands.insert(write::apply::commands(&group.subjects));
        bundle.add_for_all(
            group,
            Format::COMPOSE.file_name,
            write::render_all(&group.subjects)?,
        )?;
        let script = write::apply::SCRIPT_FILE;
        if bundle.files.contains_key(script) {
            bundle.shared.insert(script.into(), "the checks of each workload's data".into());
        }
        for (name, _) in super::guard::write::compose_files() {
            if bundle.files.contains_key(&name) {
                bundle.shared.insert(name, "a part of every guard".into());
            }
        }
        Ok(())
    }

    fn recorder(&self, baseline: &Baseline) -> Option<Runner> {
        baseline.deployment.compose().map(|_| record::COMPOSE)
    }
}
