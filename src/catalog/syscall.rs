//! System calls: name, family, meaning and architectures.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use strum::{Display, EnumString};

use super::{Arch, Invalid, Power, did_you_mean};

/// What a call is about; the workbench folds the allowlist by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Family {
    FileIo,
    FileSystem,
    Memory,
    Process,
    Signals,
    Events,
    Network,
    Identity,
    Time,
    Scheduling,
    Ipc,
    SystemInfo,
    Sandboxing,
    Debugging,
    Mounts,
    Kernel,
    Obsolete,
}

struct Row {
    name: &'static str,
    on_aarch64: bool,
    family: Family,
    meaning: &'static str,
    set: Option<&'static str>,
    power: Option<Power>,
}

const TABLE: &str = include_str!("data/syscalls.tsv");

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    super::rows(TABLE)
        .filter_map(|[name, arches, family, meaning, set, power]| {
            let (on_aarch64, family) = (arches == "both", family.parse().ok()?);
            let [set, power] = [set, power].map(|text| (text != "-").then_some(text));
            let power = power.map(str::parse).transpose().ok()?;
            Some(Row { name, on_aarch64, family, meaning, set, power })
        })
        .collect()
});

static BY_NAME: LazyLock<FxHashMap<&'static [u8], Syscall>> =
    LazyLock::new(|| Syscall::all().map(|call| (call.name().as_bytes(), call)).collect());

/// A call that exists on x86_64 or aarch64. Ordered by name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Syscall(u16);

impl Syscall {
    pub fn named(name: impl AsRef<[u8]>) -> Option<Self> {
        BY_NAME.get(name.as_ref()).copied()
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..).take(ROWS.len()).map(Self)
    }

    pub fn on(arch: Arch) -> impl Iterator<Item = Self> {
        Self::all().filter(move |call| call.exists_on(arch))
    }

    /// A dense number, for tables that a hot loop indexes.
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    pub fn name(self) -> &'static str {
        ROWS[self.index()].name
    }

    pub fn family(self) -> Family {
        ROWS[self.index()].family
    }

    /// What the call does, in one line.
    pub fn meaning(self) -> &'static str {
        ROWS[self.index()].meaning
    }

    /// The name of the margin's set that holds it.
    pub(super) fn margin_set(self) -> Option<&'static str> {
        ROWS[self.index()].set
    }

    /// What it gives with the worst arguments.
    pub fn power(self) -> Option<Power> {
        ROWS[self.index()].power
    }

    pub fn exists_on(self, arch: Arch) -> bool {
        arch != Arch::Aarch64 || ROWS[self.index()].on_aarch64
    }
}

impl FromStr for Syscall {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::named(text.trim().trim_end_matches("()").to_lowercase()).ok_or_else(|| {
            let hint = did_you_mean(text, Self::all().map(Self::name));
            Invalid::new(
                format!("`{text}` is not a Linux system call{hint}"),
                "write a name from syscalls(2)",
            )
        })
    }
}

impl fmt::Display for Syscall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Syscall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_loads_in_name_order() {
        assert_eq!(ROWS.len(), crate::catalog::rows::<4>(TABLE).count());
        assert!(ROWS.is_sorted_by(|a, b| a.name < b.name));
        assert!(ROWS.iter().all(|row| !row.meaning.is_empty()));
    }

    #[test]
    fn aarch64_lacks_the_legacy_calls() {
        let on_arm = |name| Syscall::named(name).unwrap().exists_on(Arch::Aarch64);
        assert!(!on_arm("open") && !on_arm("fork") && !on_arm("arch_prctl"));
        assert!(on_arm("openat") && on_arm("newfstatat"));
    }
}
