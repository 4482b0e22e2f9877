//! What each container engine gives a workload that asks for nothing.

use std::sync::LazyLock;

use strum::{Display, EnumString};

use super::{Capability, CapabilitySet, Syscall};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(ascii_case_insensitive)]
pub enum Engine {
    Docker,
    Podman,
    #[strum(to_string = "containerd")]
    Containerd,
    #[strum(to_string = "CRI-O", serialize = "crio")]
    CriO,
}

/// One row for each call, in the order of the syscall table.
static GATES: LazyLock<Vec<[&'static str; 5]>> =
    LazyLock::new(|| super::rows(include_str!("data/engines.tsv")).collect());

impl Engine {
    pub fn default_capabilities(self) -> CapabilitySet {
        use Capability::*;
        let common =
            [Chown, DacOverride, Fowner, Fsetid, Kill, NetBindService, Setgid, Setpcap, Setuid];
        let further: &[Capability] = match self {
            Self::Docker | Self::Containerd => &[Setfcap, SysChroot, AuditWrite, Mknod, NetRaw],
            Self::Podman => &[Setfcap, SysChroot],
            Self::CriO => &[],
        };
        common.iter().chain(further).copied().collect()
    }

    /// Whether the default seccomp profile admits `call`, for some arguments, given the bounding set.
    pub fn lets_through(self, call: Syscall, held: CapabilitySet) -> bool {
        match GATES[call.index()][1 + self as usize] {
            "yes" => true,
            "no" => false,
            any_of => any_of.split('|').any(|gate| held.iter().any(|one| one.short_name() == gate)),
        }
    }
}

impl Syscall {
    /// Docker's default denies it or ties it to a capability, or it reaches into another process.
    pub fn is_sensitive(self) -> bool {
        // Every line of a trace asks.
        static ANSWERS: LazyLock<Vec<bool>> = LazyLock::new(|| {
            let answer = |call: Syscall| {
                matches!(call.name(), "ptrace" | "process_vm_readv" | "process_vm_writev")
                    || !Engine::Docker.lets_through(call, Default::default())
            };
            Syscall::all().map(answer).collect()
        });
        ANSWERS[self.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_follow_the_syscall_table() {
        assert!(Syscall::all().map(Syscall::name).eq(GATES.iter().map(|row| row[0])));
    }

    #[test]
    fn kubernetes_runtimes_differ_from_the_engines_they_follow() {
        let differences = |one: Engine, other: Engine| -> Vec<_> {
            let admits = |engine: Engine, call| engine.lets_through(call, CapabilitySet::NONE);
            let calls = Syscall::all().filter(|call| admits(one, *call) != admits(other, *call));
            calls.map(Syscall::name).collect()
        };
        assert_eq!(differences("cri-o".parse().unwrap(), Engine::Podman), ["clone3", "unshare"]);
        assert_eq!(
            differences("containerd".parse().unwrap(), Engine::Docker),
            ["lsm_get_self_attr", "lsm_list_modules", "lsm_set_self_attr"]
        );
    }
}
