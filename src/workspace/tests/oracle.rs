//! What a posture lets a workload do, worked out from its plain data with none of the product's rules.

use std::net::IpAddr;

use super::cases::{ADDRESSES, ARGUMENTS, CALLS, DIRECTORIES, PORTS};
use crate::catalog::{Arch, Capability, Syscall};
use crate::derive::ItemId;
use crate::derive::enforcement::Scope;
use crate::posture::{
    Action, Axis, Destination, Egress, Filesystem, FilterRule, Host, Posture, Protocol, Seccomp,
    Test,
};

/// One thing that a workload may try.
#[derive(Clone, Copy, Debug)]
pub enum Probe {
    Call(Syscall, [u64; 2]),
    Hold(Capability),
    Send(IpAddr, u16, Protocol),
    Write(&'static str),
}

/// All that the generated traces try, and as much that they never do.
pub fn probes() -> Vec<Probe> {
    let mut probes = Vec::new();
    for call in Syscall::on(Arch::X86_64) {
        let values: &[u64] = if CALLS.contains(&call.name()) { &ARGUMENTS } else { &[0] };
        for first in values {
            probes.extend(values.iter().map(|second| Probe::Call(call, [*first, *second])));
        }
    }
    probes.extend(Capability::all().map(Probe::Hold));
    for address in ADDRESSES.into_iter().chain(["192.0.2.2", "203.0.113.1", "2001:db8::1"]) {
        for port in PORTS.into_iter().chain([8080]) {
            let send = |protocol| Probe::Send(address.parse().unwrap(), port, protocol);
            probes.extend([Protocol::Tcp, Protocol::Udp].map(send));
        }
    }
    probes.extend(
        DIRECTORIES.into_iter().chain(["/", "/etc", "/data/other", "/var/tmp"]).map(Probe::Write),
    );
    probes
}

impl Probe {
    pub fn axis(self) -> Axis {
        match self {
            Self::Call(..) => Axis::Seccomp,
            Self::Hold(_) => Axis::Capabilities,
            Self::Send(..) => Axis::Egress,
            Self::Write(_) => Axis::Filesystem,
        }
    }

    pub fn succeeds(self, posture: &Posture) -> bool {
        match self {
            Self::Call(call, arguments) => lets_run(&posture.seccomp, call, arguments),
            Self::Hold(wanted) => posture.capabilities.iter().any(|held| held == wanted),
            Self::Send(..) => match &posture.egress {
                Egress::Open => true,
                Egress::None => false,
                Egress::Allowlist(entries) => entries.iter().any(|entry| self.goes_to(entry)),
            },
            Self::Write(path) => is_writable(&posture.filesystem, path),
        }
    }

    pub fn is_in(self, scope: &Scope) -> bool {
        match (scope, self) {
            (Scope::Axis(axis), _) => *axis == self.axis(),
            (Scope::Call(named), Self::Call(call, _)) => *named == call,
            (Scope::Path(outer), Self::Write(path)) => lies_in(path, outer.as_str()),
            (Scope::Host(destination), _) => self.goes_to(destination),
            _ => false,
        }
    }

    pub fn is_granted_by(self, item: &ItemId) -> bool {
        match (item, self) {
            (ItemId::Call(named), Self::Call(call, _)) => *named == call,
            (ItemId::Capability(named), Self::Hold(capability)) => *named == capability,
            (ItemId::Path(outer), Self::Write(path)) => lies_in(path, outer.as_str()),
            (ItemId::Host(destination), _) => self.goes_to(destination),
            _ => false,
        }
    }

    fn goes_to(self, destination: &Destination) -> bool {
        let Self::Send(address, port, protocol) = self else { return false };
        let is_its_host = match &destination.host {
            Host::Any => true,
            Host::Network(network) => network.contains(&address),
            Host::Name(_) | Host::Pattern(_) | Host::Peers(_) => false,
        };
        is_its_host
            && destination.ports.is_none_or(|ports| (ports.first..=ports.last).contains(&port))
            && destination.protocol.is_none_or(|its| its == protocol)
    }
}

pub fn lies_in(path: &str, outer: &str) -> bool {
    outer == "/" || format!("{path}/").starts_with(&format!("{outer}/"))
}

/// The longest entry above the path decides, and of two alike the read-only one.
fn is_writable(filesystem: &Filesystem, path: &str) -> bool {
    let writable = filesystem.writable_paths.iter().map(|entry| (entry.as_str(), false));
    let closed = filesystem.readonly_paths.iter().map(|entry| (entry.as_str(), true));
    let above = writable.chain(closed).filter(|(entry, _)| lies_in(path, entry));
    !above.max().map_or(filesystem.readonly, |(_, is_closed)| is_closed)
}

fn lets_run(filter: &Seccomp, call: Syscall, arguments: [u64; 2]) -> bool {
    let holds = |(index, test): (usize, Test)| {
        let argument = arguments.get(index).copied().unwrap_or(0);
        match test {
            Test::Eq(value) => argument == value,
            Test::Ne(value) => argument != value,
            Test::Lt(value) => argument < value,
            Test::Le(value) => argument <= value,
            Test::Gt(value) => argument > value,
            Test::Ge(value) => argument >= value,
            Test::Masked { mask, value } => argument & mask == value,
        }
    };
    let runs = |action: Action| matches!(action, Action::Allow | Action::Log);
    let matching: Vec<&FilterRule> =
        filter.rules_for(call).iter().filter(|rule| rule.when.tests().all(holds)).collect();
    if matching.is_empty() {
        runs(filter.default)
    } else {
        matching.iter().all(|rule| runs(rule.action))
    }
}
