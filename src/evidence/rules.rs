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
    OwnMarkedFile,
    RegainPriority,
}

struct Row {
    name: &'static str,
    capability: Option<Capability>,
    substitute: Option<Capability>,
    case_of: &'static str,
    shows_root: bool,
    is_self_evident: bool,
    suggested_by: &'static str,
    act: &'static str,
    avoid: &'static str,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let rows = include_str!("rules.tsv").lines().filter(|row| !row.starts_with('#'));
    rows.filter_map(|row| {
        let columns: Vec<_> = row.split('\t').collect();
        let [name, capability, substitute, case_of, root, proof, suggested_by, act, avoid] =
            columns.try_into().ok()?;
        let (capability, is_self_evident) = (capability.parse().ok(), proof == "call");
        Some(Row {
            name,
            capability,
            substitute: substitute.parse().ok(),
            case_of,
            shows_root: root == "root",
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

    /// Whether a first user whom the trace does not name is taken to be root for such an act.
    pub fn shows_root(self) -> bool {
        self.row().shows_root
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
    /// Another capability that lets the act through.
    pub fn substitute(&self) -> Option<Capability> {
        Rule::named(self.rule)?.row().substitute
    }

    /// The rule that review files name as the cause, where this act is granted `capability`.
    pub fn cause_of(&self, capability: Capability) -> &'static str {
        let wider = Rule::named(self.rule).and_then(|rule| Rule::named(rule.row().case_of));
        wider.filter(|wider| wider.capability() == Some(capability)).map_or(self.rule, Rule::name)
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
            assert_eq!(Rule::named(rule.row().case_of).is_none(), rule.row().case_of.is_empty());
            let mut calls = rule.row().suggested_by.split_whitespace();
            assert!(calls.all(|name| Syscall::named(name).is_some()), "{rule:?}");
        }
        for capability in Capability::all() {
            assert!(Rule::iter().any(|rule| rule.capability() == Some(capability)), "{capability}");
        }
    }
}
