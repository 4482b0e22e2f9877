//! The margin's sets: calls that go with a behavior, whether or not a recording caught them.

use std::str::FromStr;
use std::sync::LazyLock;

use super::{Arch, Family, Invalid, Syscall};

const SETS: &str = include_str!("data/margin_sets.tsv");
const CALLS: &str = include_str!("data/margin_calls.tsv");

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

    /// Each call with the reason that it is in the set.
    pub fn calls(&self, arch: Arch) -> impl Iterator<Item = (Syscall, &'static str)> {
        super::rows(CALLS)
            .filter(|[set, _, _]| *set == self.name)
            .filter_map(|[_, name, reason]| Some((Syscall::named(name)?, reason)))
            .filter(move |(call, _)| call.exists_on(arch))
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

impl Syscall {
    /// Whether it can give an attacker a power that no ordinary call gives, so that only evidence
    /// or a stated need may grant it.
    pub fn gives_new_power(self) -> bool {
        let changes_identity = self.family() == Family::Identity && self.name().contains("set");
        self.is_sensitive()
            || changes_identity
            || matches!(
                self.name(),
                "socket" | "socketpair" | "bind" | "listen" | "connect" | "mknod" | "mknodat"
            )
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
    fn every_call_is_in_one_set_has_a_reason_and_gives_no_new_power() {
        let mut seen = BTreeSet::new();
        for [set, name, reason] in crate::catalog::rows(CALLS) {
            assert!(MarginSet::all().iter().any(|known| known.name == set), "{set}");
            assert!(!name.parse::<Syscall>().unwrap().gives_new_power(), "{name}");
            assert!(seen.insert(name) && !reason.is_empty(), "{name}");
        }
    }

    #[test]
    fn sockets_users_devices_tracing_and_mounts_are_new_powers() {
        let barred =
            "socket listen connect setuid setgroups capset mknodat ptrace mount chroot bpf";
        assert!(barred.split(' ').all(|name| Syscall::named(name).unwrap().gives_new_power()));
    }
}
