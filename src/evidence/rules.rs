//! The rules under which an act needs a capability.

use std::sync::LazyLock;

use strum::{EnumIter, IntoEnumIterator};

use super::PrivilegedAct;
use crate::catalog::{Capability, Syscall};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumIter)]
pub enum Rule {
    ChangeOwner,
    OverrideMode,
    OpenByHandle,
    LinkDescriptor,
    ActAsOwner,
    StickyDirectory,
    KeepSetgidBit,
    SignalOtherUser,
    ChangeGroup,
    SetGroups,
    ChangeUser,
    ChangeCapabilityBounds,
    ImmutableFlag,
    LowPort,
    ListenAllNamespaces,
    ConfigureNetwork,
    PrivilegedSocketOption,
    RawSocket,
    TransparentSocket,
    LockMemory,
    OtherUsersIpc,
    KernelModule,
    RawIo,
    ChangeRoot,
    InspectOtherUser,
    Accounting,
    Mount,
    Namespace,
    Administer,
    TrustedAttribute,
    RemoveOtherUsersIpc,
    Reboot,
    RaisePriority,
    ScheduleOtherUser,
    RaiseLimit,
    ExceedQuota,
    SetClock,
    HangUpTerminal,
    MakeDevice,
    LeaseOtherUsersFile,
    WriteAuditRecord,
    ControlAudit,
    SetFileCapabilities,
    OverrideSmack,
    ChangeMacPolicy,
    KernelLog,
    WakeAlarm,
    BlockSuspend,
    ReadAudit,
    PerformanceEvents,
    Bpf,
    ChoosePid,
    FileCapability,
    KeepCapability,
    OverrideRead,
    MarkPackets,
    IndirectWrite,
    IndirectRead,
    SkipAccessTime,
    ClearImmutableFlag,
    ReadTrustedAttribute,
    WatchMount,
    LowerOomScore,
    EnlargeQueue,
    LimitOtherProcess,
    MapRootUser,
    MapOtherUsers,
    MapOtherGroups,
    ClaimOtherUser,
    ClaimOtherGroup,
    InspectGuardedProcess,
    ReadKernelStack,
    OpenMappedFile,
    TuneOtherProcess,
    LockMapping,
    FindOtherUsersIpc,
    ShapePackets,
    TuneNetwork,
    ReadProcessorRegisters,
    SignalOwnThread,
    OwnMarkedFile,
    RegainPriority,
}

struct Row {
    name: &'static str,
    capability: Option<Capability>,
    substitute: Option<Capability>,
    first_edition: &'static str,
    is_self_evident: bool,
    suggested_by: &'static str,
    act: &'static str,
    avoid: &'static str,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let rows = include_str!("rules.tsv").lines().filter(|row| !row.starts_with('#'));
    rows.filter_map(|row| {
        let columns: Vec<_> = row.split('\t').collect();
        let [name, capability, substitute, first_edition, proof, suggested_by, act, avoid] =
            columns.try_into().ok()?;
        let (capability, is_self_evident) = (capability.parse().ok(), proof == "call");
        Some(Row {
            name,
            capability,
            substitute: substitute.parse().ok(),
            first_edition,
            is_self_evident,
            suggested_by,
            act,
            avoid,
        })
    })
    .collect()
});

impl Rule {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// None where the act itself names the capability.
    pub fn capability(self) -> Option<Capability> {
        self.row().capability
    }

    fn named(name: &str) -> Option<Self> {
        Self::iter().find(|rule| rule.name() == name)
    }

    /// The rule that the first edition takes such an act for. None if it misses the act.
    pub fn in_first_edition(self) -> Option<Self> {
        match self.row().first_edition {
            "same" => Some(self),
            other => Self::named(other),
        }
    }

    /// Whether it is about a file's owner and mode.
    pub fn is_about_a_file(self) -> bool {
        use Capability::{DacOverride, Fowner};
        matches!(self.capability(), Some(DacOverride | Fowner))
    }

    /// Whether success proves that the process held the capability, whoever we took it for.
    pub fn is_self_evident(self) -> bool {
        self.row().is_self_evident
    }

    /// Completes "the workload …".
    pub fn act(self) -> &'static str {
        self.row().act
    }

    pub fn avoid(self) -> &'static str {
        self.row().avoid
    }

    pub fn suggested_by(call: Syscall) -> Option<Self> {
        Self::iter().find(|rule| rule.row().suggested_by.split(' ').any(|name| name == call.name()))
    }
}

impl PrivilegedAct {
    /// Whether the kernel allows it to anyone, and only the first edition grants a capability for it.
    pub fn is_needless(&self) -> bool {
        self.rule == Rule::SignalOwnThread.name()
    }

    /// Another capability that lets the act through.
    pub fn substitute(&self) -> Option<Capability> {
        Rule::named(self.rule)?.row().substitute
    }

    /// The capability that the first edition grants for it, and by which rule.
    pub fn in_first_edition(&self) -> Option<(Capability, &'static str)> {
        let Some(rule) = Rule::named(self.rule) else { return Some((self.capability, self.rule)) };
        let first = rule.in_first_edition()?;
        Some((first.capability().unwrap_or(self.capability), first.name()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_matches_the_variants_and_covers_every_capability() {
        assert_eq!(ROWS.len(), Rule::iter().count());
        for rule in Rule::iter() {
            assert_eq!(format!("{rule:?}").to_lowercase(), rule.name().replace('-', ""));
            assert_eq!(rule.in_first_edition().is_none(), rule.row().first_edition.is_empty());
            let mut calls = rule.row().suggested_by.split_whitespace();
            assert!(calls.all(|name| Syscall::named(name).is_some()), "{rule:?}");
        }
        for capability in Capability::all() {
            assert!(Rule::iter().any(|rule| rule.capability() == Some(capability)), "{capability}");
        }
    }
}
