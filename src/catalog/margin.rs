//! What each call is to the margin: in a set that goes with a behavior, or kept out for its power.

use std::str::FromStr;
use std::sync::LazyLock;

use super::{Arch, Invalid, Syscall};

const SETS: &str = include_str!("data/margin_sets.tsv");
const REQUESTS: &str = include_str!("data/harmless_requests.tsv");

/// What a call gives that no call of the margin does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Power {
    Network,
    Identity,
    Devices,
    OtherProcesses,
    SharedObjects,
    Namespaces,
    Mounts,
    Host,
    Clock,
    Unfiltered,
    PastPaths,
    Fileless,
    Exploits,
    Placement,
    RareCode,
}

impl Power {
    /// Completes "an attacker could …".
    pub fn attacker_gain(self) -> &'static str {
        match self {
            Self::Network => "reach new peers, or take new clients",
            Self::Identity => "change its user, groups or privileges",
            Self::Devices => "make or drive a device",
            Self::OtherProcesses => "read or steer another process",
            Self::SharedObjects => "open the memory, queues and keys that other processes share",
            Self::Namespaces => "make, enter or leave a namespace or a root",
            Self::Mounts => "change what is mounted",
            Self::Host => "read or change the host's kernel",
            Self::Clock => "set the host's clock",
            Self::Unfiltered => "do work that no seccomp filter sees",
            Self::PastPaths => "reach files that no path of the sandbox leads to",
            Self::Fileless => "run or hide code that is in no file",
            Self::Exploits => "prepare memory as exploits do",
            Self::Placement => "choose where in the host's memory its pages lie",
            Self::RareCode => {
                "reach kernel code that is too new or too old for programs to rely on"
            }
        }
    }
}

/// A behavior that makes a set apply.
#[derive(Clone, Debug, PartialEq)]
pub enum MarginSign {
    Call(Syscall),
    WritablePath,
    /// The workload handles SIGCHLD, so it expects children.
    ChildHandler,
    /// It uses `open` more than `openat`, so its C library does.
    MostlyOpen,
    /// An earlier set applies.
    Set(String),
}

#[derive(Debug)]
pub struct MarginSet {
    /// Review files store it when a reviewer drops the set, so it never changes.
    pub name: &'static str,
    pub signs: Vec<MarginSign>,
    /// Completes "it …".
    pub behavior: &'static str,
    /// Completes "so it will also …".
    pub consequence: &'static str,
}

static ALL: LazyLock<Vec<MarginSet>> = LazyLock::new(|| {
    let set = |[name, signs, behavior, consequence]: [&'static str; 4]| MarginSet {
        name,
        signs: signs.split(' ').filter_map(|sign| sign.parse().ok()).collect(),
        behavior,
        consequence,
    };
    super::rows(SETS).map(set).collect()
});

impl MarginSet {
    /// Each comes after the sets that it follows from.
    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn calls(&self, arch: Arch) -> impl Iterator<Item = Syscall> {
        Syscall::on(arch).filter(|call| call.margin_set() == Some(self.name))
    }
}

impl FromStr for MarginSign {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match (text, text.strip_prefix("set:")) {
            (_, Some(name)) => Ok(Self::Set(name.into())),
            ("writable-path", _) => Ok(Self::WritablePath),
            ("child-handler", _) => Ok(Self::ChildHandler),
            ("mostly-open", _) => Ok(Self::MostlyOpen),
            _ => text.parse().map(Self::Call),
        }
    }
}

/// The name and the number of each.
type Requests = Vec<(&'static str, u64)>;

impl Syscall {
    /// For a call that takes a request: which argument that is, and those that give no power.
    pub fn harmless_requests(self) -> Option<(usize, &'static Requests)> {
        static TABLES: LazyLock<[Requests; 2]> = LazyLock::new(|| {
            ["prctl", "ioctl"].map(|wanted| {
                let rows = super::rows(REQUESTS).filter(|[call, _, _]| *call == wanted);
                let number = |hex: &str| u64::from_str_radix(hex.strip_prefix("0x")?, 16).ok();
                rows.filter_map(|[_, name, hex]| Some((name, number(hex)?))).collect()
            })
        });
        match self.name() {
            "prctl" => Some((0, &TABLES[0])),
            "ioctl" => Some((1, &TABLES[1])),
            _ => None,
        }
    }

    /// Whether it gives its power whatever its arguments, so that only evidence or a stated need may grant it.
    pub fn gives_new_power(self) -> bool {
        self.margin_set().is_none()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_set_has_real_signs_and_follows_only_earlier_sets() {
        let mut earlier = BTreeSet::new();
        for [name, signs, behavior, consequence] in crate::catalog::rows(SETS) {
            for sign in signs.split(' ') {
                if let MarginSign::Set(set) = sign.parse().unwrap() {
                    assert!(earlier.contains(set.as_str()), "{name} follows {set}");
                }
            }
            assert!(earlier.insert(name) && !behavior.is_empty() && !consequence.is_empty());
        }
    }

    #[test]
    fn every_call_is_in_a_set_or_names_its_power() {
        let in_sets: BTreeSet<_> =
            MarginSet::all().iter().flat_map(|set| set.calls(Arch::X86_64)).collect();
        for call in Syscall::all() {
            assert_eq!(in_sets.contains(&call), call.margin_set().is_some(), "{call}");
            assert!(in_sets.contains(&call) || call.power().is_some(), "{call}");
            assert!(!call.is_sensitive() || call.gives_new_power(), "{call}");
        }
        for arch in [Arch::X86_64, Arch::Aarch64] {
            assert!(MarginSet::all().iter().all(|set| set.calls(arch).next().is_some()));
        }
    }

    #[test]
    fn every_harmless_request_loads() {
        let loaded =
            Syscall::all().filter_map(Syscall::harmless_requests).map(|(_, all)| all.len());
        assert_eq!(loaded.sum::<usize>(), crate::catalog::rows::<3>(REQUESTS).count());
    }

    #[test]
    fn sockets_users_tracing_and_mounts_are_new_powers() {
        let barred =
            "socket listen connect setuid setgroups capset ptrace mount chroot bpf memfd_create";
        assert!(barred.split(' ').all(|name| Syscall::named(name).unwrap().gives_new_power()));
    }
}
