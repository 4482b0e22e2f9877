//! Calls that a profile needs although no recording of the workload shows them.

use std::collections::BTreeSet;

use strum::{Display, EnumString};

use super::{Arch, Syscall};

const SETS: &str = include_str!("data/call_sets.tsv");
const IMPLIED: &str = include_str!("data/implied.tsv");
const ENOSYS: &str = include_str!("data/enosys.tsv");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum CallSet {
    /// What the container runtime calls after loading the filter, under no-new-privileges.
    Runtime,
    /// What it calls besides, when no-new-privileges is off.
    RuntimeNewPrivileges,
    /// What runc 1.5 calls besides.
    NewerRuntime,
    /// What the engine's init process calls, which no trace of the workload shows.
    Init,
    /// What Podman's init process calls besides.
    PodmanInit,
    /// What it takes to reach a host that the request names and no trace shows.
    NetworkClient,
    /// What it takes to send systemd a message, where no trace shows one.
    Notify,
    WebService,
    BatchJob,
    Cli,
    LanguageRuntime,
}

impl CallSet {
    /// Each call with the reason that it is in the set.
    pub fn calls(self, arch: Arch) -> impl Iterator<Item = (Syscall, &'static str)> {
        super::rows(SETS)
            .filter(move |[set, _, _]| set.parse() == Ok(self))
            .filter_map(|[_, name, reason]| Some((Syscall::named(name)?, reason)))
            .filter(move |(call, _)| call.exists_on(arch))
    }
}

pub struct ImpliedCall {
    pub call: Syscall,
    /// Any of these brings the call in; empty for every workload.
    pub comes_with: Vec<Syscall>,
    pub reason: &'static str,
}

impl ImpliedCall {
    pub fn applies(&self, used: &BTreeSet<Syscall>) -> bool {
        self.comes_with.is_empty() || self.comes_with.iter().any(|call| used.contains(call))
    }
}

/// In order of importance.
pub fn implied_calls(arch: Arch) -> impl Iterator<Item = ImpliedCall> {
    super::rows(IMPLIED).filter_map(move |[name, comes_with, reason]| {
        let call = Syscall::named(name).filter(|call| call.exists_on(arch))?;
        Some(ImpliedCall { call, comes_with: names(comes_with).collect(), reason })
    })
}

/// Each call that programs do without on ENOSYS, with the calls they use in its place.
pub fn enosys_fallbacks(arch: Arch) -> impl Iterator<Item = (Syscall, Vec<Syscall>)> {
    super::rows(ENOSYS).filter_map(move |[name, _, instead]| {
        let call = Syscall::named(name).filter(|call| call.exists_on(arch))?;
        Some((call, names(instead).filter(|call| call.exists_on(arch)).collect()))
    })
}

/// Whether every program copes when the call answers ENOSYS, and not only most.
pub fn always_falls_back(call: Syscall) -> bool {
    super::rows(ENOSYS).any(|[name, how_often]| name == call.name() && how_often == "always")
}

fn names(list: &'static str) -> impl Iterator<Item = Syscall> {
    list.split_whitespace().filter_map(Syscall::named)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_calls(list: &str) {
        for name in list.split_whitespace().filter(|name| *name != "*") {
            assert!(Syscall::named(name).is_some(), "unknown call {name}");
        }
    }

    #[test]
    fn every_row_names_real_calls_and_gives_a_reason() {
        for [set, call, reason] in crate::catalog::rows(SETS) {
            assert!(set.parse::<CallSet>().is_ok() && !reason.is_empty(), "{set} {call}");
            assert_calls(call);
        }
        for [call, comes_with, reason] in crate::catalog::rows(IMPLIED) {
            assert!(!reason.is_empty(), "{call}");
            assert_calls(call);
            assert_calls(comes_with);
        }
        for [call, how_often, instead] in crate::catalog::rows(ENOSYS) {
            assert!(["always", "often"].contains(&how_often), "{call}");
            assert_calls(call);
            assert_calls(instead);
        }
    }
}
