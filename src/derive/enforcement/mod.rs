//! What the target enforces of a profile: the one answer for every screen, report and export.

mod container;
mod kubernetes;
mod systemd;

use super::{Granted, Proposal};
use crate::posture::{Axis, Target};

/// From the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Full,
    Partial,
    None,
}

/// One way in which the target allows more than the profile grants.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    pub axis: Axis,
    pub level: Level,
    /// A short name, such as `no-host-names`. Review files store it, so it never changes.
    pub cause: &'static str,
    /// What stays open, as a sentence.
    pub what: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enforcement {
    pub target: Target,
    pub shortfalls: Vec<Shortfall>,
}

impl Enforcement {
    pub fn new(target: Target, proposal: &Proposal, granted: &Granted<'_>) -> Self {
        let shortfalls = match target {
            Target::Docker | Target::Podman | Target::Compose | Target::Oci => {
                container::shortfalls(target, proposal, granted)
            }
            Target::Kubernetes | Target::Cilium => {
                kubernetes::shortfalls(target, proposal, granted)
            }
            Target::Systemd => systemd::shortfalls(target, proposal, granted),
        };
        Self { target, shortfalls }
    }

    pub fn on(&self, axis: Axis) -> impl Iterator<Item = &Shortfall> {
        self.shortfalls.iter().filter(move |shortfall| shortfall.axis == axis)
    }

    pub fn level(&self, axis: Axis) -> Level {
        self.on(axis).map(|shortfall| shortfall.level).max().unwrap_or(Level::Full)
    }
}

/// Makes an item of each axis that the target does not enforce in full.
pub(super) fn add_gaps(_proposal: &mut Proposal) {}
