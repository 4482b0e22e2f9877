//! The 41 Linux capabilities, and sets of them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use super::{Invalid, did_you_mean};

static ROWS: LazyLock<Vec<[&'static str; 4]>> =
    LazyLock::new(|| super::rows(include_str!("data/capabilities.tsv")).collect());

/// In kernel order, so a variant's value is its bit in `/proc/self/status`. Ordered by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumIter)]
pub enum Capability {
    Chown,
    DacOverride,
    DacReadSearch,
    Fowner,
    Fsetid,
    Kill,
    Setgid,
    Setuid,
    Setpcap,
    LinuxImmutable,
    NetBindService,
    NetBroadcast,
    NetAdmin,
    NetRaw,
    IpcLock,
    IpcOwner,
    SysModule,
    SysRawio,
    SysChroot,
    SysPtrace,
    SysPacct,
    SysAdmin,
    SysBoot,
    SysNice,
    SysResource,
    SysTime,
    SysTtyConfig,
    Mknod,
    Lease,
    AuditWrite,
    AuditControl,
    Setfcap,
    MacOverride,
    MacAdmin,
    Syslog,
    WakeAlarm,
    BlockSuspend,
    AuditRead,
    Perfmon,
    Bpf,
    CheckpointRestore,
}

impl Capability {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as strum::IntoEnumIterator>::iter()
    }

    /// `CAP_NET_RAW`.
    pub fn name(self) -> &'static str {
        ROWS[self as usize][0]
    }

    /// `NET_RAW`.
    pub fn short_name(self) -> &'static str {
        self.name().trim_start_matches("CAP_")
    }

    pub fn leads_out_of_sandbox(self) -> bool {
        ROWS[self as usize][1] == "yes"
    }

    /// Completes "an attacker could …".
    pub fn attacker_gain(self) -> &'static str {
        ROWS[self as usize][2]
    }

    /// Completes "without it, …".
    pub fn symptom(self) -> &'static str {
        match ROWS[self as usize][3] {
            "" => "the kernel answers EPERM; the program stops, or carries on without that feature",
            symptom => symptom,
        }
    }
}

impl FromStr for Capability {
    type Err = Invalid;

    /// In any case, with or without `CAP_`.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let upper = text.trim().to_uppercase().replace(['-', ' '], "_");
        let short = upper.strip_prefix("CAP_").unwrap_or(&upper);
        Self::all().find(|capability| capability.short_name() == short).ok_or_else(|| {
            let hint = did_you_mean(short, Self::all().map(Self::short_name));
            Invalid::new(
                format!("`{text}` is not a Linux capability{hint}"),
                "write a name from capabilities(7)",
            )
        })
    }
}

impl Ord for Capability {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for Capability {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CapabilitySet(u64);

impl CapabilitySet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << (Capability::CheckpointRestore as u8 + 1)) - 1);

    /// From a kernel bit mask; bits we do not know are left out.
    pub fn from_bits(bits: u64) -> Self {
        Self(bits & Self::ALL.0)
    }

    pub fn contains(self, capability: Capability) -> bool {
        self.0 & (1 << capability as u8) != 0
    }

    pub fn insert(&mut self, capability: Capability) {
        self.0 |= 1 << capability as u8;
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn within(self, other: Self) -> bool {
        self.without(other).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// In name order.
    pub fn iter(self) -> impl Iterator<Item = Capability> {
        let mut held: Vec<_> =
            Capability::all().filter(|capability| self.contains(*capability)).collect();
        held.sort();
        held.into_iter()
    }
}

impl FromIterator<Capability> for CapabilitySet {
    fn from_iter<I: IntoIterator<Item = Capability>>(capabilities: I) -> Self {
        let mut set = Self::NONE;
        capabilities.into_iter().for_each(|capability| set.insert(capability));
        set
    }
}

impl fmt::Debug for CapabilitySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_matches_the_variants() {
        assert_eq!((ROWS.len(), CapabilitySet::ALL.len()), (41, 41));
        for capability in Capability::all() {
            assert_eq!(
                format!("{capability:?}").to_uppercase(),
                capability.short_name().replace('_', "")
            );
        }
        assert_eq!(Capability::SysAdmin as u8, 21);
    }

    #[test]
    fn names_are_read_as_people_type_them() {
        for text in ["net_raw", "CAP_NET_RAW", " cap_net_raw ", "Net-Raw"] {
            assert_eq!(text.parse(), Ok(Capability::NetRaw));
        }
        assert!(
            "NET_RAWW"
                .parse::<Capability>()
                .unwrap_err()
                .problem
                .contains("did you mean `NET_RAW`")
        );
    }
}
