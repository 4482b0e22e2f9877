//! Audit SECCOMP records: from audit.log, the kernel log or `ausearch -i`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::gaps::{self, RECORD, gap};
use super::ledger::{Place, bounded_entry};
use super::numbers::Abi;
use super::unread::Unread;
use super::{Behavior, Gap, Remark};
use crate::catalog::{Arch, Syscall};
use crate::input::{AuditFilter, Error, Result};
use crate::posture::Axis;

const MOST_NAMED_PROGRAMS: usize = 8;
const PICK: &str = "`audit: {exe: PATH}` in the request (or `comm`, or `pid`)";

/// The calls that libaudit's tables name otherwise than the kernel does.
const RENAMED: [(&str, &str); 3] =
    [("pread", "pread64"), ("pwrite", "pwrite64"), ("newfstat", "fstat")];

static MARK: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" syscall="));

pub fn is_record(line: &[u8]) -> bool {
    MARK.find(line).is_some()
        && [&b"type=1326"[..], b"SECCOMP "].iter().any(|mark| memmem::find(line, mark).is_some())
}

pub struct Record {
    pub pid: Option<u32>,
    pub comm: String,
    pub exe: String,
    uid: Option<u32>,
    abi: Option<Abi>,
    pub call: Option<Syscall>,
    /// Whether the filter only logged the call and let it run.
    pub ran: bool,
}

impl Record {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        // The kernel's own fields come last, so a name cannot pass itself off as one of them.
        let (names, facts) = line.split_at(line.rfind(" sig=").or_else(|| line.rfind(" arch="))?);
        let word = |text: &'_ str, key: &str| {
            let value = text.split_once(key)?.1;
            Some(
                value[..value
                    .find(|c: char| c.is_whitespace() || c == '\x1d')
                    .unwrap_or(value.len())]
                    .to_string(),
            )
        };
        let abi = Abi::named(&word(facts, " arch=")?);
        let call = word(facts, " syscall=")?;
        let number = call.trim_start_matches("unknown-syscall(").trim_end_matches(')').parse();
        let code = word(facts, " code=")?;
        let (before_exe, exe) = names.rsplit_once(" exe=").unwrap_or((names, ""));
        let (ids, comm) = before_exe.split_once(" comm=").unwrap_or((before_exe, ""));
        let is_raw = number.is_ok();
        let uid = word(ids, " uid=")
            .and_then(|uid| if uid == "root" { Some(0) } else { uid.parse().ok() });
        let renamed = RENAMED.iter().find(|(theirs, _)| *theirs == call).map(|(_, name)| *name);
        Some(Self {
            pid: word(ids, " pid=").and_then(|pid| pid.parse().ok()),
            comm: name(comm, is_raw),
            exe: name(exe, is_raw),
            uid,
            abi,
            call: number.map_or_else(
                |_| Syscall::named(renamed.unwrap_or(&call)),
                |number| abi?.call(number),
            ),
            // A pasted enriched record runs on as `0x7ffc0000AUID=`, so only its start is read.
            ran: ["0x7ffc", "0x7fff", "log", "allow"].iter().any(|action| code.starts_with(action)),
        })
    }

    fn matches(&self, filter: &AuditFilter) -> bool {
        // The kernel keeps 15 bytes of a command's name.
        let is_comm = |comm: &String| {
            *comm == self.comm || (self.comm.len() == 15 && comm.starts_with(&self.comm))
        };
        let is_exe = |exe: &String| self.exe == *exe || self.exe.rsplit('/').next() == Some(exe);
        !picks_programs(filter)
            || filter.exe.iter().any(is_exe)
            || filter.comm.iter().any(is_comm)
            || self.pid.is_some_and(|pid| filter.pid.contains(&pid))
    }

    /// crun runs from a sealed copy of itself, which is in memory or is a mount of its own.
    pub fn is_from_runtime(&self) -> bool {
        self.comm.starts_with("runc:[")
            || self.exe == "/"
            || self.exe.starts_with("/memfd:crun_cloned:")
            || matches!(self.exe.rsplit('/').next(), Some("runc" | "crun" | "systemd-executor"))
    }

    pub fn native_call(&self) -> Option<(Syscall, Arch)> {
        let Abi::Native(arch) = self.abi? else { return None };
        Some((self.call?, arch))
    }
}

fn picks_programs(filter: &AuditFilter) -> bool {
    !(filter.exe.is_empty() && filter.comm.is_empty() && filter.pid.is_empty())
}

/// Quoted, or in a raw record hexadecimal if it holds a space or a quote.
pub fn name(value: &str, is_raw: bool) -> String {
    let value = value.trim();
    let bytes: Option<Vec<u8>> = (0..value.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(value.get(at..at + 2)?, 16).ok())
        .collect();
    match bytes.filter(|_| is_raw) {
        Some(bytes) => String::from_utf8_lossy(&bytes).trim_end_matches(" (deleted)").into(),
        None => value.trim_matches(['"', '\\']).into(),
    }
}

#[derive(Default)]
pub struct AuditLog {
    behavior: Behavior,
    /// How many records each program has, picked or not.
    programs: BTreeMap<String, u64>,
    arches: BTreeSet<Arch>,
    runtime_records: u64,
    has_denials: bool,
    has_narrow_calls: bool,
    has_lost_records: bool,
    pub unread: Unread,
}

