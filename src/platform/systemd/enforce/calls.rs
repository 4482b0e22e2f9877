//! Which calls get through a systemd filter beside the approved ones.

use std::collections::BTreeSet;

use super::Plan;
use crate::catalog::{Syscall, family_name};
use crate::derive::enforcement::Shortfall;
use crate::derive::phrases::{count, list};
use crate::posture::{ArgumentSet, Axis, Clause, NAMESPACE_FLAGS, Seccomp, Test};

/// What systemd may call between loading the filter and starting the program.
const OWN_CALLS: [&str; 7] =
    ["brk", "clock_gettime", "execve", "exit_group", "mmap", "munmap", "write"];

impl Plan<'_> {
    fn allowed(&self, name: &str) -> ArgumentSet {
        Syscall::named(name).map(|call| self.approved.seccomp.allowed(call)).unwrap_or_default()
    }

    /// The calls that the drop-in allows beyond the profile, since systemd itself makes them.
    pub fn added_calls(&self) -> Vec<Syscall> {
        let (floor, arch) = (&self.proposal.baseline.posture.seccomp, self.proposal.arch);
        let mut added: BTreeSet<_> = OWN_CALLS.into_iter().filter_map(Syscall::named).collect();
        added.retain(|call| {
            call.exists_on(arch)
                && self.approved.seccomp.allowed(*call).is_empty()
                && !floor.allowed(*call).is_empty()
        });
        added.into_iter().collect()
    }

    /// For `RestrictAddressFamilies=`, where the profile has sockets and limits them by family.
    pub fn socket_families(&self) -> Option<BTreeSet<String>> {
        socket_families(&self.approved.seccomp).filter(|families| !families.is_empty())
    }

    /// For `RestrictNamespaces=`.
    pub fn makes_no_namespaces(&self) -> bool {
        self.allowed("clone").within(&without_namespaces())
            && ["unshare", "setns", "clone3"].iter().all(|name| self.allowed(name).is_empty())
    }

    /// Whether it can ask a service of the host for something over a Unix socket.
    pub(super) fn reaches_local_services(&self) -> bool {
        !self.allowed("connect").is_empty()
            && !self.allowed("socket").is_empty()
            && self.socket_families().is_none_or(|families| families.contains("AF_UNIX"))
    }

    /// systemd has a setting for socket families and one for namespaces, and no other conditions.
    fn keeps_conditions(&self, call: Syscall) -> bool {
        let allowed = self.approved.seccomp.allowed(call);
        match call.name() {
            "socket" => {
                self.socket_families().is_some()
                    && allowed.clauses().iter().all(|clause| clause.tests().count() == 1)
            }
            "clone" => self.makes_no_namespaces() && allowed == without_namespaces(),
            _ => false,
        }
    }

    pub(super) fn call_shortfalls(&self) -> Vec<Shortfall> {
        let mut shortfalls = Vec::new();
        let added = self.added_calls();
        if !added.is_empty() {
            let what = format!(
                "systemd also allows {} of its @default group: {}.",
                count(added.len(), "call"),
                list(&added)
            );
            shortfalls.push(Shortfall::partial(Axis::Seccomp, "added-calls", what).leaving(added));
        }
        let conditional = self.approved.seccomp.rules().filter(|(call, rule)| {
            rule.action.lets_run() && rule.when != Clause::ALWAYS && !self.keeps_conditions(*call)
        });
        let lost: BTreeSet<_> = conditional.map(|(call, _)| call).collect();
        if !lost.is_empty() {
            let what = format!(
                "systemd cannot state the approved limits on the arguments of {}.",
                list(&lost)
            );
            shortfalls.push(Shortfall::partial(Axis::Seccomp, "no-arguments", what).leaving(lost));
        }
        shortfalls
    }
}

fn without_namespaces() -> ArgumentSet {
    ArgumentSet::from_iter([Clause::on(0, Test::Masked { mask: NAMESPACE_FLAGS, value: 0 })])
}

/// Such as `AF_INET`; none where the filter does not limit `socket` by family.
pub fn socket_families(filter: &Seccomp) -> Option<BTreeSet<String>> {
    let family = |clause: &Clause| match clause.tests().next() {
        Some((0, Test::Eq(number))) => family_name(number),
        _ => None,
    };
    filter.allowed(Syscall::named("socket")?).clauses().iter().map(family).collect()
}
