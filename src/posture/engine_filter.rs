//! The engines' default seccomp profiles, with their argument conditions.

use super::{Action, ArgumentSet, Clause, FilterRule, Seccomp, Test};
use crate::catalog::socket_family::{AF_ALG, AF_NETLINK, AF_VSOCK};
use crate::catalog::{Arch, Capability, CapabilitySet, Engine, Syscall};

/// CLONE_NEWNS, NEWCGROUP, NEWUTS, NEWIPC, NEWUSER, NEWPID and NEWNET.
pub const NAMESPACE_FLAGS: u64 = 0x7e02_0000;

const NETLINK_AUDIT: u64 = 9;

/// PER_LINUX and PER_LINUX32, each with and without UNAME26, and the query.
const PERSONALITIES: [u64; 5] = [0, 0x8, 0x2_0000, 0x2_0008, 0xffff_ffff];

/// The engine's default profile as it is loaded for a container with the bounding set `held`.
pub fn engine_filter(engine: Engine, held: CapabilitySet, arch: Arch) -> Seccomp {
    let mut filter = Seccomp::new(match engine {
        Engine::Docker | Engine::Containerd => Action::EPERM,
        Engine::Podman | Engine::CriO => Action::ENOSYS,
    });
    for call in Syscall::on(arch) {
        if engine.lets_through(call, held) {
            filter.allow(call, &argument_limits(engine, call, held));
        } else if call.name() == "clone3" && filter.default != Action::ENOSYS {
            filter.add(call, FilterRule::always(Action::ENOSYS));
        }
    }
    filter
}

fn argument_limits(engine: Engine, call: Syscall, held: CapabilitySet) -> ArgumentSet {
    let first =
        |tests: &[Test]| tests.iter().map(|test| Clause::on(0, *test)).collect::<ArgumentSet>();
    match (call.name(), engine) {
        ("personality", _) => first(&PERSONALITIES.map(Test::Eq)),
        ("clone", Engine::Docker | Engine::Containerd | Engine::CriO)
            if !held.contains(Capability::SysAdmin) =>
        {
            first(&[Test::Masked { mask: NAMESPACE_FLAGS, value: 0 }])
        }
        ("socket", Engine::Docker | Engine::Containerd) => {
            first(&[Test::Lt(AF_ALG), Test::Eq(AF_ALG + 1), Test::Gt(AF_VSOCK)])
        }
        ("socket", Engine::Podman | Engine::CriO) if held.contains(Capability::AuditWrite) => {
            first(&[Test::Ne(AF_VSOCK)])
        }
        ("socket", Engine::Podman | Engine::CriO) => {
            let audit = Clause::on(0, Test::Eq(AF_NETLINK)).with(2, Test::Eq(NETLINK_AUDIT));
            first(&[Test::Ne(AF_VSOCK)]).minus(&ArgumentSet::from_iter([audit]))
        }
        _ => ArgumentSet::any(),
    }
}
