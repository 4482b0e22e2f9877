//! Evidence that names calls and nothing more: `strace -c`, and what such names suggest.

use std::collections::{BTreeMap, BTreeSet};

use super::gaps::{self, EVERY_AXIS, RECORD, gap};
use super::ledger::Place;
use super::rules::Rule;
use super::strace::line;
use super::strace::summary::{self, Row};
use super::unread::Unread;
use super::{Behavior, PrivilegedAct, Sightings};
use crate::catalog::Syscall;
use crate::posture::Axis;

/// The table of `strace -c`.
#[derive(Default)]
pub struct CallTable {
    calls: BTreeMap<Syscall, Sightings>,
    pub unread: Unread,
}

impl CallTable {
    pub fn read_line(&mut self, text: &[u8], place: Place<'_>) {
        if let Some(Row { syscall, calls, errors }) = Row::parse(text) {
            let seen = self.calls.entry(syscall).or_default();
            seen.note(errors < calls, || place.cite(Some(syscall), String::new()));
            seen.count =
                seen.count.saturating_add(calls.min(u64::from(u32::MAX)).saturating_sub(1));
        } else if !summary::belongs(text) && !text.is_empty() && line::notice_start(text) != Some(0)
        {
            self.unread.note(place, false);
        }
    }

    /// None if it held no row.
    pub fn finish(self, name: &str) -> Option<Behavior> {
        let saw = |names: &str| {
            self.calls.keys().any(|call| names.split(' ').any(|name| name == call.name()))
        };
        let remedy = format!("Record the calls themselves: {RECORD}.");
        let mut gaps = vec![gap(
            format!("{name} is a table of counts (strace -c), which has no paths or hosts."),
            &remedy,
            &[Axis::Egress, Axis::Filesystem],
        )];
        if !saw("execve execveat") || !saw("mmap brk") {
            gaps.push(gap(
                format!(
                    "{name} lacks the calls of a start-up: it was attached later, or filtered."
                ),
                &remedy,
                EVERY_AXIS,
            ));
        } else if saw("clone clone3 fork vfork") {
            gaps.push(gap(
                format!("{name} does not say whether it covers threads and children (-f)."),
                &remedy,
                &[],
            ));
        }
        (!self.calls.is_empty()).then(|| Behavior {
            arch: gaps::architecture(self.calls.keys()),
            settled: gaps::settled(&gaps),
            remarks: self.unread.remark(name).into_iter().collect(),
            calls: self.calls,
            gaps,
            ..Behavior::default()
        })
    }
}

/// The capabilities that calls suggest by name, for those whose arguments no trace has shown.
pub fn suggest(behavior: &mut Behavior, traced: &BTreeSet<Syscall>, user: Option<u32>) {
    let calls = behavior.calls.iter().chain(&behavior.padded_calls);
    for (call, seen) in calls.filter(|(call, seen)| seen.succeeded && !traced.contains(call)) {
        let Some(rule) = Rule::suggested_by(*call) else { continue };
        // A user other than root holds no capabilities, so its everyday calls suggest none.
        let is_everyday = !rule.is_self_evident()
            || matches!(
                rule,
                Rule::LowPort | Rule::ChangeUser | Rule::ChangeGroup | Rule::MakeDevice
            );
        if let Some(capability) =
            rule.capability().filter(|_| user.unwrap_or(0) == 0 || !is_everyday)
        {
            behavior.privileged_acts.push(PrivilegedAct {
                capability,
                rule: rule.name(),
                what: format!("it called {call}, so perhaps it {}", rule.act()),
                avoid: rule.avoid().to_string(),
                doubt: Some(format!("a trace, which shows the call's arguments: {RECORD}")),
                seen: seen.clone(),
            });
        }
    }
}
