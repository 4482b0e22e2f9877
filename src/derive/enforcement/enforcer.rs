//! All that the derivation knows of a target. Each platform's folder defines its own.

use std::collections::BTreeSet;
use std::fmt;

use super::Shortfall;
use crate::baseline::Baseline;
use crate::catalog::{CallSet, Syscall};
use crate::derive::{Granted, HostGrant, Proposal};
use crate::input::Cluster;
use crate::posture::Destination;

/// What a connection passes through, where the platform stands between a workload and its hosts.
type Lookup<T> = fn(&Surroundings<'_>, &Destination, &HostGrant) -> BTreeSet<T>;

#[derive(Clone, Copy)]
pub struct Enforcer {
    /// As `target:` and review files spell it.
    pub name: &'static str,
    pub shortfalls: fn(Self, &Proposal, &Granted<'_>) -> Vec<Shortfall>,
    /// Whether its export holds egress with firewall rules of our own.
    pub has_own_firewall: bool,
    /// Whether it can allow this call with only the arguments that the margin wants.
    pub limits_arguments_of: fn(Syscall) -> bool,
    /// What its init process needs, beyond what any engine's does.
    pub init_calls: Option<CallSet>,
    /// The baseline's rules that may carry a connection, although none names its destination.
    pub carriers: Lookup<Destination>,
    /// Where a connection ends up, in words, if that is not its destination.
    pub routes: Lookup<String>,
}

impl Enforcer {
    pub const fn new(
        name: &'static str,
        shortfalls: fn(Self, &Proposal, &Granted<'_>) -> Vec<Shortfall>,
    ) -> Self {
        Self {
            name,
            shortfalls,
            has_own_firewall: false,
            limits_arguments_of: |_| true,
            init_calls: None,
            carriers: |_, _, _| BTreeSet::new(),
            routes: |_, _, _| BTreeSet::new(),
        }
    }

    pub const fn with_own_firewall(self) -> Self {
        Self { has_own_firewall: true, ..self }
    }
}

impl PartialEq for Enforcer {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Enforcer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Enforcer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Enforcers {
    /// What the profile is for.
    pub target: Enforcer,
    /// What the baseline runs on.
    pub today: Enforcer,
}

/// What the files and the request say of the place where the workload runs.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub baseline: &'a Baseline,
    pub cluster: &'a Cluster,
    pub target: Enforcer,
}
