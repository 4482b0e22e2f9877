//! The rules under which an act needs a capability.

use std::sync::LazyLock;

use strum::{EnumIter, IntoEnumIterator};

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
}

struct Row {
    name: &'static str,
    capability: Option<Capability>,
    is_self_evident: bool,
    suggested_by: &'static str,
    act: &'static str,
    avoid: &'static str,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let rows = include_str!("rules.tsv").lines().filter(|row| !row.starts_with('#'));
    rows.filter_map(|row| {
        let columns: Vec<_> = row.split('\t').collect();
        let [name, capability, proof, suggested_by, act, avoid] = columns.try_into().ok()?;
        let (capability, is_self_evident) = (capability.parse().ok(), proof == "call");
        Some(Row { name, capability, is_self_evident, suggested_by, act, avoid })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_matches_the_variants_and_covers_every_capability() {
        assert_eq!(ROWS.len(), Rule::iter().count());
        for rule in Rule::iter() {
            assert_eq!(format!("{rule:?}").to_lowercase(), rule.name().replace('-', ""));
            let mut calls = rule.row().suggested_by.split_whitespace();
            assert!(calls.all(|name| Syscall::named(name).is_some()), "{rule:?}");
        }
        for capability in Capability::all() {
            assert!(Rule::iter().any(|rule| rule.capability() == Some(capability)), "{capability}");
        }
    }
}