impl AuditLog {
    pub fn read_line(&mut self, line: &[u8], filter: &AuditFilter, place: Place<'_>) {
        if !is_record(line) {
            let has = |mark: &str| memmem::find(line, mark.as_bytes()).is_some();
            self.has_lost_records |= has("audit")
                && (has("callbacks suppressed") || has("audit_lost=") || has("limit exceeded"));
            if has("audit(") && (has("type=1326") || has("type=SECCOMP")) {
                self.unread.note(place, false);
            }
            return;
        }
        let Some(record) = Record::parse(line) else { return self.unread.note(place, false) };
        if record.is_from_runtime() {
            self.runtime_records += 1;
            return;
        }
        if let Some(count) = bounded_entry(&mut self.programs, record.exe.clone()) {
            *count += 1;
        }
        if !record.matches(filter) {
            return;
        }
        let (Some(call), Some(abi)) = (record.call, record.abi) else {
            return self.unread.note(place, false);
        };
        let (Abi::Native(arch) | Abi::Narrow(arch)) = abi;
        self.arches.insert(arch);
        self.has_narrow_calls |= abi != Abi::Native(arch);
        self.has_denials |= !record.ran;
        if self.behavior.calls.is_empty() {
            self.behavior.user = record.uid;
        }
        self.behavior
            .calls
            .entry(call)
            .or_default()
            .note(true, || place.cite(Some(call), record.exe));
    }

    /// None if it held no record at all.
    pub fn finish(mut self, name: &str, filter: &AuditFilter) -> Result<Option<Behavior>> {
        if self.programs.is_empty() && self.runtime_records == 0 && self.unread.count == 0 {
            return Ok(None);
        }
        let is_filtered = picks_programs(filter);
        if self.behavior.calls.is_empty() && is_filtered && !self.programs.is_empty() {
            let remedy = format!("pick among its programs: {}", self.program_list());
            return Err(
                Error::new("no record matches the request's `audit` key", remedy).in_file(name)
            );
        }
        if self.arches.len() > 1 {
            return Err(Error::new(
                "it mixes x86_64 and aarch64 records",
                "give the log of one machine",
            )
            .in_file(name));
        }
        let mut gaps = self.gaps(name);
        if self.programs.len() > 1 && !is_filtered {
            let what = format!(
                "{name} holds records of several programs, and all count as the workload's: {}.",
                self.program_list()
            );
            gaps.push(gap(what, format!("If some are not, pick the workload's with {PICK}."), &[]));
        }
        let mut behavior = std::mem::take(&mut self.behavior);
        // Only a log that begins with the workload shows the user that it started as.
        behavior.settled = gaps::settled(&gaps);
        if !behavior.calls.is_empty() && !self.has_lost_records {
            behavior.sight.watched.insert(Axis::Seccomp);
        }
        behavior.user = behavior.user.filter(|_| behavior.settled.contains(&Axis::Seccomp));
        (behavior.arch, behavior.gaps) = (self.arches.pop_first(), gaps);
        behavior.remarks.extend(self.unread.remark(name));
        if self.runtime_records > 0 {
            let text = format!(
                "The container runtime's own records in {name} ({}) are left out.",
                self.runtime_records
            );
            behavior.remarks.push(Remark {
                axis: Some(Axis::Seccomp),
                text,
                citations: Vec::new(),
            });
        }
        Ok(Some(behavior))
    }

    fn program_list(&self) -> String {
        let named = self
            .programs
            .iter()
            .take(MOST_NAMED_PROGRAMS)
            .map(|(exe, count)| format!("{exe} ({count})"));
        let more = (self.programs.len() > MOST_NAMED_PROGRAMS).then(|| "and more".to_string());
        named.chain(more).collect::<Vec<_>>().join(", ")
    }

    fn gaps(&self, name: &str) -> Vec<Gap> {
        const CALLS: &[Axis] = &[Axis::Seccomp, Axis::Capabilities];
        let saw = |names: &str| {
            self.behavior.calls.keys().any(|call| names.split(' ').any(|name| name == call.name()))
        };
        let is_all_logged = [
            "mmap brk",
            "arch_prctl set_tid_address sigaltstack",
            "read write close writev",
            "openat open",
        ]
        .into_iter()
        .all(saw);
        let trace_it = format!("Add a trace: {RECORD}.");
        let keep_records = format!(
            "Run auditd, or turn the kernel's limit off with `sysctl kernel.printk_ratelimit=0`, \
            and record again; or add a trace: {RECORD}."
        );
        let mut gaps = vec![gap(
            format!("{name} is an audit log, which has no paths or hosts."),
            &trace_it,
            &[Axis::Egress, Axis::Filesystem],
        )];
        if self.has_lost_records {
            gaps.push(gap(
                format!("{name} says that the kernel dropped records."),
                keep_records,
                CALLS,
            ));
        } else if self.behavior.calls.is_empty() {
            gaps.push(gap(
                format!(
                    "{name} has no record of the workload itself; the kernel may have dropped them."
                ),
                keep_records,
                CALLS,
            ));
        } else if self.has_denials {
            gaps.push(gap(
                format!("{name} is a log of denials, which lacks the calls that were allowed."),
                &trace_it,
                CALLS,
            ));
        } else if !is_all_logged {
            let what = format!(
                "{name} lacks calls that every program starts with, so its profile logged only some calls."
            );
            gaps.push(gap(what, &trace_it, CALLS));
        }
        if self.has_narrow_calls {
            let what = format!("{name} holds 32-bit calls, which a 64-bit profile does not allow.");
            gaps.push(gap(what, format!("Use a 64-bit build and record it with {RECORD}."), CALLS));
        }
        gaps
    }
}
