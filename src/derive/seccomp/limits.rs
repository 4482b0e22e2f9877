//! The argument limits that a profile puts on `socket`, `clone` and `personality`.

use crate::catalog::socket_family::{AF_INET, AF_INET6, AF_NETLINK, AF_PACKET, AF_UNIX};
use crate::catalog::{Arch, CapabilitySet, Engine, Syscall, family_name};
use crate::derive::margin::harmless::{harmless_use, sending_to_the_peer};
use crate::evidence::SocketKind;
use crate::posture::{ArgumentSet, Clause, NAMESPACE_FLAGS, Seccomp, Test, engine_filter};

/// SOCK_RAW, whatever flags the type carries.
const RAW_TYPE: Test = Test::Masked { mask: 0xf, value: 3 };

pub fn families(numbers: impl IntoIterator<Item = u64>) -> ArgumentSet {
    numbers.into_iter().map(|family| Clause::on(0, Test::Eq(family))).collect()
}

/// What a program needs to look up and reach a host: glibc also asks nscd and netlink.
pub fn network_families() -> ArgumentSet {
    families([AF_UNIX, AF_INET, AF_INET6, AF_NETLINK])
}

pub fn of_socket(kind: SocketKind) -> ArgumentSet {
    let family = Clause::on(0, Test::Eq(kind.family));
    let is_raw_ip = kind.raw && kind.family != AF_PACKET;
    ArgumentSet::from_iter([if is_raw_ip { family.with(1, RAW_TYPE) } else { family }])
}

/// The arguments less those that open a raw socket.
pub fn without_raw_sockets(arguments: &ArgumentSet) -> ArgumentSet {
    arguments.minus(&ArgumentSet::from_iter([Clause::on(1, RAW_TYPE)]))
}

/// `clone` with exactly these namespace flags.
pub fn of_clone(namespaces: u64) -> ArgumentSet {
    ArgumentSet::from_iter([Clause::on(
        0,
        Test::Masked { mask: NAMESPACE_FLAGS, value: namespaces & NAMESPACE_FLAGS },
    )])
}

pub fn of_personality(persona: u64) -> ArgumentSet {
    ArgumentSet::from_iter([Clause::on(0, Test::Eq(persona))])
}

/// Docker's default without capabilities: what stays within it is an ordinary use of a call.
pub fn ordinary_filter(arch: Arch) -> Seccomp {
    engine_filter(Engine::Docker, CapabilitySet::NONE, arch)
}

/// The limits in words; none when there are none.
pub fn describe_arguments(call: Syscall, arguments: &ArgumentSet) -> Option<String> {
    if arguments.is_any() {
        return None;
    }
    if let Some((_, words)) = harmless_use(call).filter(|(harmless, _)| harmless == arguments) {
        return Some(words.into());
    }
    if call.name() == "sendto" && *arguments == sending_to_the_peer() {
        return Some("with no address, and without MSG_FASTOPEN".into());
    }
    let describe = |clause: &Clause| {
        let tests: Vec<_> = clause.tests().collect();
        let family =
            |number: u64| family_name(number).unwrap_or_else(|| format!("family {number}"));
        match (call.name(), tests.as_slice()) {
            ("socket", [(0, Test::Eq(number))]) => family(*number),
            ("socket", [(0, Test::Eq(number)), (1, RAW_TYPE)]) => {
                format!("{} raw", family(*number))
            }
            ("socket", [(0, Test::Eq(number)), ..]) => format!("{} in part", family(*number)),
            ("clone", [(0, Test::Masked { mask: NAMESPACE_FLAGS, value: 0 })]) => {
                "without namespaces".into()
            }
            ("clone", [(0, Test::Masked { mask: NAMESPACE_FLAGS, value })]) => {
                format!("with namespace flags {value:#x}")
            }
            _ => clause.to_string(),
        }
    };
    let mut parts: Vec<_> = arguments.clauses().iter().map(describe).collect();
    parts.dedup();
    Some(parts.join(", "))
}
