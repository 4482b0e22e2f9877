//! The four axes of a sandbox as types, compared by meaning, and the packet that states them.

mod arguments;
mod bit_patterns;
mod egress;
mod egress_index;
mod engine_filter;
mod filesystem;
mod packet;
mod path;
mod seccomp;

pub use arguments::{ArgumentSet, Clause, Test};
pub use egress::{DNS_PORT, Destination, Egress, Host, PortRange, Protocol};
pub use egress_index::EgressIndex;
pub use engine_filter::{NAMESPACE_FLAGS, engine_filter};
pub use filesystem::Filesystem;
pub use packet::{Decision, PACKET_SCHEMA, Packet, Risk, RiskLevel, Workload, WorkloadRef};
pub use path::AbsPath;
pub use seccomp::{Action, FilterRule, Seccomp};

use strum::{Display, EnumIter};

use crate::catalog::{Arch, CapabilitySet};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumIter,
    strum::EnumString,
    serde::Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    Seccomp,
    Capabilities,
    Egress,
    Filesystem,
}

/// How one posture stands to another on an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Relation {
    Stricter,
    Same,
    /// Allows something that the other forbids, whatever else it forbids.
    Looser,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Posture {
    pub seccomp: Seccomp,
    /// The bounding set.
    pub capabilities: CapabilitySet,
    pub egress: Egress,
    pub filesystem: Filesystem,
}

impl Posture {
    /// No sandbox at all.
    pub fn open() -> Self {
        Self {
            seccomp: Seccomp::new(Action::Allow),
            capabilities: CapabilitySet::ALL,
            egress: Egress::Open,
            filesystem: Filesystem::writable_root(),
        }
    }

    /// Nothing allowed on any axis.
    pub fn closed() -> Self {
        Self {
            seccomp: Seccomp::new(Action::EPERM),
            capabilities: CapabilitySet::NONE,
            egress: Egress::None,
            filesystem: Filesystem::readonly_root(),
        }
    }

    pub fn relation(&self, other: &Self, axis: Axis, arch: Arch) -> Relation {
        match (self.within(other, axis, arch), other.within(self, axis, arch)) {
            (false, _) => Relation::Looser,
            (true, true) => Relation::Same,
            (true, false) => Relation::Stricter,
        }
    }

    fn within(&self, other: &Self, axis: Axis, arch: Arch) -> bool {
        match axis {
            Axis::Seccomp => self.seccomp.within(&other.seccomp, arch),
            Axis::Capabilities => self.capabilities.within(other.capabilities),
            Axis::Egress => self.egress.within(&other.egress),
            Axis::Filesystem => self.filesystem.within(&other.filesystem),
        }
    }
}
